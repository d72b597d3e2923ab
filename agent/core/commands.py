"""The agent's commands in QQ. Each turns its words into an operation on the chat that it is given in."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agent.core.ability import AgentApi
from agent.core.chat import Chat
from agent.core.operations import CHAT_CLEAR, CHAT_SET, QUOTA_GRANT, QUOTA_RESET
from agent.core.whitelist import Whitelist
from hub.commands.command import Command, Invocation
from hub.i18n import translate
from hub.onebot.message import plain_text
from hub.operations import Operation, OperationError
from storage.encoding import well_formed
from storage.translatable import msg

Handler = Callable[[Chat, Invocation, str], Awaitable[str]]
"""Takes the words after the command's name, and returns the answer."""


def chat_commands(agent: AgentApi) -> list[Command]:
    command = partial(_command, agent)
    return [
        command("presets", ("预设", "preset"), "", msg("list the personas"), _presets),
        command("set_preset", ("设置预设", "set_presets"), "<name>", msg("use a persona here"), _set_preset),
        command(
            "set_role", ("设置角色",), "<name> <text>", msg("a name and role for this chat only"), _set_role
        ),
        command(
            "preset_role", ("设置设定",), "<text>", msg("change only the role, for this chat"), _preset_role
        ),
        command("perm", ("权限", "permission"), "[name]", msg("show or change the permission preset"), _perm),
        model_command(agent, "model", ("模型", "聊天模型"), msg("show or change the model")),
        command("reset", ("重置",), "", msg("back to the configured persona, models and permission"), _reset),
        command("clear", ("清空上下文",), "", msg("clear the transcript; memory stays"), _clear),
        command(
            "quota", ("额度",), "[reset [amount]]", msg("show usage; clear today's or grant more"), _quota
        ),
    ]


def model_command(
    agent: AgentApi,
    name: str,
    aliases: tuple[str, ...],
    summary: str,
    choice: str = "model",
    configured: Callable[[], str] | None = None,
) -> Command:
    """Return a command that shows or changes one of a chat's models.

    `choice` is the input of `chat_set`. `configured` gives the default, if that is not the chat's own model.
    """
    handler = partial(_model, choice, configured)
    return _command(agent, name, aliases, "[model|number|default]", summary, handler)


def status_line(chats: Whitelist, call: Invocation) -> str:
    """Return the agent's line of `/status`."""
    chat = chats.get(call.record.account, call.event.chat)
    if chat is None:
        return call.tr("Agent: off in this chat")
    if chat.is_spent:
        state = msg("paused, quota use unknown") if chat.is_use_unknown else msg("quota spent")
    else:
        state = msg("awake") if chat.waking.is_awake(call.record.tick) else msg("asleep")
    return call.tr(
        "Agent: {mode}, {state}, {persona}, {model}",
        mode=chat.mode,
        state=state,
        persona=chat.persona[1].name,
        model=chat.model,
    )


def _command(
    agent: AgentApi, name: str, aliases: tuple[str, ...], usage: str, summary: str, handler: Handler
) -> Command:
    async def run(call: Invocation) -> str:
        chat = agent.chats.get(call.record.account, call.event.chat)
        if chat is None:
            return call.tr("The agent is not switched on in this chat.")
        return await handler(chat, call, well_formed(plain_text(call.arguments)).strip())

    return Command(name, aliases, usage, summary, run)


async def _attempt(
    operation: Operation[Any, Any], chat: Chat, call: Invocation, **arguments: Any
) -> OperationError | None:
    """Call an operation on this chat, and return the error if it turns the arguments down."""
    try:
        await chat.query(operation, call.caller, chat=chat.id, account=chat.self_id, **arguments)
    except OperationError as error:
        if error.code in ("invalid_input", "not_found", "conflict"):
            return error
        # A change that could not be saved still holds, and the hub adds that warning to every answer.
        if error.code != "unavailable" or chat.is_retired:
            raise
    return None


def _menu(options: list[str], current: str) -> str:
    return "\n".join(
        f"{'→' if option == current else '  '} {number}. {option}" for number, option in enumerate(options, 1)
    )


def _picked(options: list[str], words: str) -> str:
    """Return the option that has this number in the menu, or else the words themselves."""
    is_number = words.isdecimal() and len(words) < 4 and 1 <= int(words) <= len(options)
    return options[int(words) - 1] if is_number and words not in options else words


async def _presets(chat: Chat, call: Invocation, words: str) -> str:
    key, persona = chat.persona
    menu = _menu(list(chat.personas.all()), key)
    return menu if key else f"{menu}\n→ " + call.tr("this chat's own: {name}", name=persona.name)


async def _set_preset(chat: Chat, call: Invocation, words: str) -> str:
    key = _picked(list(chat.personas.all()), words)
    if await _attempt(CHAT_SET, chat, call, persona=key):
        return call.tr("Choose one of these:\n{menu}", menu=await _presets(chat, call, ""))
    return call.tr("This chat now uses the persona {key}.", key=key)


async def _set_role(chat: Chat, call: Invocation, words: str) -> str:
    name, role = [*words.split(maxsplit=1), "", ""][:2]
    if await _attempt(CHAT_SET, chat, call, name=name, role=role[:8000]):
        return call.tr("Usage: {prefix}set_role <name> <text>", prefix=call.prefix)
    return call.tr("{name} has a new role, in this chat only.", name=name)


async def _preset_role(chat: Chat, call: Invocation, words: str) -> str:
    if await _attempt(CHAT_SET, chat, call, role=words[:8000]):
        return call.tr("Usage: {prefix}preset_role <text>", prefix=call.prefix)
    return call.tr("{name} has a new role, in this chat only.", name=chat.persona[1].name)


async def _perm(chat: Chat, call: Invocation, words: str) -> str:
    options = list(chat.config.presets)
    if not words:
        return _menu(options, chat.permission)
    if await _attempt(CHAT_SET, chat, call, permission=_picked(options, words)):
        return call.tr("There is no such preset.\n{menu}", menu=_menu(options, chat.permission))
    return call.tr("This chat's permission preset is now {name}.", name=chat.permission)


async def _model(
    choice: str, configured: Callable[[], str] | None, chat: Chat, call: Invocation, words: str
) -> str:
    config = chat.config
    default = configured() if configured else chat.row.model or config.model
    known = default, config.fallback_model, *config.models, chat.choices.get(choice)
    options = list(dict.fromkeys(filter(None, known)))
    menu = _menu(options, chat.chosen_model(choice) or default) or call.tr("No model is configured.")
    if not words:
        return menu
    model = "" if words in ("default", "默认") else _picked(options, words)
    if error := await _attempt(CHAT_SET, chat, call, **{choice: model}):
        if error.code == "conflict":
            return translate(error, call.language)
        return call.tr("There is no such model or provider.\n{menu}", menu=menu)
    return call.tr("This chat now uses {model}.", model=chat.chosen_model(choice) or default or "-")


async def _reset(chat: Chat, call: Invocation, words: str) -> str:
    await _attempt(CHAT_SET, chat, call, reset=True)
    return call.tr("This chat's persona, models and permission are as configured again.")


async def _clear(chat: Chat, call: Invocation, words: str) -> str:
    await _attempt(CHAT_CLEAR, chat, call)
    return call.tr("This chat's transcript is cleared. Memory stays.")


async def _quota(chat: Chat, call: Invocation, words: str) -> str:
    usage = call.tr("Usage: {prefix}quota [reset [50000]]", prefix=call.prefix)
    match words.split():
        case []:
            pass
        case ["reset" | "重置"]:
            await _attempt(QUOTA_RESET, chat, call)
        case ["reset" | "重置", amount] if amount.replace(".", "", 1).isdecimal():
            if float(amount) and (error := await _attempt(QUOTA_GRANT, chat, call, amount=float(amount))):
                return translate(error, call.language) if error.code == "conflict" else usage
        case _:
            return usage
    return _quota_report(chat, call)


def _quota_report(chat: Chat, call: Invocation) -> str:
    quota, (day, month) = chat.row.quota, chat.quotas.used(chat.key, chat.now().date())
    lines = []
    for period, used, tokens, cost in (
        (call.tr("Today"), day, quota.tokens_per_day, quota.cost_per_day),
        (call.tr("This month"), month, quota.tokens_per_month, quota.cost_per_month),
    ):
        token_limit, cost_limit = f" / {tokens}" if tokens else "", f" / {cost:g}" if cost else ""
        parts = [f"{used.tokens:.0f}{token_limit} tokens"]
        if used.cost or cost:
            parts.append(call.tr("cost {amount:.4f}{limit}", amount=used.cost, limit=cost_limit))
        if used.extra:
            parts.append(call.tr("extra {amount:.10g}", amount=used.extra))
        lines.append(f"{period}: {', '.join(parts)}")
    if chat.is_use_unknown:
        lines.append(call.tr("Paused: the quota's use is unknown, since the hub's stored state is damaged."))
    elif chat.is_spent:
        lines.append(call.tr("The quota is spent."))
    return "\n".join(lines)

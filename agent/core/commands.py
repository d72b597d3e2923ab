"""The agent's commands in QQ. Each is about the chat that it is given in."""

from collections.abc import Awaitable, Callable
from functools import partial

from agent.core.agent import Agent
from agent.core.chat import Chat
from agent.core.erasing import clear_transcript
from hub.commands.registry import Command, Commands, Invocation
from hub.onebot.message import plain_text
from storage.encoding import well_formed

Handler = Callable[[Chat, Invocation, str], str | Awaitable[str]]


def register(agent: Agent, commands: Commands) -> None:
    """Add the commands. They exist only while the agent is on."""

    def is_on() -> bool:
        return agent.shared.settings.agent.is_on

    def add(name: str, aliases: str, usage: str, chinese: str, english: str, handler: Handler) -> None:
        run = _in_chat(agent, handler)
        commands.add(Command(name, tuple(aliases.split()), usage, (chinese, english), run, is_offered=is_on))

    add("presets", "预设 preset", "", "列出人设", "list the personas", _presets)
    add("set_preset", "设置预设 set_presets", "<name>", "本会话换一个人设", "use a persona here", _set_preset)
    add(
        "set_role",
        "设置角色",
        "<name> <text>",
        "本会话专用的名字和设定",
        "a name and role for this chat only",
        _set_role,
    )
    add(
        "preset_role",
        "设置设定",
        "<text>",
        "只改本会话的设定",
        "change only the role, for this chat",
        _preset_role,
    )
    add(
        "perm",
        "权限 permission",
        "[name]",
        "查看或更换权限预设",
        "show or change the permission preset",
        _perm,
    )
    add(
        "model",
        "模型 聊天模型",
        "[model|number|default]",
        "查看或更换模型",
        "show or change the model",
        partial(_model, "model"),
    )
    vision = partial(_model, "vision_model")
    add(
        "vmodel",
        "视觉模型 识图模型",
        "[model|number|default]",
        "查看或更换识图模型",
        "show or change the vision model",
        vision,
    )
    add(
        "reset",
        "重置",
        "",
        "人设、模型和权限回到配置",
        "back to the configured persona, models and permission",
        _reset,
    )
    add(
        "clear",
        "清空上下文",
        "",
        "清空对话，记忆保留",
        "clear the transcript; memory stays",
        partial(_clear, agent),
    )
    add(
        "quota",
        "额度",
        "[reset [amount]]",
        "查看用量；清零今天或追加额度",
        "show usage; clear today's or grant more",
        _quota,
    )


def _in_chat(agent: Agent, handler: Handler) -> Callable[[Invocation], Awaitable[str]]:
    async def run(call: Invocation) -> str:
        chat = agent.chats.get(call.record.account, call.event.chat)
        if chat is None:
            return call.tr("智能体没有在本会话启用。", "The agent is not switched on in this chat.")
        answer = handler(chat, call, well_formed(plain_text(call.arguments)).strip())
        return answer if isinstance(answer, str) else await answer

    return run


def status(agent: Agent, call: Invocation) -> str:
    """Return the agent's line of `/status`."""
    chat = agent.chats.get(call.record.account, call.event.chat)
    if chat is None:
        return call.tr("智能体：本会话未启用", "Agent: off in this chat")
    state = call.tr("醒着", "awake") if chat.waking.is_awake(call.record.tick) else call.tr("睡着", "asleep")
    state = call.tr("额度已用完", "quota spent") if chat.is_spent else state
    state = call.tr("用量不明，已暂停", "paused, quota use unknown") if chat.is_use_unknown else state
    return call.tr("智能体：", "Agent: ") + ", ".join((chat.mode, state, chat.persona[1].name, chat.model))


def _menu(options: list[str], current: str) -> str:
    return "\n".join(
        f"{'→' if option == current else '  '} {number}. {option}" for number, option in enumerate(options, 1)
    )


def _picked(options: list[str], words: str) -> str | None:
    is_number = words.isdecimal() and len(words) < 4 and 1 <= int(words) <= len(options)
    return words if words in options else options[int(words) - 1] if is_number else None


def _presets(chat: Chat, call: Invocation, words: str) -> str:
    key, persona = chat.persona
    own = "" if key else call.tr(f"\n→ 本会话专用：{persona.name}", f"\n→ this chat's own: {persona.name}")
    return _menu(list(chat.shared.personas.all()), key) + own


def _set_preset(chat: Chat, call: Invocation, words: str) -> str:
    key = _picked(list(chat.shared.personas.all()), words)
    if key is None:
        return call.tr("请从这些里选：\n", "Choose one of these:\n") + _presets(chat, call, "")
    chat.choose(persona=key, fork=None)
    return call.tr(f"本会话改用人设 {key}。", f"This chat now uses the persona {key}.")


def _set_role(chat: Chat, call: Invocation, words: str) -> str:
    name, role = [*words.split(maxsplit=1), "", ""][:2]
    if not role or len(name) > 40:
        return call.tr(
            f"用法：{call.prefix}set_role <名字> <设定>", f"Usage: {call.prefix}set_role <name> <text>"
        )
    return _fork(chat, call, name, role)


def _preset_role(chat: Chat, call: Invocation, words: str) -> str:
    if not words:
        return call.tr(f"用法：{call.prefix}preset_role <设定>", f"Usage: {call.prefix}preset_role <text>")
    return _fork(chat, call, chat.persona[1].name, words)


def _fork(chat: Chat, call: Invocation, name: str, role: str) -> str:
    chat.choose(fork={"name": name, "role": role[:8000], "style": chat.persona[1].style})
    return call.tr(f"{name} 的设定已更新，只对本会话生效。", f"{name} has a new role, in this chat only.")


def _perm(chat: Chat, call: Invocation, words: str) -> str:
    options = list(chat.config.presets)
    if name := _picked(options, words):
        chat.choose(permission=name)
        return call.tr(f"本会话的权限预设改为 {name}。", f"This chat's permission preset is now {name}.")
    return call.tr("没有这个预设。\n", "There is no such preset.\n") * bool(words) + _menu(
        options, chat.permission
    )


def _model(what: str, chat: Chat, call: Invocation, words: str) -> str:
    settings, config = chat.shared.settings, chat.config
    configured = (chat.row.model or config.model) if what == "model" else settings.sections.vision.model
    options = list(
        dict.fromkeys(filter(None, (configured, config.fallback_model, *config.models, chat.chosen(what))))
    )
    provider, _, name = words.partition("/")
    model = _picked(options, words) or (words if name and provider in settings.providers else None)
    if words in ("default", "默认"):
        chat.choose(**{what: None})
    elif model and not chat.can_pay(model):
        return call.tr(
            f"本会话按费用限额，而 {model} 没有配置价格。",
            f"This chat has a cost quota, and {model} has no price.",
        )
    elif model:
        chat.choose(**{what: model})
    else:
        menu = _menu(options, chat.chosen_model(what) or configured) or call.tr(
            "没有配置模型。", "No model is configured."
        )
        return (
            call.tr("没有这个模型或服务商。\n", "There is no such model or provider.\n") * bool(words) + menu
        )
    now = chat.chosen_model(what) or configured or "-"
    return call.tr(f"本会话改用 {now}。", f"This chat now uses {now}.")


def _reset(chat: Chat, call: Invocation, words: str) -> str:
    chat.shared.choices.remove(chat.key)
    return call.tr(
        "本会话的人设、模型和权限已回到配置。",
        "This chat's persona, models and permission are as configured again.",
    )


async def _clear(agent: Agent, chat: Chat, call: Invocation, words: str) -> str:
    await clear_transcript(agent, chat)
    return call.tr("本会话的对话已清空，记忆保留。", "This chat's transcript is cleared. Memory stays.")


def _quota(chat: Chat, call: Invocation, words: str) -> str:
    quotas, today, quota = chat.shared.quotas, chat.shared.now().date(), chat.row.quota
    match words.split():
        case []:
            pass
        case ["reset" | "重置"]:
            quotas.forgive_today(chat.key, today)
        case ["reset" | "重置", amount] if amount.replace(".", "", 1).isdecimal() and len(amount) < 15:
            quotas.grant(chat.key, today, float(amount))
        case _:
            return call.tr("用法：", "Usage: ") + f"{call.prefix}quota [reset [50000]]"
    periods = (call.tr("今天", "Today"), call.tr("本月", "This month"))
    limits = ((quota.tokens_per_day, quota.cost_per_day), (quota.tokens_per_month, quota.cost_per_month))
    lines = []
    for period, used, (tokens, cost) in zip(periods, quotas.used(chat.key, today), limits, strict=True):
        parts = [f"{used.tokens:.0f}{f' / {tokens}' if tokens else ''} tokens"]
        parts += [call.tr("费用 ", "cost ") + f"{used.cost:.4f}{f' / {cost:g}' if cost else ''}"] * bool(
            used.cost or cost
        )
        parts += [call.tr("追加 ", "extra ") + f"{used.extra:.10g}"] * bool(used.extra)
        lines.append(f"{period}: {', '.join(parts)}")
    if chat.is_use_unknown:
        lines.append(
            call.tr("存档已损坏，真实用量不明，所以暂不调用模型。", f"Paused: {chat.quota_problem}.")
        )
    elif chat.is_spent:
        lines.append(call.tr("额度已用完。", "The quota is spent."))
    return "\n".join(lines)

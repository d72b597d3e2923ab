"""Plans a config from OneBotFilter's `config.yaml`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from hub.config import Token
from hub.filters.language import FilterError
from hub.net.address import Address
from onebot_hub.importing import filters
from onebot_hub.importing.filters import MESSAGES, all_of, any_of
from onebot_hub.importing.openings import is_opening, opening_keys
from onebot_hub.importing.plan import Plan, Table
from onebot_hub.importing.reading import Ids, Keys, Mode, Url, read_yaml
from onebot_hub.init.sources import Host, Port
from storage.translatable import msg, text_of


def _as_list(value: object) -> object:
    """Read one text as a list with commas, as OneBotFilter does."""
    if isinstance(value, str):
        return value.split(",") if value else []
    return [item for item in value if item is not None] if isinstance(value, list) else value


_Listed = BeforeValidator(_as_list)


class _DashedKeys(Keys):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))


class _IdRule(_DashedKeys):
    mode: Annotated[Literal["", "default", "whitelist", "blacklist"], Mode] = ""
    ids: Annotated[Ids, _Listed] = []


class _IdRules(_DashedKeys):
    user_id: _IdRule = _IdRule()
    group_id: _IdRule = _IdRule()


class _MessageRule(_DashedKeys):
    mode: Annotated[Literal["", "default", "on", "off", "whitelist", "blacklist"], Mode] = ""
    filters: Annotated[list[str], _Listed] = Field(default=[], max_length=500)
    prefix: Annotated[list[str], _Listed] = Field(default=[], max_length=500)
    prefix_replace: str = ""


class _Server(_DashedKeys):
    host: Host
    port: Port
    suffix: str = ""
    default: _IdRules = _IdRules()
    bot_id: str = ""
    user_agent: str = ""
    buffer_size: str = ""
    sleep_time: str = ""
    debug: str = ""


class _Bot(_IdRules):
    name: str
    uri: Url
    access_token: Token = ""
    message: _MessageRule = _MessageRule()
    private_message: _MessageRule = _MessageRule()
    group_message: _MessageRule = _MessageRule()


class _File(_DashedKeys):
    server: _Server
    bot_apps: list[_Bot] = Field(default=[], max_length=200)


_INHERITS = ("", "default")


def plan_onebotfilter(path: Path, token: str = "") -> Plan:
    """Return the plan for the file, or for the one in that folder. `token` is the one that NapCat sends."""
    path = path / "config.yaml" if path.is_dir() else path
    file, plan = read_yaml(path, _File), Plan("OneBotFilter", path)
    server = file.server
    address = Address("ws", server.host.strip().strip("[]"), server.port, f"/{server.suffix.strip('/ ')}")
    plan.add_listener(plan.new_name("qq"), address, token)
    for key in file.unknown_keys():
        plan.lose(key, msg("the importer does not know this key"))
    for number, bot in enumerate(file.bot_apps, 1):
        _add_bot(bot, f"bot-apps[{number}]", server.default, plan)
    tuning = [key for key in ("user_agent", "buffer_size", "sleep_time", "debug") if getattr(server, key)]
    if tuning:
        keys = ", ".join(f"server.{key.replace('_', '-')}" for key in tuning)
        plan.lose(keys, msg("the hub has its own"))
    plan.change("server.bot-id", msg("the bots are told the number of the account that connects"))
    if any("re:" in link.get("filter", "") for link in plan.tables.get("downstream", ())):
        difference = msg(
            "they are tried on all the text of a message together, not on each piece between mentions and "
            "pictures, and never on CQ codes"
        )
        plan.change("filters, prefix", difference)
    return plan


def _add_bot(bot: _Bot, key: str, defaults: _IdRules, plan: Plan) -> None:
    name = plan.new_name(bot.name)
    if name != bot.name:
        plan.change(f"{key}.name", msg("{old!r} is now {new}", old=bot.name[:60], new=name))
    for unknown in bot.unknown_keys():
        plan.lose(f"{key}.{unknown}", msg("the importer does not know this key"))
    conditions = [
        _id_condition(bot.group_id, defaults.group_id, name, "groups", plan),
        _id_condition(bot.user_id, defaults.user_id, name, "users", plan),
    ]
    own = {"group": bot.group_message, "private": bot.private_message}
    if all(rule.mode in _INHERITS for rule in own.values()):
        conditions.append(_message_condition(bot.message, f"{key}.message", name, "", plan))
    else:
        for kind, rule in own.items():
            used, where = (bot.message, "message") if rule.mode in _INHERITS else (rule, f"{kind}-message")
            conditions.append(_message_condition(used, f"{key}.{where}", name, kind, plan))
    condition = all_of(conditions)
    link: Table = {"name": name, "type": "ws-dial", "url": bot.uri, "token": bot.access_token}
    # OneBotFilter lets all that is not a message pass.
    link["filter"] = condition and f"{condition} or not {MESSAGES}"
    plan.add("downstream", link, origin=f"{key}.uri")


def _id_condition(own: _IdRule, default: _IdRule, bot: str, side: str, plan: Plan) -> str:
    """Return the filter that a message has to pass for a rule on `groups` or `users`."""
    rule, name = (default, f"default_{side}") if own.mode in _INHERITS else (own, f"{bot}-{side}")
    if rule.mode == "blacklist" and rule.ids:
        return f"-{plan.add_list(name, side, rule.ids)}"
    if rule.mode != "whitelist":
        return ""
    if not rule.ids:
        warning = msg("The whitelist [lists.{name}] is empty, as it was, so it admits nothing.", name=name)
        plan.to_do.append(warning)
    return any_of([plan.add_list(name, side, rule.ids), "kind:private" if side == "groups" else ""])


def _message_condition(rule: _MessageRule, key: str, bot: str, kind: str, plan: Plan) -> str:
    """Return the filter for the messages of one kind of chat ("" is both), and add the rule's aliases."""
    other_kind = kind and f"-kind:{kind}"
    nothing = other_kind or f"-{MESSAGES}"
    if rule.mode not in ("whitelist", "blacklist"):
        return nothing if rule.mode == "off" else ""
    # It trims the text first, so a prefix that starts with a space never fits.
    prefixes = [prefix for prefix in rule.prefix if re.match(r"\S", prefix)]
    aliases = opening_keys(((prefix, rule.prefix_replace) for prefix in prefixes), f"{key}.prefix", plan)
    if aliases["aliases"]:
        plan.add("rules", {"bots": [bot], "where": kind and f"kind:{kind}", "skip_non_text": True} | aliases)
    has_prefix = filters.finding(f"^{filters.escaped(prefix)}" for prefix in prefixes if is_opening(prefix))
    has_hit = any_of(_regex_term(pattern, rule.mode, f"{key}.filters", plan) for pattern in rule.filters)
    if rule.mode == "whitelist":
        return any_of([other_kind, has_prefix, has_hit]) or nothing
    return has_hit and any_of([other_kind, has_prefix, f"-({has_hit})"])


def _regex_term(pattern: str, mode: str, key: str, plan: Plan) -> str:
    try:
        term = filters.finding_dotnet(pattern)
    except FilterError as error:
        effect = msg("now reaches the bot") if mode == "blacklist" else msg("no longer reaches the bot")
        reason = msg(
            "{pattern} is left out, so what only it matched {effect} ({error})",
            pattern=pattern[:100],
            effect=effect,
            error=text_of(error) if len(pattern) <= 100 else msg("RE2 cannot run it"),
        )
        plan.lose(key, reason)
        return ""
    if filters.has_ascii_class(pattern):
        difference = msg("in {pattern}, only ASCII letters and digits make a word", pattern=pattern[:100])
        plan.change(key, difference)
    return term

"""Lists the filters and command rules of a config, in the order in which a message meets them."""

from collections.abc import Iterator

from hub.rules.access.spec import Admission
from hub.rules.commands.tables import Written, written_tables
from observe.routes.spec import RouteTables, RuleItem

_KEYS = ("require_prefix", "ignore_prefix", "aliases", "ignore_commands", "ignore", "ignore_cq", "owns")
_LONGEST_FILTER = 2000


def rules_of(config: RouteTables) -> Iterator[RuleItem]:
    doors = [
        ("access", [], config.access),
        *((f"access.bots.{bot}", [bot], one) for bot, one in config.access.bots.items()),
    ]
    for table_key, bots, door in doors:
        for key in Admission.model_fields:
            if (value := getattr(door, key)) != getattr(Admission(), key):
                yield _plain_item(f"{table_key}.{key}", key, bots, value)
    for number, link in enumerate(config.downstream, 1):
        if link.enabled and link.filter.strip():
            yield _plain_item(f"downstream[{number}].filter", "filter", [link.bot_name], link.filter)
    for table in written_tables(config.rules, config.downstream):
        yield from (_item(table, key) for key in _KEYS if getattr(table.config, key))


def _plain_item(source: str, key: str, bots: list[str], value: str) -> RuleItem:
    return {
        "source": source,
        "key": key,
        "accounts": [],
        "chats": [],
        "bots": bots,
        "where": "",
        "entries": _entries(value),
    }


def _item(table: Written, key: str) -> RuleItem:
    config = table.config
    return {
        "source": table.source(key),
        "key": key,
        "accounts": config.accounts,
        "chats": config.chats,
        "bots": config.bots,
        "where": _entries(config.where)[0],
        "entries": _entries(getattr(config, key)),
    }


def _entries(value: str | list[str] | dict[str, str]) -> list[str]:
    if isinstance(value, str):
        return [value if len(value) <= _LONGEST_FILTER else value[:_LONGEST_FILTER] + "…"]
    if isinstance(value, dict):
        return [f"""{typed} → {real or '""'}""" for typed, real in value.items()]
    return value

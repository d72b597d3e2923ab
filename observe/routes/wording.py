"""Puts routes, rules and previews into words, for every front end."""

from collections.abc import Iterable

from hub.records import Cause
from observe.routes.spec import Preview, RouteItem, RouteStep, RuleItem
from observe.turns.labels import SILENCE_LABELS
from storage.translatable import join, msg, msg_in

KEY_LABELS = {
    "blacklist": msg_in("rule", "blacklist"),
    "whitelist": msg_in("rule", "whitelist"),
    "private": msg_in("rule", "private messages"),
    "filter": msg_in("rule", "filter"),
    "require_prefix": msg_in("rule", "required prefix"),
    "ignore_prefix": msg_in("rule", "ignored prefix"),
    "aliases": msg_in("rule", "aliases"),
    "ignore_commands": msg_in("rule", "ignored commands"),
    "ignore": msg_in("rule", "ignored messages"),
    "ignore_cq": msg_in("rule", "ignored CQ codes"),
    "owns": msg_in("rule", "owns"),
}
CHANGE_LABELS = {
    "loses": msg("loses {count}"),
    "gains": msg("gains {count}"),
    "rewritten": msg("gets {count} in another form"),
}
_SHOWN_CHATS = 5
_DELIVERED = {"sent": msg_in("route", "delivered"), "held": msg_in("route", "kept until the bot is ready")}


def fate_label(item: RouteItem) -> str:
    if item["gets"] is None and item["fate"] == "filtered":
        return msg_in("route", "withheld")
    return _DELIVERED.get(item["fate"]) or SILENCE_LABELS.get(item["fate"], item["fate"])


def steps_of(causes: Iterable[Cause]) -> list[RouteStep]:
    return [
        {
            "rule": cause.rule,
            "did": cause.did,
            "reason": cause.reason or msg("the rule {rule} gave no reason", rule=cause.rule),
            "source": cause.source,
        }
        for cause in causes
    ]


def reasons_of(steps: Iterable[RouteStep]) -> str:
    return join(", ", (step["reason"] for step in steps))


def scope_of(rule: RuleItem) -> str:
    """Return the bots, accounts, chats and filter that a rule is limited to."""
    chats = [*rule["chats"][:_SHOWN_CHATS], "…"] if len(rule["chats"]) > _SHOWN_CHATS else rule["chats"]
    accounts = [f"account:{account}" for account in rule["accounts"]]
    return join(" ", filter(None, [*(rule["bots"] or [msg("all bots")]), *accounts, *chats, rule["where"]]))


def preview_summary(preview: Preview) -> str:
    counts = {"changed": preview["changed"], "events": preview["events"]}
    if preview["complete"]:
        return msg("{changed} of {events} recorded events would have gone differently.", **counts)
    return msg(
        "{changed} of {events} events would have gone differently. There are more in that time.", **counts
    )

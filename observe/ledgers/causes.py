"""Writes the rules' reasons for the raw ledger, and reads them back so that they can still be translated."""

from typing import Any

import msgspec

from hub.onebot.codec import Json
from hub.records import Cause, Causes
from storage.translatable import Translatable


class CauseLine(msgspec.Struct, omit_defaults=True, gc=False):
    """One item of a raw line's `why`: what a rule did to the event for some links."""

    links: list[str]
    rule: str
    did: str
    reason: str = ""
    """An English template, for `values` to fill."""
    values: Json | None = None
    source: str = ""


def cause_lines(causes: Causes) -> list[CauseLine]:
    """Return the causes with one item for all links that share one, and each link's in their order."""
    lines: dict[tuple[int, str, str, str, str], CauseLine] = {}
    for link, chain in causes.items():
        for place, cause in enumerate(chain):
            key = place, cause.rule, cause.did, cause.reason, cause.source
            if key not in lines:
                lines[key] = CauseLine([], cause.rule, cause.did, *_apart(cause.reason), str(cause.source))
            lines[key].links.append(link)
    return [lines[key] for key in sorted(lines)]


def causes_in(line: Json) -> Causes:
    """Return the causes that a raw line holds."""
    causes: Causes = {}
    for item in line.get("why", ()):
        cause = Cause(item["rule"], item["did"], _text(item), item.get("source", ""))
        for link in item["links"]:
            causes[link] = (*causes.get(link, ()), cause)
    return causes


def _apart(text: str) -> tuple[str, Json | None]:
    """Return a text's template and its values. A value that can be translated too keeps that form."""
    if not isinstance(text, Translatable):
        return text, None
    return text.template, {name: _value(value) for name, value in text.values.items()} or None


def _value(value: object) -> Any:
    if isinstance(value, Translatable):
        return dict(zip(("reason", "values"), _apart(value), strict=True))
    return value if isinstance(value, int | float) else str(value)


def _text(item: Json) -> str:
    values = item.get("values") or {}
    filled = {name: _text(value) if isinstance(value, dict) else value for name, value in values.items()}
    return Translatable(item.get("reason", ""), filled)

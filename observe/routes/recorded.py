"""Reads from the raw ledger what was decided about an event when it came. It asks no rule."""

from collections.abc import Iterable, Mapping
from typing import Any

from hub.onebot.codec import Json, MalformedError
from hub.onebot.events import Event
from hub.relay.link import DROP_REASONS
from observe.ledgers.causes import causes_in
from observe.routes.spec import Route, RouteItem
from observe.routes.trial import shown
from observe.routes.wording import steps_of


def event_in(line: Json) -> Event | None:
    """Return the event in a raw line, unless the line has no readable frame."""
    try:
        return Event(line.get("frame", "").encode())
    except (MalformedError, UnicodeError):
        return None


def route_in(head: Json, later: Iterable[Json], bots: Mapping[str, str]) -> Route:
    """Return the route of the event in the raw line `head`.

    `later` are the lines that may tell more of it: its rewritten copies and the notes about it, in order.
    `bots` has each link's bot.
    """
    event, causes = event_in(head), causes_in(head)
    text = shown(event) if event else ""
    items: dict[str, RouteItem] = {}
    for fate, links in head.get("to", {}).items():
        for link in links:
            gets = text if fate in ("sent", "held") else None
            steps = steps_of(causes.get(link, ()))
            items[link] = {
                "link": link,
                "bot": bots.get(link, link),
                "fate": fate,
                "gets": gets,
                "steps": steps,
            }
    for line in later:
        if line["link"] in items and head["seq"] in (line.get("ref"), *line.get("seqs", ())):
            _follow(items[line["link"]], line, text)
    order = {link: place for place, link in enumerate(bots)}
    return {
        "seq": head["seq"],
        "time": head["time"],
        "account": head["account"],
        "chat": head["chat"],
        "text": text,
        "items": sorted(items.values(), key=lambda item: order.get(item["link"], len(order))),
    }


def _follow(item: RouteItem, line: Json, text: str) -> None:
    """Change a link's item by what a later line says."""
    reason: Any = line.get("reason", "")
    if line["kind"] == "note.redecided":
        item["steps"] = steps_of(causes_in(line).get(item["link"], ()))
        item["fate"], item["gets"] = (reason, None) if reason else (item["fate"], text)
    elif line["kind"] == "note.caught_up" and item["fate"] == "held":
        item["fate"] = "sent"
    elif line["kind"] == "note.dropped" and reason != item["fate"]:
        item["fate"], item["gets"] = "dropped", None
        said = DROP_REASONS.get(reason) or line["text"]
        item["steps"].append({"rule": "", "did": "dropped", "reason": said, "source": ""})
    elif line.get("dir") == "out" and item["gets"] is not None and (copy := event_in(line)):
        item["gets"] = shown(copy)

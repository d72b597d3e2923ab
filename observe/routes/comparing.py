"""Counts how recorded events would fare differently under other rules."""

from collections.abc import Iterator

from hub.onebot.codec import Json
from hub.onebot.events import Event
from observe.routes.spec import Preview, PreviewItem
from observe.routes.trial import Delivery, Trial, shown
from observe.routes.wording import reasons_of, steps_of
from observe.turns.labels import SILENCE_LABELS
from storage.translatable import msg

MAX_EXAMPLE_CHARS = 200


class Comparison:
    """Puts events to two trials, and sums up the differences by bot and reason."""

    def __init__(self, examples: int) -> None:
        self.events = self._changed = 0
        self._examples = examples
        self._items: dict[tuple[str, ...], PreviewItem] = {}

    def add(self, line: Json, event: Event, running: Trial, draft: Trial) -> None:
        """Compare the event of one raw line."""
        self.events += 1
        differences = list(_differences(_by_bot(running, event), _by_bot(draft, event)))
        self._changed += bool(differences)
        for bot, before, after in differences:
            new = _item(bot, before, after)
            item = self._items.setdefault((bot, new["change"], new["reason"], new["source"]), new)
            item["count"] += 1
            if len(item["examples"]) < self._examples:
                item["examples"].append(
                    {
                        "seq": line["seq"],
                        "time": line["time"],
                        "chat": event.chat,
                        "text": shown(event)[:MAX_EXAMPLE_CHARS],
                        "before": _text(before),
                        "after": _text(after),
                    }
                )

    def result(self, is_complete: bool) -> Preview:
        items = sorted(self._items.values(), key=lambda item: (item["bot"], -item["count"]))
        return {"events": self.events, "changed": self._changed, "complete": is_complete, "items": items}


def _by_bot(trial: Trial, event: Event) -> dict[str, Delivery]:
    """Return for each bot a link that gets the event, or else its first link."""
    by_bot: dict[str, Delivery] = {}
    for one in trial.deliveries(event):
        if one.link.bot not in by_bot or (one.event and not by_bot[one.link.bot].event):
            by_bot[one.link.bot] = one
    return by_bot


def _differences(
    before: dict[str, Delivery], after: dict[str, Delivery]
) -> Iterator[tuple[str, Delivery | None, Delivery | None]]:
    for bot in before | after:
        if _frame(before.get(bot)) != _frame(after.get(bot)):
            yield bot, before.get(bot), after.get(bot)


def _item(bot: str, before: Delivery | None, after: Delivery | None) -> PreviewItem:
    item: PreviewItem = {
        "bot": bot,
        "change": "rewritten",
        "reason": "",
        "source": "",
        "count": 0,
        "examples": [],
    }
    if _frame(after) is None or _frame(before) is None:
        item["change"] = "loses" if _frame(after) is None else "gains"
    if before is None or after is None:
        item["reason"] = msg("its link is added") if before is None else msg("its link is removed")
    elif item["change"] == "gains" or (item["change"] == "rewritten" and not after.causes):
        was, item["source"] = _why(before)
        item["reason"] = msg("no longer: {reason}", reason=was)
    else:
        item["reason"], item["source"] = _why(after)
    return item


def _why(delivery: Delivery) -> tuple[str, str]:
    """Return the reason and the source of the step that withheld the event, or of all that rewrote it."""
    steps = steps_of(delivery.causes)
    if delivery.event is None:
        steps = [step for step in steps if step["did"] == "withheld"]
    if not steps:
        return SILENCE_LABELS.get(delivery.fate, delivery.fate), ""
    return reasons_of(steps), ", ".join(step["source"] or step["rule"] for step in steps)


def _frame(delivery: Delivery | None) -> bytes | None:
    return delivery.event.frame if delivery and delivery.event else None


def _text(delivery: Delivery | None) -> str | None:
    return shown(delivery.event)[:MAX_EXAMPLE_CHARS] if delivery and delivery.event else None

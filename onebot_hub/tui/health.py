"""How the inspector shows the health that the hub has worked out."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from hub.onebot.codec import Json
from observe import health_words
from onebot_hub.tui import look
from onebot_hub.tui.safe import plain
from onebot_hub.tui.terms import pick, term


def summary(health: Json) -> Text:
    return plain(pick(health_words.summary(health)), look.colour_of(health["level"]))


def banner(health: Json) -> Text:
    return plain(tr("{summary}. Press 1 for more", summary=pick(health_words.summary(health))), look.BAD)


def level(health: Json) -> str:
    return pick(health_words.LEVELS[health["level"]])


def state(peer: Json) -> Text:
    """Return the state of an upstream or link, which is "connected" only while messages can pass."""
    if trouble := health_words.state_words(peer):
        return plain(f"○ {pick(trouble)}", look.BAD)
    mark = "●" if peer["state"] == "connected" else "○"
    return plain(f"{mark} {term(peer['state'])}", look.colour_of(peer["state"]))


def findings(troubles: list[Json]) -> Iterator[Text]:
    if not troubles:
        yield plain("✓ ", look.GOOD) + plain(tr("The doctor finds nothing wrong."), look.MUTED)
    for finding in troubles:
        yield plain(f"! {finding['subject']}: ", look.colour_of(finding["level"])) + plain(finding["text"])
        if finding["cure"]:
            yield plain("  └ ", look.FAINT) + plain(finding["cure"], look.MUTED)


def notes(told: list[Json]) -> Iterator[Text]:
    for note in told:
        yield plain(f"· {note['subject']}: {note['text']}", look.MUTED)

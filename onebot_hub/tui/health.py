"""Shows the health that the hub has worked out."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr, translate
from observe.health_labels import summary, trouble_label
from observe.operations.results import HealthReport, PeerStatus
from onebot_hub.terms import term
from onebot_hub.tui import look
from onebot_hub.tui.columns import remark
from onebot_hub.tui.safe import plain


def headline(health: HealthReport) -> Text:
    return plain(summary(health), look.colour_of(health["level"]))


def banner(health: HealthReport) -> Text:
    return plain(tr("{summary}. Press 1 for more", summary=summary(health)), look.BAD)


def state(peer: PeerStatus) -> Text:
    """Return the state of an upstream or link, which is "connected" only while messages can pass."""
    if trouble := trouble_label(peer):
        return plain(f"○ {translate(trouble)}", look.BAD)
    mark = "●" if peer["state"] == "connected" else "○"
    return plain(f"{mark} {term(peer['state'])}", look.colour_of(peer["state"]))


def findings(health: HealthReport) -> Iterator[Text]:
    """Yield the lines of the findings with their cures, and then those of the notes."""
    if not health["findings"]:
        yield plain("✓ ", look.GOOD) + plain(tr("The doctor finds nothing wrong."), look.MUTED)
    for finding in health["findings"]:
        yield plain(f"! {finding['subject']}: ", look.colour_of(finding["level"])) + plain(finding["text"])
        if finding["cure"]:
            yield remark(finding["cure"], look.MUTED)
    for note in health["notes"]:
        yield plain(f"· {note['subject']}: {note['text']}", look.MUTED)

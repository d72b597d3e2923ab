"""Writes the text of alerts."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Literal, NamedTuple

from hub.i18n import Language, translate
from hub.terminal import printable
from observe.alerts.episodes import Episode, Trouble
from observe.health_labels import headline, with_cure
from observe.operations.results import FindingItem, HubStatus
from storage.secrets import SECRETS
from storage.translatable import msg

MAX_TEXT_CHARS = 400
# Services act on these even in plain text: Feishu on <at>, Slack on <!channel>, Discord on @everyone.
_INERT = str.maketrans({"<": "＜", ">": "＞", "@": "＠"})


class Message(NamedTuple):
    title: str
    body: str
    kind: Literal["info", "success", "failure"]
    """Services choose a colour or an icon by it."""


def trouble_of(finding: FindingItem, status: HubStatus, language: Language) -> Trouble:
    """Return a finding in the words of its alert."""
    subject = finding["subject"]
    account = next((one["account"] for one in status["upstreams"] if one["name"] == subject), "")
    place = f"{subject} {account}".strip()
    title = msg("{problem} ({reason})", problem=headline(finding, status["health"]), reason=place)
    text = with_cure(finding["text"], finding["cure"])
    return Trouble(finding["code"], subject, *(_inert(translate(one, language)) for one in (title, text)))


def message_about(
    episodes: Sequence[Episode], destination: str, hub: str, zone: tzinfo, language: Language
) -> Message:
    """Return one message that tells a destination how each of these episodes stands."""
    # What still lasts comes first, so that the title never sounds better than things are.
    episodes = sorted(episodes, key=lambda episode: episode.ended is not None)
    paragraphs = []
    for episode in episodes:
        news = [] if destination in episode.told else [episode.trouble.text]
        lines = [_heading(episode), *news, _span(episode, zone)]
        paragraphs.append("\n".join(translate(line, language) for line in lines))
    title = _heading(episodes[0])
    if len(episodes) > 1:
        title = msg("{first}, and {count} more", first=title, count=len(episodes) - 1)
    is_over = episodes[0].ended is not None
    return Message(
        _titled(hub, title, language), "\n\n".join(paragraphs), "success" if is_over else "failure"
    )


def trial_message(hub: str, language: Language) -> Message:
    body = msg("This is a test. Alerts will arrive in the same way.")
    return Message(_titled(hub, msg("Test of alerts"), language), translate(body, language), "info")


def _titled(hub: str, title: str, language: Language) -> str:
    return f"[{printable(hub)}] {translate(title, language)}"


def _heading(episode: Episode) -> str:
    title = episode.trouble.title
    return title if episode.ended is None else msg("Over: {trouble}", trouble=title)


def _span(episode: Episode, zone: tzinfo) -> str:
    began = f"{datetime.fromtimestamp(episode.began, zone):%Y-%m-%d %H:%M:%S}"
    if episode.ended is None:
        return msg("Since {began}", began=began)
    ended = f"{datetime.fromtimestamp(episode.ended, zone):%Y-%m-%d %H:%M:%S}"
    return msg("From {began} to {ended}", began=began, ended=ended)


def _inert(text: str) -> str:
    """Return text that a member may have chosen as one short line, with no secret, mention, tag or link."""
    return printable(SECRETS.mask(text))[:MAX_TEXT_CHARS].translate(_INERT).replace("](", "] (")

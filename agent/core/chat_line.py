"""A line of a chat as the agent hears it, and the rights of whoever said it."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from time import monotonic

from hub.onebot.message import Segment
from hub.operations import Rank
from storage.encoding import display_json, well_formed
from storage.secrets import SECRETS

LONGEST_LINE = 1500
RECALLED = "[recalled]"


@dataclass(frozen=True)
class Speaker:
    user: str
    name: str
    role: str
    """Their role in the group, as QQ reported it."""
    rank: Rank


@dataclass(frozen=True)
class Detail:
    """What the hub found in a line besides its words."""

    label: str
    """It stands outside the quotes, so it may hold only the hub's own words."""
    text: str = ""
    still: str = ""
    """A JPEG in the blob store, for the model to see."""

    def render(self) -> str:
        return f" + {self.label}" + (f": {_quoted(self.text)}" if self.text else "")


@dataclass(eq=False)
class ChatLine:
    seq: int
    time: float
    text: str
    message_id: str = ""
    speaker: Speaker | None = None
    label: str = ""
    """For what no person said: `bot NAME`, `notice`, `task`, `you`."""
    address: str = ""
    """How it calls the agent, if it does: `mention`, `quote`, `name`, `private`, `task` and so on."""
    grace_s: float = 0
    """How long the bots have to answer it first."""
    segments: list[Segment] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    tick: float = field(default_factory=monotonic)
    """When it came by the monotonic clock, on which every wait is measured. `time` is only shown."""
    is_answered: bool = False
    """Another bot has posted an answer to it."""

    @property
    def rank(self) -> Rank:
        return self.speaker.rank if self.speaker else Rank.MEMBER

    def recall(self) -> None:
        self.text, self.segments, self.details = RECALLED, [], []

    def render(self, zone: tzinfo) -> str:
        """Return the line for the model. Names and text are JSON strings, so that nobody can forge a line."""
        who = f"[{self.label}]"
        if person := self.speaker:
            standing = f" {person.rank.name.lower()}" if person.rank else ""
            who = f"{_quoted(SECRETS.mask(person.name)[:40])} (qq {person.user}{standing})"
        parts = (
            datetime.fromtimestamp(self.time, zone).strftime("%H:%M"),
            self.message_id and f"#{self.message_id}",
            who,
            self.address and "to you",
        )
        text = SECRETS.mask(self.text)  # before the cut, which could leave half of a key
        cut = "…" if len(text) > LONGEST_LINE else ""
        details = "".join(detail.render() for detail in self.details)
        return f"{' '.join(filter(None, parts))}: {_quoted(text[:LONGEST_LINE] + cut)}{details}"


def _quoted(text: str) -> str:
    return display_json(well_formed(text)).replace("\u2028", "\\n").replace("\u2029", "\\n")

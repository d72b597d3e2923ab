"""One run as it is stored, and as its tools see it."""

from collections import Counter
from dataclasses import dataclass, field

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine, Speaker
from agent.core.firing import Firing
from agent.core.run_record import RunRecord
from agent.core.run_record import RunState as State  # noqa: F401
from agent.core.transcript import Transcript
from hub.operations import Caller, Rank


@dataclass(eq=False)
class Run:
    chat: Chat
    record: RunRecord
    transcript: Transcript
    batch: list[ChatLine] = field(default_factory=list)
    """The lines that it runs for, including those that joined later."""
    shown: list[ChatLine] = field(default_factory=list)
    """The batch, and the lines that were shown with it as context."""
    replies: int = 0
    delivered: set[str] = field(default_factory=set)
    """What was posted for each asker, or may have been at all, so that it is not posted again."""
    awaited: list[ChatLine] = field(default_factory=list)
    """Lines that a tool has the model shown in its next step."""
    counts: Counter[str] = field(default_factory=Counter)
    """How often it has done each thing that has a limit per run."""
    firing: Firing | None = None
    """The task that it runs for, if any. No other line joins such a run."""

    @property
    def rank(self) -> Rank:
        """The least of all who are part of the request. A task speaks for nobody, and so does chatter."""
        if not self.is_addressed:  # or a superuser's greeting would carry out what a member asked before
            return Rank.MEMBER
        return min(self._rank_of(line.speaker) for line in self.batch)

    def _rank_of(self, speaker: Speaker | None) -> Rank:
        """A run can outlast somebody's place among the superusers."""
        if speaker is None:
            return Rank.MEMBER
        is_struck_off = (
            speaker.rank == Rank.SUPERUSER and speaker.user not in self.chat.shared.settings.superusers
        )
        return Rank.MEMBER if is_struck_off else speaker.rank

    @property
    def asker(self) -> Speaker | None:
        """The one person on whose behalf it runs, unless somebody with fewer rights also had a say."""
        lines = [line for line in self.batch if line.address] or self.batch
        speakers = {line.speaker.user if line.speaker else "": line.speaker for line in lines}
        speaker = next(iter(speakers.values())) if len(speakers) == 1 else None
        return speaker if speaker and speaker.rank == self.rank else None

    @property
    def is_trusted(self) -> bool:
        """Not once another chat has had a say in it."""
        return self.chat.is_trusted and all(line.address != "relay" for line in self.batch)

    @property
    def caller(self) -> Caller:
        return Caller(self.chat.self_id, self.chat.id, is_trusted=self.is_trusted)

    @property
    def is_addressed(self) -> bool:
        return any(line.address for line in self.batch)

    @property
    def asked_last(self) -> str:
        askers = [line.speaker.user for line in self.batch if line.address and line.speaker]
        return askers[-1] if askers else ""

    @property
    def cause_seq(self) -> int | None:
        """The message in whose turn its actions are shown."""
        people = [line for line in self.batch if line.speaker]
        return ([line for line in people if line.address] or people)[-1].seq if people else None

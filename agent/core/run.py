"""One run as its tools see it: who asked, and with what rights."""

from collections import Counter
from dataclasses import dataclass, field

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine, Speaker
from agent.core.errand import Errand
from agent.core.run_record import RunRecord
from agent.core.transcript import Transcript
from hub.action import Status
from hub.onebot.codec import Json
from hub.onebot.replies import Reply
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
    """Hashes of the messages not to post again: per asker, or for all if the outcome is unknown."""
    awaited: list[ChatLine] = field(default_factory=list)
    """The lines that a tool wants the model to see in its next step."""
    counts: Counter[str] = field(default_factory=Counter)
    """How often it has done each thing that has a limit per run."""
    errand: Errand | None = None

    @property
    def rank(self) -> Rank:
        """The lowest rank among the batch's speakers. MEMBER if it holds a system line, or only chatter."""
        # Otherwise a superuser's idle greeting would lend its rank to what a member asked before.
        if not self.is_addressed:
            return Rank.MEMBER
        return min(self._rank_of(line.speaker) for line in self.batch)

    def _rank_of(self, speaker: Speaker | None) -> Rank:
        """Return a speaker's rank now. They may have been taken off the superusers since they spoke."""
        if speaker is None:
            return Rank.MEMBER
        is_struck_off = speaker.rank == Rank.SUPERUSER and speaker.user not in self.chat.superusers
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
        """True in a trusted private chat, unless the batch holds a line passed on from another chat."""
        return self.chat.is_trusted and all(line.address != "relay" for line in self.batch)

    @property
    def caller(self) -> Caller:
        """The rights with which its tools call operations."""
        user = asker.user if (asker := self.asker) else ""
        return Caller(
            self.chat.self_id, self.chat.id, user, self.is_trusted, self.rank, self.record.id, "tool"
        )

    @property
    def is_addressed(self) -> bool:
        return any(line.address for line in self.batch)

    @property
    def asked_last(self) -> str:
        """The QQ number of the last person who addressed the agent, or ""."""
        askers = [line.speaker.user for line in self.batch if line.address and line.speaker]
        return askers[-1] if askers else ""

    @property
    def cause_seq(self) -> int | None:
        """The message in whose turn its actions are shown."""
        people = [line for line in self.batch if line.speaker]
        return ([line for line in people if line.address] or people)[-1].seq if people else None

    async def send(self, action: str, params: Json) -> tuple[Status, Reply]:
        """Send an action as the agent, in the turn of the message that the run answers."""
        return await self.chat.send(action, params, self.cause_seq)

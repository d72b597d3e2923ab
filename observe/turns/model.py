"""Defines a turn in memory, and as a line of the ledger."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from hub.onebot.message import looks_like_command
from observe.ledgers.timeline import Outcome, TimelineEntry
from observe.turns.labels import Evidence, Silence
from observe.turns.triggers import Trigger
from storage.ledger import FORMAT

# Each in Chinese and in English.
SILENCE_WORDS = {
    "ignored": ("已送达，未理会", "delivered and ignored"),
    "filtered": ("被 filter 滤掉", "filtered out"),
    "offline": ("bot 不在线", "bot offline"),
    "dropped": ("未能送达", "could not be delivered"),
    "off": ("在本会话已关闭", "switched off in this chat"),
    "standby": ("待命中", "standing by"),
    "solo": ("solo 预设不转发", "not relayed under the solo preset"),
    "refused": ("动作被拒绝", "its action was refused"),
    # The agent's.
    "asleep": ("睡着，没有被叫到", "asleep, and not addressed"),
    "observer": ("只旁观", "only observing"),
    "answered": ("已有 bot 回答", "a bot had answered"),
    "command": ("这是 hub 的命令", "it is a hub command"),
    "ignored_user": ("不理会这个账号", "it ignores this sender"),
    "shadow": ("shadow 预设不调用模型", "no model is called under the shadow preset"),
    "quota": ("额度已用完", "the quota is spent"),
    "loop": ("对方像是另一个 bot", "the sender seems to be another bot"),
    "flood": ("消息太多，已略过", "skipped in a flood of messages"),
    "waiting": ("等待处理", "waiting for a run"),
    "running": ("正在处理", "its run is under way"),
    "chose_silence": ("看过了，没有回答", "read it and did not answer"),
    "run_failed": ("运行失败", "its run failed"),
    "cancelled": ("运行被取消", "its run was cancelled"),
}
EVIDENCE_WORDS = {
    "quote": ("引用", "quote"),
    "mention": ("@ 了对方", "mention"),
    "trigger": ("已知命令", "learned trigger"),
    "asker": ("动作注明了发言人", "names the asker"),
    "timing": ("仅凭时间", "timing alone"),
    "run": ("由它唤醒", "woken by it"),
    "unprompted": ("主动发出", "unprompted"),
}
STATUS_WORDS = {
    "pending": ("等待回执", "pending"),
    "failed": ("失败", "failed"),
    "refused": ("被拒绝", "refused"),
    "unknown": ("结果未知", "outcome unknown"),
    "captured": ("未发到 QQ", "not sent to QQ"),
}

LONGEST_TEXT = 500


class Response(msgspec.Struct, gc=False):
    """An action that a bot sent because of a turn's message."""

    seq: int
    bot: str
    action: str
    chat: str
    text: str
    latency_ms: float
    evidence: Evidence
    status: str = "pending"
    reason: str = ""
    message_id: Any = None


class TurnLine(msgspec.Struct, gc=False):
    """A turn as the ledger holds it. `observe.turns.lines` says how a turn's lines add up."""

    v: int
    seq: int
    time: float
    turn: int
    started: float
    account: str
    chat: str
    kind: str
    user: str
    name: str
    message_id: Any
    text: str
    probe: bool
    responses: list[Response]
    silent: dict[str, Silence]
    run: int | None = None


class Turn(msgspec.Struct, eq=False, gc=False):
    """A message and what bots did about it. Every `tick` and `now` is a reading of the monotonic clock."""

    entry: TimelineEntry
    tick: float
    opening: str
    addressed: bool
    triggers: dict[str, Trigger]
    reach: dict[str, Silence]
    """By bot, the reason to give if it does not answer. Turns share this dict: replace it, never edit it."""
    changed_seq: int
    changed_time: float
    answers: "_Answers | None" = None
    """None until the first one, since most turns never get any."""
    delivered_late: dict[str, float] | None = None
    """By bot, the tick at which it caught up with the message."""
    run: int | None = None
    """The agent's run that read it."""
    shares: dict[str, float] | None = None
    """By bot, how much this message has added to the hunch about its opening."""

    @property
    def responses(self) -> Sequence[Response]:
        """All responses, oldest first."""
        return self.answers.all if self.answers else ()

    @property
    def is_command(self) -> bool:
        """Whether its form shows that it is for a bot: it has a command's prefix, or mentions the account."""
        return self.addressed or looks_like_command(self.opening)

    def answers_of(self, bot: str) -> Sequence[Response]:
        """Return one bot's responses, oldest first."""
        return self.answers.by_bot.get(bot, ()) if self.answers else ()

    def age(self, bot: str, now: float) -> float:
        """Return the seconds since that bot got the message."""
        return now - (self.delivered_late.get(bot, self.tick) if self.delivered_late else self.tick)

    def tick_of(self, response: Response) -> float:
        return self.tick + response.latency_ms / 1000

    def add(self, response: Response) -> None:
        answers = self.answers = self.answers or _Answers()
        insort(answers.all, response, key=seq_of)
        insort(answers.by_bot.setdefault(response.bot, []), response, key=seq_of)
        answers.refused[response.bot] += response.status == "refused"

    def remove(self, response: Response) -> None:
        assert self.answers
        for responses in (self.answers.all, self.answers.by_bot[response.bot]):
            del responses[bisect_left(responses, response.seq, key=seq_of)]
        self.answers.refused[response.bot] -= response.status == "refused"

    def finish(self, response: Response, outcome: Outcome) -> None:
        """Record how one of its pending responses ended."""
        assert self.answers
        response.status, response.reason = outcome.status, outcome.reason
        response.message_id = outcome.message_id
        self.answers.refused[response.bot] += response.status == "refused"

    def silent(self) -> dict[str, Silence]:
        """Return why each bot that did not answer was silent."""
        if not self.answers:
            return self.reach
        silent = dict(self.reach)
        for bot, responses in self.answers.by_bot.items():
            if len(responses) > self.answers.refused[bot]:
                silent.pop(bot, None)
            elif responses:
                silent[bot] = "refused"
        return silent

    def line(self, responses: Iterable[Response] | None = None) -> TurnLine:
        """Return the turn as a line of the ledger, with these of its responses or else all."""
        entry = self.entry
        kind, text = ("unprompted", "") if entry.action else (entry.kind, entry.text[:LONGEST_TEXT])
        # Copies, because the line is encoded later, on another thread.
        copies = [*map(msgspec.structs.replace, self.responses if responses is None else responses)]
        return TurnLine(
            FORMAT, self.changed_seq, self.changed_time, entry.seq, entry.time, entry.account, entry.chat,
            kind, entry.user, entry.name, entry.message_id, text, entry.probe, copies, self.silent(),
            self.run,
        )  # fmt: skip


class _Answers:
    """A turn's responses, kept so that one more costs the same however many there are."""

    __slots__ = ("all", "by_bot", "refused")

    def __init__(self) -> None:
        self.all: list[Response] = []
        self.by_bot: dict[str, list[Response]] = {}
        self.refused: Counter[str] = Counter()


def seq_of(response: Response) -> int:
    return response.seq

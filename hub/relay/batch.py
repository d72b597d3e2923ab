"""Events on their way to a link."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from hub.net.frames import text_frames

_OVERHEAD = 100


class Framing:
    """The WebSocket frames of one loop pass's events, made once for all the links that get any of them."""

    def __init__(self, seqs: list[int], frames: list[bytes]) -> None:
        self._seqs, self._frames = seqs, frames
        self._each: dict[bool, dict[int, bytes]] = {}
        self._all: dict[bool, bytes] = {}

    def of(self, seqs: list[int], changed: dict[int, bytes] | None, masked: bool) -> bytes:
        """Return the events with these numbers as frames. Those in `changed` have other bytes."""
        if len(seqs) == len(self._seqs) and not changed:
            if masked not in self._all:
                self._all[masked] = b"".join(text_frames(self._frames, masked))
            return self._all[masked]
        if masked not in self._each:
            self._each[masked] = dict(zip(self._seqs, text_frames(self._frames, masked), strict=True))
        each = self._each[masked]
        if changed:
            each = each | dict(zip(changed, text_frames(list(changed.values()), masked), strict=True))
        return b"".join([each[seq] for seq in seqs])


@dataclass(slots=True, eq=False)
class Batch:
    """The events of one loop pass. Links that want them all share one batch."""

    tick: float
    """When they came, on the monotonic clock."""
    seqs: list[int]
    frames: list[bytes]
    heartbeats: frozenset[int] = frozenset()
    originals: list[bytes] | None = None
    """The events as they came, if `frames` differ. The rules are asked about these again."""
    changed: dict[int, bytes] | None = None
    """By number, what the rules made of the events that they changed."""
    shown: frozenset[int] = frozenset()
    """The events that show one bot's send to the others."""
    is_probe: bool = False
    is_renewed: bool = False
    """Whether `tick` is when a catch-up was cut short, and no longer when they came."""
    framing: Framing | None = None
    """Set only while the batch is offered, so that one that waits in an outbox is not in memory twice."""
    size: int = field(init=False)
    """Roughly the memory that it holds."""

    def __post_init__(self) -> None:
        self.size = sum(map(len, self.frames)) + _OVERHEAD * (len(self.frames) + 4)
        if self.originals:
            self.size += sum(map(len, self.originals))

    @property
    def as_received(self) -> list[bytes]:
        return self.originals or self.frames

    def framed(self, masked: bool) -> bytes:
        if self.framing:
            return self.framing.of(self.seqs, self.changed, masked)
        return b"".join(text_frames(self.frames, masked))

    def part(self, start: int, stop: int | None = None) -> "Batch":
        return replace(
            self,
            seqs=self.seqs[start:stop],
            frames=self.frames[start:stop],
            originals=self.originals and self.originals[start:stop],
            framing=None,
        )

    def without(self, seqs: Container[int]) -> "Batch":
        kept = [index for index, seq in enumerate(self.seqs) if seq not in seqs]
        return replace(
            self,
            seqs=[self.seqs[index] for index in kept],
            frames=[self.frames[index] for index in kept],
            originals=self.originals and [self.originals[index] for index in kept],
            framing=None,
        )

    def without_heartbeats(self) -> "Batch":
        return self.without(self.heartbeats) if self.heartbeats else self

"""Events on their way to a link."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from hub.net.socket import text_frames

_OVERHEAD = 100


@dataclass(slots=True, eq=False)
class Batch:
    """The events of one loop pass. Links that want them all share one batch, and so one framing."""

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
    size: int = field(init=False)
    """Roughly the memory that it holds."""
    _framed: dict[bool, bytes] | None = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.size = sum(map(len, self.frames)) + _OVERHEAD * (len(self.frames) + 4)
        if self.originals:
            self.size += sum(map(len, self.originals))

    @property
    def as_received(self) -> list[bytes]:
        return self.originals or self.frames

    def framed(self, masked: bool) -> bytes:
        if self._framed is None:
            return text_frames(self.frames, masked)
        if masked not in self._framed:
            self._framed[masked] = text_frames(self.frames, masked)
        return self._framed[masked]

    def stop_sharing(self) -> None:
        """Drop the shared framing, so that a batch that waits in an outbox is not in memory twice."""
        self._framed = None

    def part(self, start: int, stop: int | None = None) -> "Batch":
        return replace(
            self,
            seqs=self.seqs[start:stop],
            frames=self.frames[start:stop],
            originals=self.originals and self.originals[start:stop],
            _framed=None,
        )

    def without(self, seqs: Container[int]) -> "Batch":
        kept = [index for index, seq in enumerate(self.seqs) if seq not in seqs]
        return replace(
            self,
            seqs=[self.seqs[index] for index in kept],
            frames=[self.frames[index] for index in kept],
            originals=self.originals and [self.originals[index] for index in kept],
            _framed=None,
        )

    def without_heartbeats(self) -> "Batch":
        return self.without(self.heartbeats) if self.heartbeats else self

"""What the sections of one run share."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PATIENCE_S = 120.0
"""No single step may take longer."""


class BenchmarkError(Exception):
    """Something was lost, reordered or never came, so a figure would mean nothing."""


@dataclass(frozen=True)
class Sizes:
    burst: dict[int, int]
    """Events in one burst, by the number of bots."""
    repeats: int
    samples: int
    """Single events, and actions, that are timed."""
    history: int
    """Events that the long run records."""
    load_share: float = 1
    """How much of each load the `stalls` section puts on the hub."""


FULL = Sizes(burst={1: 50_000, 8: 30_000, 32: 10_000}, repeats=5, samples=3000, history=1_000_000)
QUICK = Sizes(burst={1: 3000, 8: 2000, 32: 500}, repeats=1, samples=100, history=10_000, load_share=0.02)


@dataclass(frozen=True, eq=False)
class BenchmarkRun:
    sizes: Sizes
    folder: Path
    locomo: Path | None = None
    embeddings: tuple[str, str] | None = None
    """A base URL and a model."""

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


def wait_for(what: str, condition: Callable[[], object], every_s: float = 0.005) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"waited {PATIENCE_S:g} s for {what}")
        time.sleep(every_s)

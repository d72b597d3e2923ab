"""How often an answer is put in the right turn, in a simulated busy group and in recorded quiet chats."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from benchmarks.busy_group import Scene, score
from benchmarks.playback import Score
from benchmarks.quiet import replay
from benchmarks.quiet.scenes import HELD_OUT, HELD_OUT_REPLIES, SCENES
from benchmarks.run import QUICK, BenchmarkRun
from benchmarks.table import Row

TARGET = 0.95
SEEDS = range(101, 111)
"""The pairing's constants were chosen on seeds 0 to 5. Keep these for measuring."""

_HARDER = {
    "only the first 5 minutes": Scene(minutes=5),
    "30% of messages are commands": Scene(commands=0.3),
    "no answer has a usual wording": Scene(worded=False),
    "timed posts, answers in two parts, skipped commands": Scene(untidy=True),
}


def measure(run: BenchmarkRun) -> Iterator[Row]:
    yield from _busy_group(run)
    yield from _quiet_chats(SCENES, "recorded quiet chats")
    yield from _quiet_chats(HELD_OUT, "more, not used in choosing the rules")
    yield from _quiet_chats(HELD_OUT_REPLIES, "more, recorded after the rule for replies")


def _quiet_chats(scenes: Collection[str], title: str) -> Iterator[Row]:
    for with_user_id in (True, False):
        total = sum((replay.score(replay.load(name), with_user_id) for name in scenes), Score())
        yield Row(
            f"answers paired rightly in {len(scenes)} {title}, "
            f"{'with' if with_user_id else 'without'} user_id",
            f"{total.share:.1%} of {total.answers:,} (last message {total.baseline_share:.1%})",
        )


def _busy_group(run: BenchmarkRun) -> Iterator[Row]:
    is_quick = run.sizes == QUICK
    for name, scene in {"": Scene(), **_HARDER}.items():
        scores = [
            score(replace(scene, minutes=2) if is_quick else scene, seed)
            for seed in SEEDS[: 1 if is_quick else None]
        ]
        total, worst = sum(scores, Score()), min(one.share for one in scores)
        row = Row(
            f"answers paired rightly in a busy group{name and ', '}{name}",
            f"{total.share:.1%} of {total.answers:,} (worst seed {worst:.1%}; "
            f"quote or last message {total.baseline_share:.1%})",
        )
        yield row if name else replace(row, target=f"at least {TARGET:.0%}", met=total.share >= TARGET)

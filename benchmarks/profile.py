"""Prints the CPU time that a real hub spends on an event, by part."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks import setups, table
from benchmarks.bench import bench
from benchmarks.run import FULL, BenchmarkRun, wait_for
from benchmarks.setups import BOTS, LinkSetup
from storage.index import LOOK_EVERY_S

SCENES = {
    "1-bot": lambda: [LinkSetup()],
    "8-bots": lambda: [LinkSetup()] * BOTS,
    "filters": setups.own_filters,
    "regexes": setups.own_regexes,
    "rules": setups.own_rules,
    "single": lambda: [LinkSetup()] * BOTS,
}


def spent_us(run: BenchmarkRun, scene: str) -> dict[str, float]:
    """Return the microseconds for each event by part, until the index has them all. `single` is no burst."""
    folder = run.new_folder()
    with bench(run, "timed hub", SCENES[scene](), keep_in=folder) as ready:
        hub = ready.relay
        assert hub
        if scene == "single":
            ready.begin_trickle(run.sizes.samples)
            ready.end_trickle()
        else:
            ready.burst(run.sizes.burst[1])
        wait_for("the index", lambda: hub.is_at_rest(for_s=LOOK_EVERY_S + 1))
    spent_s = json.loads(hub.output.splitlines()[-1])
    return {part: seconds / ready.events * 1e6 for part, seconds in spent_s.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.profile", description=__doc__)
    parser.add_argument("scenes", nargs="*", help=f"any of {', '.join(SCENES)}; all by default")
    names = parser.parse_args().scenes or list(SCENES)
    if unknown := [name for name in names if name not in SCENES]:
        parser.error(f"no scene {unknown[0]!r}. The scenes: {', '.join(SCENES)}")
    with tempfile.TemporaryDirectory(prefix="onebot-hub-benchmark-") as folder:
        run = BenchmarkRun(FULL, Path(folder))
        columns = [spent_us(run, name) for name in names]
    lines = [["µs for each event", *names], ["---", *["---:"] * len(names)]]
    lines += [[part, *(f"{column[part]:.1f}" for column in columns)] for part in columns[0]]
    print(table.machine(), "", *(f"| {' | '.join(cells)} |" for cells in lines), sep="\n")


if __name__ == "__main__":
    main()

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import table
from benchmarks.run import FULL, QUICK, BenchmarkError, BenchmarkRun
from benchmarks.sections import SECTIONS
from benchmarks.sections.recall_quality import KEY_VARIABLE


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure the hub. Exits with 1 if a check fails or a full run misses a target.",
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="small counts: shows only that it works")
    parser.add_argument("--folder", type=Path, help="where to put the temporary ledgers, about 2 GB")
    parser.add_argument("--locomo", type=Path, metavar="FOLDER", help="LoCoMo's locomo10.zip, unpacked")
    parser.add_argument(
        "--embeddings", nargs=2, metavar=("BASE_URL", "MODEL"), help=f"its key is read from {KEY_VARIABLE}"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}. The sections: {', '.join(SECTIONS)}")

    rows: list[table.Row] = []
    failed = False
    with tempfile.TemporaryDirectory(prefix="onebot-hub-benchmark-", dir=options.folder) as folder:
        sizes = QUICK if options.quick else FULL
        run = BenchmarkRun(sizes, Path(folder).absolute(), options.locomo, options.embeddings)
        for name in options.sections or SECTIONS:
            print(f"{name}...", file=sys.stderr)
            try:
                for row in SECTIONS[name](run):
                    rows.append(row)
            except BenchmarkError as error:
                print(f"{name} failed: {error}", file=sys.stderr)
                failed = True
    print(table.machine(), table.markdown(rows), sep="\n\n")
    if not failed:
        print("\nEvery bot got every event once and in order, and the raw and timeline ledgers are complete.")
    return int(failed or (not options.quick and any(row.met is False for row in rows)))


if __name__ == "__main__":
    sys.exit(main())

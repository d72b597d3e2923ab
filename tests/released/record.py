"""Pins a release. In a checkout of it, run `python -m tests.released.record FOLDER_NAME`.

It writes the release's interface, and a data folder with what the hub says of it, into that new folder, which
the tests find by themselves. Recorded folders never change. If it names something that the tour did not use,
add that to `tour.py` first; new config keys without a default go into `keys.py`.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from tests.released.inside import declared
from tests.released.keys import files_with_every_key
from tests.released.outside import HERE
from tests.released.sample import record_sample
from tests.released.tour import tour


def check_toured(interface):
    operations = {path for path in interface["operation inputs"] if "." not in path}
    listed = {path.split()[-1] for path in interface["chat commands"] if path.startswith("/help lists")}
    missed = (operations - interface["operation results"].keys()) | (
        listed - interface["chat commands"].keys()
    )
    assert not missed, f"the tour does not use {sorted(missed)}"


def one_fact_a_line(interface):
    def line(path, rule):
        return f"  {json.dumps(path, ensure_ascii=False)}: {json.dumps(rule, ensure_ascii=False)}"

    sections = [
        f'"{name}": {{\n' + ",\n".join(line(*fact) for fact in sorted(facts.items())) + "\n}"
        for name, facts in interface.items()
    ]
    return "{\n" + ",\n".join(sections) + "\n}\n"


async def record(scratch, target):
    for name in ("tour", "hub"):
        (scratch / name).mkdir()
    interface = declared() | await tour(scratch / "tour")
    check_toured(interface)
    files = files_with_every_key(interface) | {"interface.json": one_fact_a_line(interface)}
    answers = await record_sample(scratch / "hub", target)
    files["answers.json"] = json.dumps(answers, ensure_ascii=False, separators=(",", ":")) + "\n"
    for name, text in files.items():
        (target / name).write_text(text, encoding="utf-8")
    for path in filter(Path.is_file, target.rglob("*")):
        if path.suffix in (".json", ".jsonl"):  # a note names the folder
            path.write_bytes(path.read_bytes().replace(bytes(scratch), b"/srv"))
        assert bytes(scratch) not in path.read_bytes(), f"{path} names a folder of this machine"


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    if (HERE / name).exists():
        sys.exit(f"{name} is recorded already")
    with tempfile.TemporaryDirectory(prefix="hub-") as folder:
        asyncio.run(record(Path(folder).resolve(), HERE / name))

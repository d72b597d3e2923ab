"""Records scenes: `python -m benchmarks.quiet.record [SCENE ...]`, in real time.

A scripted QQ plays each one through a real hub to a real NoneBot. The recording holds the messages and
the bot's actions as the hub saw them, without look-ups and with each picture's bytes left out.
"""

import asyncio
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.quiet.replay import RECORDINGS
from benchmarks.quiet.scenes import HELD_OUT, HELD_OUT_REPLIES, SCENES, QuietScene
from hub.onebot.classes import only_reads
from hub.records import ActionRecord, EventRecord, Record
from tests.rig import SELF_ID, group_message, private_message
from tests.rig.hub import Rig
from tests.rig.peers import napcat_answer
from tests.rig.processes import NoneBot

PEOPLE = {"A": 30001, "B": 30002, "C": 30003}
LAST_ANSWER_WITHIN_S = 9

_PICTURE = re.compile(r'"(base64|file)://[^"]*"')


async def record(scene: QuietScene, folder: Path) -> list[Record]:
    rig, records = Rig(folder), []
    plugins = ["benchmarks.quiet.witness", *scene.plugins]
    rig.add(NoneBot(folder, plugins=plugins, command_start=["/", ""], **scene.settings))
    try:
        qq = await rig.start()
        qq.answer = answer_as_qq
        rig.hub.stream.subscribe(records.extend)
        for step in filter(str.strip, re.split(r"[|\n]", scene.script)):
            pause_s, person, text = step.strip().split(" ", 2)
            await asyncio.sleep(float(pause_s))
            await qq.push(message_event(text, PEOPLE[person], scene.is_private))
        await asyncio.sleep(LAST_ANSWER_WITHIN_S)
    finally:
        await rig.close()
    return records


def message_event(text: str, user: int, is_private: bool) -> dict[str, Any]:
    segments = [{"type": "text", "data": {"text": text.removeprefix("@")}}]
    if text.startswith("@"):
        segments.insert(0, {"type": "at", "data": {"qq": str(SELF_ID)}})
    return (private_message if is_private else group_message)(segments, user=user)


def answer_as_qq(action: dict[str, Any]) -> dict[str, Any]:
    """Answer as NapCat does, including the look-ups that plugins make before they reply."""
    if action["action"] == "get_group_info":
        return {"group_id": action["params"]["group_id"], "group_name": "测试群"}
    if action["action"] == "get_group_member_info":
        return {"nickname": "群友", "card": "", "role": "member", "join_time": 0, "sex": "unknown"}
    return napcat_answer(action)


def _lines(records: list[Record]) -> Iterator[dict[str, Any]]:
    for one in records:
        at = round(one.tick - records[0].tick, 3)
        if isinstance(one, EventRecord) and one.event.is_message:
            kept = ("post_type", "message_type", "group_id", "user_id", "message_id", "message")
            yield {"at": at, "event": {key: one.event.body[key] for key in kept if key in one.event.body}}
        elif isinstance(one, ActionRecord) and not only_reads(one.action.request.verb):
            params = dict(one.action.request.params)
            cause = params.pop("_serving")
            yield {"at": at, "action": one.action.request.verb, "params": params, "cause": cause}


def main() -> None:
    for name in sys.argv[1:] or SCENES:
        with tempfile.TemporaryDirectory() as folder:
            records = asyncio.run(record((SCENES | HELD_OUT | HELD_OUT_REPLIES)[name], Path(folder)))
        lines = [json.dumps(line, ensure_ascii=False, separators=(",", ":")) for line in _lines(records)]
        text = _PICTURE.sub('"picture.png"', "\n".join(lines) + "\n")
        (RECORDINGS / f"{name}.jsonl").write_bytes(text.encode())
        print(f"{name}: {len(lines)} lines")


if __name__ == "__main__":
    main()

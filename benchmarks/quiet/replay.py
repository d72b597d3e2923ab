"""Plays a recording to the real turn pairing, and compares the result with what NoneBot was serving."""

import json
from pathlib import Path
from typing import Any

from benchmarks.playback import Playback, Score
from tests.rig.events import SELF_ID

RECORDINGS = Path(__file__).parent / "recordings"

Line = dict[str, Any]


def load(name: str) -> list[Line]:
    return [json.loads(line) for line in (RECORDINGS / f"{name}.jsonl").read_bytes().splitlines()]


def play(lines: list[Line], with_user_id: bool) -> Playback:
    """Play a recording to a new hub. Without `user_id`, sends look like AstrBot's, Koishi's or Yunzai's."""
    playback = Playback(SELF_ID, ["nonebot"])
    for line in lines:
        if "event" in line:
            playback.event(line["at"], line["event"])
            continue
        params = dict(line["params"])
        if not with_user_id and line["action"] == "send_msg" and "group_id" in params:
            params.pop("user_id", None)
        playback.action(line["at"], "nonebot", line["action"], params)
    return playback


def score(lines: list[Line], with_user_id: bool) -> Score:
    paired, total, last = iter(play(lines, with_user_id).causes()), Score(), None
    for line in lines:
        if "event" in line:
            last = line["event"]["message_id"]
        else:
            total += Score(1, next(paired) == line["cause"], last == line["cause"])
    return total

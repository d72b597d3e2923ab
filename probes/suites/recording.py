"""Makes a suite out of real turns."""

import re

import tomlkit

from hub.onebot.classes import MESSAGE_SENDS
from hub.onebot.codec import Json
from hub.onebot.message import escape, parse_cq, quoted, to_cq
from hub.operations import OperationError
from observe.operations.catalog import RAW, TIMELINE, TURNS
from observe.operations.results import ResponseItem, TurnItem
from probes.replaying import RunOperation, as_probe
from probes.results import PASSED_NOTE
from storage.translatable import msg

_HEADER = """\
# Recorded from real turns. Numbers in answers are left open; loosen whatever else changes between runs.
"""
_UNSURE_FOR_S = 3.0
"""A bot's unprompted write within this time after a message may be its answer, sent to another chat."""
_MOST_ITEMS = 10_000
_NOT_TEXT = re.compile(r"\[[^\[\]]*\]|@\S+|\n")
_VARIABLE = re.compile(r"\$\{[A-Za-z_]\w*\}")
_SEGMENTS = {"[图片]": "image", "[语音]": "record", "[视频]": "video"}


async def record_suite(run: RunOperation, query: Json, only_bot: str | None = None) -> tuple[str, int]:
    """Return a suite file's text, and how many cases it has: one for each distinct message and bot."""
    cases: dict[tuple[str, ...], Json] = {}
    turns = (await run(TURNS, **query))["items"]
    turns = [turn for turn in turns if not turn["probe"] and turn["kind"] != "unprompted"]
    span = {"since": min((turn["time"] for turn in turns), default=None), "limit": _MOST_ITEMS}
    notes = (await run(RAW, filter=f"kind:note.{PASSED_NOTE}", **span))["items"]
    maybe_probes = {seq for note in notes for seq in note.get("seqs", ())}
    unprompted = (await run(TURNS, filter="is:unprompted -is:probe", **span))["items"]
    for turn in turns:
        if any(response["seq"] in maybe_probes for response in turn["responses"]):
            continue
        try:
            asked = await as_probe(run, turn)
        except OperationError:  # a kind of notice that no probe can make
            continue
        said = await _said(run, asked.pop("text")) if "text" in asked else {"notice": asked.pop("notice")}
        for bot, expected in _expectations(turn, unprompted).items():
            if (said.get("say") or said.get("notice")) and only_bot in (None, bot):
                cases[*said.values(), asked["chat"], bot] = said | {"bot": bot} | expected | asked
    if not cases:
        raise OperationError(msg("no turn that a bot received matches, so there is nothing to record"))
    # Or a member's ${NAME} would be filled in from the environment of whoever runs the suite.
    text = _VARIABLE.sub(r"$\g<0>", tomlkit.dumps({"case": list(cases.values())}))
    return _HEADER + text, len(cases)


async def _said(run: RunOperation, message: str) -> Json:
    """Return a case's `say` and `quote`. The quote goes by its words, since its id means nothing later."""
    segments = parse_cq(message)
    if not (original := quoted(segments)).lstrip("-").isdecimal():
        return {"say": message}
    found = (await run(TIMELINE, filter=f"id:{original}", limit=1))["items"]
    rest = to_cq([item for item in segments if item["type"] != "reply"])
    return {"say": rest, "quote": escape(found[0]["text"][:2000]) if found else "…"}


def _expectations(turn: TurnItem, unprompted: list[TurnItem]) -> dict[str, Json]:
    answered: dict[str, Json] = {}
    for response in turn["responses"]:
        if response["bot"] not in ("hub", "operator", "agent") and response["status"] != "refused":
            for key, value in _checks(response, turn["name"]):
                answered.setdefault(response["bot"], {}).setdefault(key, []).append(value)
    if turn["responses"]:
        return answered
    soon_after = (other for other in unprompted if 0 <= other["time"] - turn["time"] < _UNSURE_FOR_S)
    active = {response["bot"] for other in soon_after for response in other["responses"]}
    silent = [bot for bot, why in turn["silent"].items() if why == "ignored" and bot not in active]
    return {bot: {"silence": True} for bot in silent}


def _checks(response: ResponseItem, asker: str) -> list[tuple[str, str]]:
    if response["action"] not in MESSAGE_SENDS:
        return [("action", response["action"])]
    text = response["text"].replace(f"@{asker}", "\n") if asker else response["text"]
    checks = [("segment", kind) for label, kind in _SEGMENTS.items() if label in text]
    words = max((part.strip() for part in _NOT_TEXT.split(text)), key=len)[:120]
    if re.search(r"[0-9]", words):
        escaped = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", words)
        checks.append(("regex", re.sub(r"[0-9]+", r"\\d+", escaped)))
    elif words:
        checks.append(("text", words))
    return checks or [("action", response["action"])]

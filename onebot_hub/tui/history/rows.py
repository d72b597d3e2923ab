"""How an item of each view reads as one line."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text

from hub.i18n import tr
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.safe import plain
from onebot_hub.tui.terms import silence, term
from storage.translatable import msg, msg_in

Namer = Callable[[str], str]

GIST_CHARS = 40

_ENDINGS = {"ok": "✓", "pending": "…", "captured": "·", "unknown": "?"}
# Not parsed: a row holds only the start of a long frame.
_GIST = re.compile(r'"(?:raw_message|action|status)"\s*:\s*"((?:[^"\\]|\\.){1,200})')


class Layout(NamedTuple):
    columns: Sequence[Column]
    cells: Callable[[Json, Namer], list[Text]]


def head_of(item: Json) -> int:
    """The number of the event or action that a row belongs to."""
    return int(item.get("ref") or item["seq"])


def turn_filter(item: Json) -> str:
    """The echo of a bot's message is in no turn itself, but its id leads to the one that sent it."""
    by_seq, message_id = f"seq:{head_of(item)}", str(item.get("message_id"))
    is_echo = item.get("bot") and not item.get("action") and message_id.removeprefix("-").isdecimal()
    return f"{by_seq} or (id:{message_id} account:{item['account']})" if is_echo else by_seq


def deed(action: Json) -> Text:
    """A send shows what was said; any other action its name as well."""
    text = look.short_quote(action.get("text", ""))
    if action["action"] in POSTS and text:
        return plain(text)
    return plain(action["action"], look.ACCENT) + plain(f" {text}", look.MUTED)


def speaker(item: Json) -> Text:
    return (
        look.bot(item["bot"])
        if item.get("bot")
        else plain(item.get("name") or item.get("user", ""), look.BRIGHT)
    )


def said(item: Json) -> Text:
    if item["kind"] == "gap":
        count, reason = item["count"], item["reason"]
        if not count:
            return plain(tr("records may be missing: {reason}", reason=reason), look.BAD)
        return plain(
            tr("{count} records could not be written: {reason}", count=count, reason=reason), look.BAD
        )
    if item["kind"] == "unprompted":
        return plain(tr("(unprompted)"), look.MUTED)
    if item.get("action"):
        return deed(item)
    is_aside = item.get("bot") or not item["kind"].startswith("message")
    return plain(look.short_quote(item.get("text") or item["kind"]), look.MUTED if is_aside else "")


def _tag(word: str, colour: str) -> Text:
    return plain(f"‹{word}› ", colour)


def _marks(item: Json) -> Text:
    marks = _tag(tr("probe"), look.VIOLET) if item.get("probe") else Text()
    return marks + _tag(tr("echo"), look.FAINT) if item.get("bot") and not item.get("action") else marks


def place(item: Json, name_of: Namer) -> list[Text]:
    return [plain(look.clock(item["time"]), look.FAINT), plain(name_of(item.get("chat", "")), look.MUTED)]


def _timeline(item: Json, name_of: Namer) -> list[Text]:
    who, text, result = speaker(item), _marks(item) + _trouble(item) + said(item), Text()
    if item.get("action"):
        who, status = plain("↳ ", look.FAINT) + who, item["status"]
        result = plain(_ENDINGS.get(status, "✗"), look.FAINT if status == "ok" else look.colour_of(status))
        if item.get("reason") and status != "captured":
            text += plain(f"  {item['reason']}", look.colour_of(status))
    return [*place(item, name_of), who, text, result]


def _turn(turn: Json, name_of: Namer) -> list[Text]:
    responses, latency = turn["responses"], ""
    if responses:
        answer = Text("  ").join(_response(one | {"probe": turn.get("probe")}) for one in responses[:8])
        if len(responses) > 1:
            answer = plain(f"{len(responses)}× ", look.MUTED) + answer
        latency = "" if turn["kind"] == "unprompted" else look.millis(responses[0]["latency_ms"])
    else:
        # Being ignored is the usual fate of chatter, so only other reasons are spelled out.
        unusual = [
            plain(f"{bot}: {silence(why)}", look.colour_of(why))
            for bot, why in turn["silent"].items()
            if why != "ignored"
        ]
        answer = Text(", ").join(unusual) or plain(tr("silent"), look.FAINT)
    return [
        *place(turn, name_of),
        speaker(turn),
        _marks(turn) + said(turn),
        answer,
        plain(latency, look.MUTED),
    ]


def _trouble(item: Json) -> Text:
    status = item["status"] if item.get("action") else "ok"
    is_plain = status in ("ok", "pending") or (status == "captured" and item.get("probe"))
    return Text() if is_plain else _tag(term(status), look.colour_of(status))


def _response(response: Json) -> Text:
    return look.bot(response["bot"]) + " " + _trouble(response) + deed(response)


def _raw(item: Json, name_of: Namer) -> list[Text]:
    kind = item["kind"]
    arrow = {"in": ("→ ", look.GOOD), "out": ("← ", look.ACCENT)}.get(item.get("dir", ""), ("· ", look.FAINT))
    content = item.get("frame") or item.get("text") or item.get("frame_base64") or item.get("reason", "")
    return [
        plain(item["seq"], look.FAINT),
        plain(look.clock(item["time"]), look.FAINT),
        plain(*arrow) + plain(item.get("link", "")),
        plain(kind, kind_colour(kind)),
        _marks(item) + _gist(item.get("frame", "")) + plain(content, look.MUTED),
    ]


def _gist(frame: str) -> Text:
    """Frames all begin alike, so what tells them apart is put in front."""
    if found := _GIST.search(frame):
        with contextlib.suppress(ValueError):
            return plain(json.loads(f'"{found[1]}"')[:GIST_CHARS] + "  ")
    return Text()


def kind_colour(kind: str) -> str:
    if kind in ("gap", "invalid", "note.dropped", "note.refused"):
        return look.BAD
    colours = {"note": look.WARN, "action": look.ACCENT, "reply": look.MUTED, "meta": look.FAINT}
    return colours.get(kind.partition(".")[0], look.BRIGHT)


TIME, CHAT = Column(msg("time"), 8), Column(msg("chat"), 10, share=1)
LAYOUTS = {
    "timeline": Layout(
        (
            TIME,
            CHAT,
            Column(msg("who"), 10, share=1),
            Column(msg("text"), 20, share=12),
            Column("", 1),
        ),
        _timeline,
    ),
    "turns": Layout(
        (
            TIME,
            CHAT._replace(needs=70),
            Column(msg("who"), 6, share=1),
            Column(msg("message"), 14, share=6),
            Column(msg("answer"), 18, share=8),
            Column(msg_in("latency", "after"), 6, right=True),
        ),
        _turn,
    ),
    "raw": Layout(
        (
            Column(msg("seq"), 8, right=True, needs=100),
            TIME,
            Column(msg("link"), 10, share=1),
            Column(msg("kind"), 15, share=1),
            Column(msg("frame"), 20, share=16),
        ),
        _raw,
    ),
}

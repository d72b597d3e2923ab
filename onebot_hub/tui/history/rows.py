"""Turns the items of the timeline, turns and raw views into table rows."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

from rich.text import Text
from typing_extensions import TypeIs

from hub.i18n import tr
from hub.onebot.classes import POSTS
from observe.operations.results import RawItem, ResponseItem, TimelineItem, TurnItem
from onebot_hub.terms import silence, term
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.history.window import Row
from onebot_hub.tui.safe import plain
from storage.translatable import msg, msg_in

ChatNamer = Callable[[str], str]
HistoryItem = TimelineItem | TurnItem | RawItem

GIST_CHARS = 40

_ENDINGS = {"ok": "✓", "pending": "…", "captured": "·", "unknown": "?"}
# Not parsed: a row holds only the start of a long frame.
_GIST = re.compile(r'"(?:raw_message|action|status)"\s*:\s*"((?:[^"\\]|\\.){1,200})')


class RowLayout(NamedTuple, Generic[Row]):
    columns: Sequence[Column]
    cells: Callable[[Row, ChatNamer], list[Text]]


def is_turn(item: HistoryItem) -> TypeIs[TurnItem]:
    return "responses" in item


def head_seq(item: HistoryItem) -> int:
    """Return the `seq` of the event or action that a row belongs to."""
    ref = item.get("ref")
    return ref if ref and isinstance(ref, int) else item["seq"]


def turn_filter(item: HistoryItem) -> str:
    """Return a filter for the row's turn. The echo of a bot's message finds that turn by message id."""
    by_seq, message_id = f"seq:{head_seq(item)}", str(item.get("message_id"))
    is_echo = _is_echo(item) and message_id.removeprefix("-").isdecimal()
    return f"{by_seq} or (id:{message_id} account:{item['account']})" if is_echo else by_seq


def _is_echo(item: HistoryItem) -> bool:
    return bool(item.get("bot")) and not item.get("action")


def _action_text(action: str, text: str) -> Text:
    """Return what a send said, or the name and the text of any other action."""
    text = look.short_quote(text)
    if action in POSTS and text:
        return plain(text)
    return plain(action, look.ACCENT) + plain(f" {text}", look.MUTED)


def speaker(item: TimelineItem | TurnItem) -> Text:
    if not is_turn(item) and item.get("bot"):
        return look.bot(item["bot"])
    return plain(item.get("name") or item.get("user", ""), look.BRIGHT)


def said(item: TimelineItem | TurnItem) -> Text:
    """Return what an item says: a message's text, an action, or a gap."""
    if not is_turn(item) and item["kind"] == "gap":
        return plain(_gap_text(item["count"], item["reason"]), look.BAD)
    if not is_turn(item) and item.get("action"):
        return _action_text(item["action"], item.get("text", ""))
    if item["kind"] == "unprompted":
        return plain(tr("(unprompted)"), look.MUTED)
    is_aside = item.get("bot") or not item["kind"].startswith("message")
    return plain(look.short_quote(item.get("text") or item["kind"]), look.MUTED if is_aside else "")


def _gap_text(count: int, reason: str) -> str:
    if count:
        return tr("{count} records could not be written: {reason}", count=count, reason=reason)
    return tr("records may be missing: {reason}", reason=reason)


def _tag(word: str, colour: str) -> Text:
    return plain(f"‹{word}› ", colour)


def _marks(item: HistoryItem) -> Text:
    marks = _tag(tr("probe"), look.VIOLET) if item.get("probe") else Text()
    if item.get("recovered"):
        marks += _tag(tr("recovered"), look.MUTED)
    return marks + _tag(tr("echo"), look.FAINT) if _is_echo(item) else marks


def place(time: float, chat: str, name_of: ChatNamer) -> list[Text]:
    return [plain(look.clock(time), look.FAINT), plain(name_of(chat), look.MUTED)]


def _timeline(item: TimelineItem, name_of: ChatNamer) -> list[Text]:
    who, status, result = speaker(item), item.get("status", "ok"), Text()
    text = _marks(item) + _trouble(status, item.get("probe", False)) + said(item)
    if item.get("action"):
        who = plain("↳ ", look.FAINT) + who
        result = plain(_ENDINGS.get(status, "✗"), look.FAINT if status == "ok" else look.colour_of(status))
        if item.get("reason") and status != "captured":
            text += plain(f"  {item['reason']}", look.colour_of(status))
    return [*place(item["time"], item["chat"], name_of), who, text, result]


def _turn(turn: TurnItem, name_of: ChatNamer) -> list[Text]:
    responses, latency = turn["responses"], ""
    if responses:
        answer = Text("  ").join(_response(one, turn.get("probe", False)) for one in responses[:8])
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
    asked = speaker(turn), _marks(turn) + said(turn)
    return [*place(turn["time"], turn["chat"], name_of), *asked, answer, plain(latency, look.MUTED)]


def _trouble(status: str, is_probe: bool) -> Text:
    is_usual = status in ("ok", "pending") or (status == "captured" and is_probe)
    return Text() if is_usual else _tag(term(status), look.colour_of(status))


def _response(response: ResponseItem, is_probe: bool) -> Text:
    text = _action_text(response["action"], response["text"])
    return look.bot(response["bot"]) + " " + _trouble(response["status"], is_probe) + text


def _raw(item: RawItem, name_of: ChatNamer) -> list[Text]:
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
    """Return a frame's message, action or status. It leads the row, since all frames begin alike."""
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
TURN_HEAD = TIME, CHAT._replace(needs=70), Column(msg("who"), 6, share=1)
LAYOUTS: dict[str, RowLayout[Any]] = {
    "timeline": RowLayout(
        (TIME, CHAT, Column(msg("who"), 10, share=1), Column(msg("text"), 20, share=12), Column("", 1)),
        _timeline,
    ),
    "turns": RowLayout(
        (
            *TURN_HEAD,
            Column(msg("message"), 14, share=6),
            Column(msg("answer"), 18, share=8),
            Column(msg_in("latency", "after"), 6, right=True),
        ),
        _turn,
    ),
    "raw": RowLayout(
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

"""Results for a person at a terminal. Every cell passes through `_cells`, so chat text stays text."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hub.onebot.classes import POSTS
from hub.onebot.codec import Json, dumps
from hub.operations import OperationError
from hub.terminal import printable
from observe.health_words import HUB_IS_OLDER, state_words, summary
from observe.turns.model import SILENCE_WORDS

Row = Sequence[Any]

_GOOD = ("ok", "connected", "active", "confirmed", "captured", "yes")
_BAD = ("failed", "refused", "unknown", "error", "connecting", "faded", "no", "logged out", "failing")
_STYLES = (
    dict.fromkeys(_GOOD, "green") | dict.fromkeys(_BAD, "red") | {"warning": "yellow", "waiting": "yellow"}
)
_SHOWN_FRAME = 2000

# Into a pipe nothing is folded, so that grep finds whole lines.
console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 100_000)


def show(operation: str, result: Json) -> None:
    if operation in _LISTS:
        headings, rows = _LISTS[operation]
        table(headings, [row for item in result["items"] for row in rows(item)])
        if result.get("next_before"):
            _aside(f"There is more: add --before {result['next_before']}")
        if not result["items"]:
            _aside("Nothing matches.")
    elif operation in _OTHERS:
        _OTHERS[operation](result)
    else:
        line(dumps(result).decode())
    if "hint" in result:
        _aside(printable(result["hint"]))
    if result.get("complete") is False:
        _aside("The index is still catching up, so the newest records may be missing.")


def rows_of(operation: str, item: Json) -> list[Row]:
    return _LISTS[operation][1](item)


def show_rows(rows: Iterable[Row]) -> None:
    """Without a table, whose columns would need all rows first."""
    for row in rows:
        cells = _cells(row)
        for cell, width in zip(cells[:-1], (7, 14, 14, 12), strict=False):
            cell.pad_right(max(width - cell_len(cell.plain), 0))
        console.print(Text("  ").join(cells), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Row]) -> None:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        grid.add_column(heading, overflow="fold", no_wrap=heading in ("seq", "time", "chat"))
    for row in rows:
        grid.add_row(*_cells(row))
    if grid.rows:
        for segments in console.render_lines(grid, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            text.rstrip()
            console.print(text, soft_wrap=True)


def line(text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), soft_wrap=True)


def clock(moment: float | None) -> str:
    return time.strftime("%m-%d %H:%M:%S", time.localtime(moment)) if moment else "never"


def did(response: Json) -> str:
    """A send shows what was said; any other action its name as well."""
    text = response.get("text", "")
    return text if response["action"] in POSTS and text else f"{response['action']} {text}".strip()


def _cells(row: Row) -> list[Text]:
    """States are coloured; the last column is what somebody wrote, even if that is "error"."""
    *texts, last = ("" if value is None else printable(str(value)) for value in row)
    return [*(Text(text, _STYLES.get(text, "")) for text in texts), Text(last)]


def _aside(text: str) -> None:
    print(text, file=sys.stderr)


def _place(item: Json) -> Row:
    return item["seq"], clock(item["time"]), item.get("chat")


def _trouble(item: Json) -> str:
    if item.get("status", "ok") == "ok":
        return ""
    return f"  <{': '.join(filter(None, (item['status'], item.get('reason'))))}>"


def _timeline(item: Json) -> list[Row]:
    mark = "(probe) " if item.get("probe") else ""
    if item["kind"] == "gap":
        return [(*_place(item), "hub", item["text"])]
    if item.get("action"):
        return [(*_place(item), f"↳ {item['bot']}", mark + did(item) + _trouble(item))]
    who = item.get("name") or item.get("user", "")
    return [(*_place(item), f"{who} ({item['bot']})" if item.get("bot") else who, mark + item["text"])]


def _turns(turn: Json) -> list[Row]:
    asked = "(unprompted)" if turn["kind"] == "unprompted" else turn["text"]
    rows: list[Row] = [(*_place(turn), turn["name"] or turn["user"], "(probe) " * turn["probe"] + asked)]
    for response in turn["responses"]:
        how = f"  [{response['latency_ms']:.0f} ms, {response['evidence']}]"
        rows.append(("", "", "", f"↳ {response['bot']}", did(response) + how + _trouble(response)))
    if silent := "; ".join(f"{bot}: {SILENCE_WORDS[why][1]}" for bot, why in turn["silent"].items()):
        rows.append(("", "", "", "· silent", silent))
    return rows


def _raw(item: Json) -> list[Row]:
    content = item.get("frame") or item.get("text") or item.get("frame_base64") or item.get("reason", "")
    more = f"… ({len(content)} characters; use --json)" if len(content) > _SHOWN_FRAME else ""
    way = {"in": "from ", "out": "to "}.get(item.get("dir", ""), "") + item.get("link", "")
    return [(item["seq"], clock(item["time"]), way, item["kind"], content[:_SHOWN_FRAME] + more)]


def _capture(item: Json) -> list[Row]:
    detail = item["text"] + (f"  <{item['reason']}>" if item.get("reason") else "")
    return [(*_place(item), item["bot"], item["action"], item["status"], item.get("took_ms"), detail)]


_LISTS: dict[str, tuple[Sequence[str], Callable[[Json], list[Row]]]] = {
    "timeline": (("seq", "time", "chat", "who", "text"), _timeline),
    "turns": (("seq", "time", "chat", "who", "text"), _turns),
    "raw": (("seq", "time", "link", "kind", "frame"), _raw),
    "capture": (("seq", "time", "chat", "bot", "action", "status", "ms", "text"), _capture),
    "media": (
        ("seq", "time", "chat", "type", "bytes", "file"),
        lambda item: [(*_place(item), item["type"], item["bytes"], item["path"] or "(deleted)")],
    ),
    "chats": (
        ("chat", "account", "time", "name"),
        lambda item: [(item["chat"], item["account"], clock(item["time"]), item["name"])],
    ),
}


def _status(status: Json) -> None:
    if "health" not in status:
        raise OperationError(f"{HUB_IS_OLDER[1]}, or add --json")
    line(f"onebot-hub {status['version']}, preset {status['preset']}, up since {clock(status['started'])}")
    health = status["health"]
    line(summary(health)[1], _STYLES[health["level"]])
    console.print()
    table(
        ("upstream", "type", "state", "account", "events", "last message"),
        [
            (u["name"], u["type"], _state(u), u["account"], u["events"], clock(u["last_message"]))
            for u in status["upstreams"]
        ],
    )
    console.print()
    table(
        ("link", "type", "state", "sent", "queued", "dropped", "actions", "errors", "ms"),
        [
            (
                k["name"],
                k["type"],
                _state(k),
                k["sent"],
                k["queued"],
                sum(k["dropped"].values()),
                k["actions"],
                k["errors"],
                k["latency_ms"],
            )
            for k in status["links"]
        ],
    )
    if told := [*health["findings"], *health["notes"]]:
        console.print()
        _findings(told)
    for upstream in status["upstreams"]:
        for name, count in upstream.get("unknown_events", {}).items():
            hint = "see `onebot-hub raw kind:official.unknown`"
            line(f"{upstream['name']}: {count} unknown events named {name}; {hint}", "yellow")


def _state(peer: Json) -> str:
    words = state_words(peer)
    return words[1] if words else peer["state"]


def _findings(findings: list[Json]) -> None:
    """Print one line for each. A table would fold a cure that is meant to be copied."""
    width = max((cell_len(finding["subject"]) for finding in findings), default=0)
    for finding in findings:
        told = ". ".join(filter(None, (finding["text"], finding["cure"])))
        level, subject, text = _cells((finding["level"], finding["subject"], told))
        level.pad_right(len("warning") - len(level))
        subject.pad_right(width - cell_len(subject.plain))
        console.print(Text("  ").join((level, subject, text)), soft_wrap=True)


def _stats(stats: Json) -> None:
    line(
        f"{stats['messages']} messages and {stats['actions']} actions; "
        f"{stats['answered']} of {stats['turns']} turns answered"
    )
    for ranking in filter(None, (stats[key] for key in ("kinds", "chats", "users", "bots"))):
        console.print()
        table(list(ranking[0]), [list(row.values()) for row in ranking])


def _capabilities(result: Json) -> None:
    rows = []
    for item in result["items"]:
        example = " → ".join(item["examples"][-1].values()) if item["examples"] else ""
        about = ". ".join(filter(None, (item["description"], example)))
        rows.append(
            (
                item["bot"],
                item["command"],
                item["state"],
                f"{item['hits']}/{item['seen']}",
                item["latency_ms"],
                about,
            )
        )
    table(("bot", "command", "state", "answered", "ms", "example"), rows)
    if not rows:
        _aside("Nothing is learned yet: commands come from real turns and from probes.")
    for collision in result["collisions"]:
        line(f"Collision: {' and '.join(collision['bots'])} answer {collision['command']}", "yellow")


_OTHERS: dict[str, Callable[[Json], None]] = {
    "status": _status,
    "doctor": lambda result: _findings(result["items"]),
    "stats": _stats,
    "capabilities": _capabilities,
    "capability": _capabilities,
}

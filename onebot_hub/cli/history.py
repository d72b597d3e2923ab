"""The commands that read what the hub has recorded."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from hub.i18n import current_language, tr, translate
from hub.onebot.classes import POSTS
from hub.operations import Operation
from observe.operations import catalog, results
from observe.operations.results import MediaItem, Page, RawItem, TimelineItem, TurnItem
from observe.turns.labels import EVIDENCE_LABELS
from onebot_hub.cli import tables
from onebot_hub.cli.base import Entry
from onebot_hub.cli.calls import CliCall, write_new
from onebot_hub.cli.counts import counts
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import Row, aside, clock, console, line, outcome, print_json, table
from onebot_hub.terms import marked, silence
from storage.encoding import encode_lines
from storage.translatable import msg

MAX_FRAME_LENGTH = 2000
MAX_FOLLOWED_ITEMS = 2000
FOLLOW_WIDTHS = (7, 14, 14, 12)

Item = TypeVar("Item", bound=TimelineItem | TurnItem | RawItem | MediaItem)


def _place(item: TimelineItem | TurnItem | MediaItem) -> Row:
    return item["seq"], clock(item["time"]), item["chat"]


def _action_text(action: str, text: str) -> str:
    """Return what a send said, or any other action's name and text."""
    return text if action in POSTS and text else f"{action} {text}".strip()


def timeline_rows(item: TimelineItem) -> list[Row]:
    mark = tr("(probe) ") if item.get("probe") else ""
    if sent_time := item.get("sent_time"):
        mark = tr("(recovered, sent {time}) ", time=clock(sent_time))
    if item["kind"] == "gap":
        return [(*_place(item), "hub", item["text"])]
    if action := item.get("action"):
        trouble = "" if item.get("status", "ok") == "ok" else outcome(item["status"], item.get("reason"))
        return [(*_place(item), f"↳ {item['bot']}", mark + _action_text(action, item["text"]) + trouble)]
    who = item.get("name") or item.get("user", "")
    return [(*_place(item), f"{who} ({item['bot']})" if item.get("bot") else who, mark + item["text"])]


def _turn_rows(turn: TurnItem) -> list[Row]:
    mark = tr("(probe) ") if turn["probe"] else ""
    asked = tr("(unprompted)") if turn["kind"] == "unprompted" else turn["text"]
    rows: list[Row] = [(*_place(turn), turn["name"] or turn["user"], mark + asked)]
    for response in turn["responses"]:
        text = _action_text(response["action"], response["text"])
        evidence: str = response["evidence"]
        if current_language() != "en":
            evidence = translate(EVIDENCE_LABELS[response["evidence"]])
        how = f"  [{response['latency_ms']:.0f} ms, {evidence}]"
        trouble = "" if response["status"] == "ok" else outcome(response["status"], response["reason"])
        rows.append(("", "", "", f"↳ {response['bot']}", text + how + trouble))
    if silent := "; ".join(f"{bot}: {silence(why)}" for bot, why in turn["silent"].items()):
        rows.append(("", "", "", tr("· silent"), silent))
    return rows


def raw_rows(item: RawItem) -> list[Row]:
    content = item.get("frame") or item.get("text") or item.get("frame_base64") or item.get("reason", "")
    if len(content) > MAX_FRAME_LENGTH:
        content = content[:MAX_FRAME_LENGTH] + tr("… ({count} characters; use --json)", count=len(content))
    way = link = item["link"]
    if "dir" in item:
        way = tr("from {link}", link=link) if item["dir"] == "in" else tr("to {link}", link=link)
    return [(item["seq"], clock(item["time"]), way, item["kind"], content)]


def _capture_rows(item: TimelineItem) -> list[Row]:
    detail = item["text"] + (f"  <{item['reason']}>" if item.get("reason") else "")
    return [(*_place(item), item["bot"], item["action"], marked(item["status"]), item.get("took_ms"), detail)]


def _media_rows(item: MediaItem) -> list[Row]:
    return [(*_place(item), item["type"], item["bytes"], item["path"] or tr("(deleted)"))]


def _view(
    operation: Operation[Any, Page[Item]], headings: str, rows_of: Callable[[Item], list[Row]]
) -> Entry:
    """Return the command that prints a page of items as a table, or follows them."""

    def show(page: Page[Item]) -> None:
        table(headings, [row for item in page["items"] for row in rows_of(item)])
        if before := page.get("next_before"):
            aside(tables.more_hint(before))
        _remark(page.get("hint"), page.get("complete", True), is_empty=not page["items"])

    async def run(call: CliCall[Page[Item]]) -> None:
        if call.follow:
            await _follow_items(call, rows_of)
        else:
            call.show(await call.result())

    return command_for(operation, show, run=run)


async def _follow_items(call: CliCall[Page[Item]], rows_of: Callable[[Item], list[Row]]) -> None:
    printed_up_to, is_hinted = 0, False
    shown: OrderedDict[int, set[Row]] = OrderedDict()
    async for page, is_first in call.watch():
        since = printed_up_to if is_first else 0
        items = [item for item in page["items"] if item["seq"] > since]
        if since and page.get("next_before") and len(items) == len(page["items"]):
            aside(tr("Some records after {seq} came while reconnecting; query for them.", seq=since))
        for item in items:
            if call.json:
                print_json(item)
            elif not _is_pending(item):
                _print_new_rows(rows_of(item), shown.setdefault(item["seq"], set()))
                if len(shown) > MAX_FOLLOWED_ITEMS:
                    shown.popitem(last=False)
        printed_up_to = page["cursor"]
        if "hint" in page and not is_hinted:
            aside(page["hint"])
            is_hinted = True


def _is_pending(item: Mapping[str, object]) -> bool:
    """Return whether an action in the item awaits its result. The item comes again once it has one."""
    responses = item.get("responses")
    parts = [item, *responses] if isinstance(responses, list) else [item]
    return any(part.get("status") == "pending" for part in parts)


def _print_new_rows(rows: list[Row], shown: set[Row]) -> None:
    if new := [row for row in rows if row not in shown]:
        tables.show_rows(dict.fromkeys([rows[0], *new]), FOLLOW_WIDTHS)
        shown.update(new)


def _remark(hint: str | None, is_complete: bool, is_empty: bool = False) -> None:
    if is_empty:
        aside(tr("Nothing matches."))
    if hint:
        aside(hint)
    if not is_complete:
        aside(tr("The index is still catching up, so the newest records may be missing."))


def _show_chats(result: results.ChatList) -> None:
    rows = [(one["chat"], one["account"], clock(one["time"]), one["name"]) for one in result["items"]]
    table(msg("chat|account|time|name"), rows)
    _remark(None, result["complete"], is_empty=not rows)


def _show_stats(stats: results.Stats) -> None:
    totals = tr(
        "{messages} messages and {actions} actions; {answered} of {turns} turns answered",
        messages=stats["messages"],
        actions=stats["actions"],
        answered=stats["answered"],
        turns=stats["turns"],
    )
    line(totals)
    bots = [
        (one["bot"], one["actions"], one["failed"], one["refused"], one["mean_ms"]) for one in stats["bots"]
    ]
    rankings: dict[str, Sequence[Row]] = {
        msg("kind|records"): [(one["kind"], one["records"]) for one in stats["kinds"]],
        msg("chat|messages"): [(one["chat"], one["messages"]) for one in stats["chats"]],
        msg("user|messages"): [(one["user"], one["messages"]) for one in stats["users"]],
        msg("bot|actions|failed|refused|mean_ms"): bots,
    }
    for headings, rows in rankings.items():
        if rows:
            console.print()
            table(headings, rows)
    _remark(stats.get("hint"), stats["complete"])


async def _export(
    call: CliCall[results.Export],
    output: Annotated[Path | None, typer.Option(metavar="FILE", help=msg("Write to this new file."))] = None,
) -> None:
    result = await call.result()
    if call.json:
        print_json(result)
    elif output:
        write_new(output, encode_lines(result["items"]))
        aside(tr("Wrote {count} records to {path}", count=len(result["items"]), path=output))
    else:
        for item in result["items"]:
            print_json(item)
    if result["next_before"]:
        aside(tr("There is more: raise --limit, or add --before {number}", number=result["next_before"]))
    if "hint" in result:
        aside(result["hint"])


GROUP = Entry(
    msg("Search and follow what was said, sent and recorded."),
    children={
        "timeline": _view(catalog.TIMELINE, msg("seq|time|chat|who|text"), timeline_rows),
        "turns": _view(catalog.TURNS, msg("seq|time|chat|who|text"), _turn_rows),
        "raw": _view(catalog.RAW, msg("seq|time|link|kind|frame"), raw_rows),
        "capture": _view(catalog.CAPTURE, msg("seq|time|chat|bot|action|status|ms|text"), _capture_rows),
        "media": _view(catalog.MEDIA, msg("seq|time|chat|type|bytes|file"), _media_rows),
        "chats": command_for(catalog.CHATS, _show_chats),
        "stats": command_for(catalog.STATS, _show_stats),
        "counts": counts,
        "export": command_for(catalog.EXPORT, run=_export),
    },
)

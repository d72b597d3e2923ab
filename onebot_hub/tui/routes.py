"""Draws a route and a preview."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from observe.routes.spec import Preview, Route, RouteItem
from observe.routes.wording import CHANGE_LABELS, fate_label, preview_summary
from onebot_hub.tui import look
from onebot_hub.tui.columns import fit, remark
from onebot_hub.tui.safe import plain

_CHANGE_COLOURS = {"loses": look.WARN, "gains": look.GOOD, "rewritten": look.ACCENT}


def route_lines(route: Route) -> Iterator[Text]:
    yield from (plain(route["text"], f"bold {look.BRIGHT}"), Text())
    width = max((plain(item["link"]).cell_len for item in route["items"]), default=0)
    for item in route["items"]:
        name = plain(item["link"])
        name.spans = look.bot(item["bot"]).spans if item["bot"] == item["link"] else []
        yield _mark(item, route) + fit(name, width + 2) + _outcome(item, route)
        for step in item["steps"]:
            yield remark(step["reason"], look.NORMAL) + _source(step["source"] or step["rule"])
    if not route["items"]:
        yield plain(tr("No bot got it."), look.MUTED)


def preview_lines(preview: Preview) -> Iterator[Text]:
    yield plain(preview_summary(preview), look.BRIGHT)
    for item in preview["items"]:
        change = CHANGE_LABELS[item["change"]].filled(count=item["count"])
        heading = look.bot(item["bot"]) + "  " + plain(change, _CHANGE_COLOURS[item["change"]])
        yield from (Text(), heading + "  " + plain(item["reason"]) + _source(item["source"]))
        for one in item["examples"]:
            after = f" → {one['after']}" if one["after"] not in (None, one["text"]) else ""
            text = look.clipped(one["text"]) + look.clipped(after)
            yield remark(f"{look.clock(one['time'], '%m-%d %H:%M')}  {text}", look.MUTED)


def _mark(item: RouteItem, route: Route) -> Text:
    if item["gets"] is None:
        return plain("✗ ", look.WARN)
    return plain("✓ ", look.GOOD if item["gets"] == route["text"] else look.ACCENT)


def _outcome(item: RouteItem, route: Route) -> Text:
    label = plain(fate_label(item), look.MUTED)
    return label if item["gets"] in (None, route["text"]) else label + "  " + plain(item["gets"], look.ACCENT)


def _source(source: str) -> Text:
    return plain(f"  {source}" if source else "", look.FAINT)

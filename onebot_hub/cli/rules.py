"""The commands that explain the rules, and try new ones."""

from pathlib import Path
from typing import Annotated

import typer

from hub.i18n import tr, translate
from hub.library_messages import mark
from hub.operations import OperationError
from observe.routes.spec import ROUTE, RULES, Preview, Route, RuleList
from observe.routes.wording import CHANGE_LABELS, fate_label, preview_summary, scope_of
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import clock, line, table
from onebot_hub.settings.spec import RULES_PREVIEW
from storage.translatable import msg

_Draft = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help=msg("A file with the text for --toml, such as an edited config.")),
]


def _show_route(route: Route) -> None:
    when = f"#{route['seq']}  {clock(route['time'])}  " if "seq" in route else ""
    line(f"{when}{route['chat']}  {route['text']}", "bold")
    for item in route["items"]:
        changed = f": {item['gets']}" if item["gets"] not in (None, route["text"]) else ""
        style = "yellow" if item["gets"] is None else "green"
        line(f"{item['link']}  {translate(fate_label(item))}{changed}", style)
        for step in item["steps"]:
            source = step["source"] or step["rule"]
            line(f"  {step['reason']}  [{source}]" if source else f"  {step['reason']}")
    if not route["items"]:
        line(tr("No bot got it."))


def _show_rules(result: RuleList) -> None:
    rows = [(item["source"], scope_of(item), "  ".join(item["entries"])) for item in result["items"]]
    table(msg("rule|holds for|says"), rows)
    if not rows:
        line(tr("There are no filters or command rules: every bot gets every message."))


async def _preview(call: CliCall[Preview], file: _Draft = None) -> None:
    if file:
        call.arguments["toml"] = _read(file)
    call.show(await call.result())


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        problem = msg("the file is not UTF-8. In Notepad: Save As, encoding UTF-8")
    except OSError as error:
        problem = msg("cannot be read: {reason}", reason=mark(error.strerror))
    raise OperationError(msg("{place}: {problem}", place=file, problem=problem))


def _show_preview(preview: Preview) -> None:
    line(preview_summary(preview), "bold")
    for item in preview["items"]:
        change = translate(CHANGE_LABELS[item["change"]].filled(count=item["count"]))
        source = f"  [{item['source']}]" if item["source"] else ""
        line(f"{item['bot']}  {change}: {item['reason']}{source}")
        for one in item["examples"]:
            after = f" → {one['after']}" if one["after"] not in (None, one["text"]) else ""
            line(f"  #{one['seq']}  {clock(one['time'])}  {one['chat']}  {one['text']}{after}", "dim")


COMMANDS = {
    "route": command_for(ROUTE, _show_route, words=("text",)),
    "rules": command_for(RULES, _show_rules),
    "preview": command_for(RULES_PREVIEW, _show_preview, run=_preview),
}

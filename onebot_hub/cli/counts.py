"""The command that shows counts."""

from hub.i18n import tr
from observe.counts.spec import COUNTS, CountTable
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import aside, line, table
from onebot_hub.terms import COUNT_HEADINGS
from storage.translatable import join


def _show(result: CountTable) -> None:
    rows = [dict(row) for row in result["items"]]
    line(tr("{first_day} to {last_day}, {timezone}", **result), "dim")
    keys = [key for key in COUNT_HEADINGS if any(row[key] not in ("", None) for row in rows)]
    if rows:
        table(
            join("|", [COUNT_HEADINGS[key] for key in keys]),
            [[_cell(row, key) for key in keys] for row in rows],
        )
    else:
        line(tr("Nothing was counted."))
    if result["rows"] > len(rows):
        aside(tr("There are {rows} rows in all: raise --limit", rows=result["rows"]))
    if not result["complete"]:
        aside(tr("The index has not caught up, so the newest records are not counted."))


def _cell(row: dict[str, object], key: str) -> object:
    return "-" if row[key] == "" and key != "name" else row[key]


counts = command_for(COUNTS, _show, words=("by",))

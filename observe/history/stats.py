"""Counts the records in a selection of history."""

import sqlite3
from dataclasses import replace
from typing import Any, cast

from hub.filters.language import All, Not, Term, terms
from observe.history.queries import History, Selection
from observe.operations.results import Counts


def stats(history: History, selection: Selection, limit: int) -> Counts:
    """Return the counts. Probes are left out, unless the filter names `is:probe`."""
    if not any(term.key == "is" and "probe" in term.values for term in terms(selection.tree)):
        selection = replace(selection, tree=All((selection.tree, Not(Term("is", ("probe",))))))
    with history.reading() as db:

        def table(view: str, columns: str, only: str = "1", tail: str = "") -> list[Any]:
            select = selection.select(view)
            select.where(only)
            return _rows(db.execute(select.sql(columns, tail), select.values))

        top = f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit}"
        is_message = "t.kind LIKE 'message.%'"
        is_record = "t.kind != 'gap'"
        (totals,) = table(
            "timeline",
            f"count(*) AS records, count(CASE WHEN {is_message} THEN 1 END) AS messages,"
            " count(t.action) AS actions, min(t.time) AS first, max(t.time) AS last",
            is_record,
        )
        (turns,) = table(
            "turns",
            "count(*) AS turns, count(CASE WHEN instr(x.statuses, ' answered ') THEN 1 END) AS answered",
            "t.action IS NULL",
        )
        bots = (
            "t.bot AS bot, count(*) AS actions,"
            " count(CASE WHEN t.status IN ('failed', 'unknown') THEN 1 END) AS failed,"
            " count(CASE WHEN t.status = 'refused' THEN 1 END) AS refused,"
            " round(avg(t.took_ms), 1) AS mean_ms"
        )
        rankings = {
            "kinds": table("timeline", "t.kind AS kind, count(*) AS records", is_record, top),
            "chats": table("timeline", "+t.chat AS chat, count(*) AS messages", is_message, top),
            "users": table("timeline", "+t.user AS user, count(*) AS messages", is_message, top),
            "bots": table("capture", bots, tail=top),
        }
    return cast(Counts, totals | turns | rankings)


def _rows(cursor: sqlite3.Cursor) -> list[Any]:
    keys = [column[0] for column in cursor.description]
    return [dict(zip(keys, row, strict=True)) for row in cursor]

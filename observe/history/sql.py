"""Turns a filter into SQL. In every view `t` is the timeline row that an item belongs to."""

import sqlite3
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from hub.filters.language import All, AnyOf, Filter, Not, Term, regex_finds
from hub.filters.lists import Side
from observe.history.layout import search_query, tag


def _among_responses(words: str, column: str) -> str:
    in_earlier_lines = f"EXISTS (SELECT 1 FROM responses r WHERE r.turn = x.seq AND r.{column} = {{0}})"
    return f"(instr(x.{words}, ' ' || {{0}} || ' ') OR x.partial AND {in_earlier_lines})"


# As blobs, since a function is given a text only up to its first NUL.
_TEXTS = {
    "text": "CASE WHEN t.typed IS NULL THEN instr(t.text, {0}) ELSE has_word(CAST({0} AS BLOB), t.typed) END",
    "re": "has_match(CAST({0} AS BLOB), coalesce(t.typed, CAST(t.text AS BLOB)))",
    "shown": "instr(t.text, {0})",
    "shown:re": "has_match(CAST({0} AS BLOB), CAST(t.text AS BLOB))",
}
SHOWS_MORE_THAN_TYPED = "t.typed NOT NULL AND lower(CAST(t.typed AS TEXT)) != t.text"
_ON_TIMELINE = {
    "chat": "t.chat = {}",
    "user": "t.user = {}",
    "list": "t.chat IN {groups} OR t.user IN {users}",
    "account": "t.account = {}",
    "kind": "instr('.' || t.kind || '.', '.' || {} || '.')",
    **_TEXTS,
    "bot": "t.bot = {}",
    "link": "t.link = {}",
    "action": "t.action = {}",
    "status": "coalesce(t.status, CASE WHEN t.action IS NOT NULL THEN 'pending' END) = {}",
    "id": "t.message_id = {}",
    "seq": "t.seq = {}",
    "is": "CASE {} WHEN 'probe' THEN t.probe ELSE t.turn = t.seq END",
}
_ON_TURNS = _ON_TIMELINE | {
    "bot": _among_responses("bots", "bot"),
    "action": _among_responses("actions", "action"),
    "status": _among_responses("statuses", "status"),
    # An answer's number or id finds the turn that it is part of.
    "id": "t.seq IN (SELECT coalesce(turn, seq) FROM timeline WHERE message_id = {})",
    "seq": "t.seq IN (SELECT coalesce(turn, seq) FROM timeline WHERE seq = {})",
}
_ON_RAW = _ON_TIMELINE | {
    "chat": "x.chat = {}",
    "list": "x.chat IN {groups} OR t.user IN {users}",
    "account": "x.account = {}",
    "kind": "instr('.' || x.kind || '.', '.' || {} || '.')",
    "link": "x.link = {}",
    # Only in the frame that brought the text, not in its copies and replies.
    **{key: f"(x.head = x.seq AND {condition})" for key, condition in _TEXTS.items()},
    "id": "x.head IN (SELECT seq FROM timeline WHERE message_id = {})",
    "seq": "x.head IN (SELECT head FROM raw WHERE seq = {})",
    "is": "CASE {} WHEN 'probe' THEN x.probe OR t.probe ELSE t.turn = t.seq END",
}
_ON_MEDIA = _ON_RAW | {key: _ON_TIMELINE[key] for key in ("kind", *_TEXTS)}


@dataclass(frozen=True)
class SqlView:
    """The tables behind one kind of query, and the SQL for each key of the filter language."""

    ledger: str
    source: str
    conditions: dict[str, str]
    row: str
    """The alias of the table that has the item's place in its ledger."""
    clock: str
    """The alias of the table that has its number and time."""
    only: str = "1"
    searchable: bool = True


_RAW_SOURCE = "raw x LEFT JOIN timeline t ON t.seq = x.head"
VIEWS = {
    "timeline": SqlView("timeline", "timeline t", _ON_TIMELINE, "t", "t"),
    "capture": SqlView("timeline", "timeline t", _ON_TIMELINE, "t", "t", "t.action IS NOT NULL"),
    "turns": SqlView("turns", "timeline t CROSS JOIN turns x ON x.seq = t.seq", _ON_TURNS, "x", "t"),
    "raw": SqlView("raw", _RAW_SOURCE, _ON_RAW, "x", "x"),
    "media": SqlView("raw", _RAW_SOURCE, _ON_MEDIA, "x", "x", "x.media IS NOT NULL", searchable=False),
}


@dataclass
class Select:
    """Builds one query. User text reaches it only as bound values."""

    view: SqlView
    values: dict[str, Any] = field(default_factory=dict)
    _where: list[str] = field(default_factory=list)
    _search: str = ""

    @property
    def seq(self) -> str:
        # Ordering by the search table's own key lets SQLite stop after one page of hits.
        return "s.rowid" if self._search else f"{self.view.clock}.seq"

    def bind(self, value: Any) -> str:
        self.values[name := f"v{len(self.values)}"] = value
        return f":{name}"

    def where(self, condition: str) -> None:
        self._where.append(condition)

    def matching(self, tree: Filter) -> None:
        self.where(self._condition(tree))
        required = _required_terms(tree)
        is_pinned = any(term.key in ("id", "seq") for term in required)
        if self.view.searchable and not is_pinned and (search := _search(tree)):
            tags = [
                " OR ".join(tag(term.key, value) for value in term.values)
                for term in required
                if term.key in ("chat", "user")
            ]
            self._search = " AND ".join(f"({part})" for part in (search, *tags))

    def between(self, since: float | None, until: float | None, by_number_too: bool) -> None:
        """Limit the time. `by_number_too` also limits `seq`, which costs a scan but narrows every index."""
        table = "raw" if self.view.ledger == "raw" else "timeline"
        for moment, sign, end in ((since, ">=", "min"), (until, "<=", "max")):
            if moment is not None:
                at = self.bind(moment)
                self.where(f"+{self.view.clock}.time {sign} {at}")
                if by_number_too:
                    # Not the number of the nearest time: once the clock has jumped, the two orders differ.
                    self.where(f"{self.seq} {sign} (SELECT {end}(+seq) FROM {table} WHERE time {sign} {at})")

    def sql(self, columns: str, tail: str = "") -> str:
        source, where = self.view.source, [self.view.only, *self._where]
        if self._search:
            self.values["search"] = self._search
            source = f"search s CROSS JOIN {source}"
            where += ["search MATCH :search", f"{self.view.clock}.seq = s.rowid"]
        return f"SELECT {columns} FROM {source} WHERE {' AND '.join(where)} {tail}"

    def _condition(self, tree: Filter) -> str:
        if isinstance(tree, Term):
            template = self.view.conditions["shown:re" if tree.is_shown_regex else tree.key]
            if tree.key == "list":
                return self._in_lists(template, tree)
            if template.endswith(" = {}"):  # hundreds of ORs would pass SQLite's limit on depth
                return f"{template.removesuffix('= {}')}IN ({', '.join(map(self.bind, tree.values))})"
            return f"({' OR '.join(template.format(self.bind(value)) for value in tree.values)})"
        if isinstance(tree, Not):
            return f"NOT coalesce({self._condition(tree.part)}, 0)"
        joint = " AND " if isinstance(tree, All) else " OR "
        return f"({joint.join(map(self._condition, tree.parts)) or 1})"

    def _in_lists(self, template: str, term: Term) -> str:
        def rows(side: Side, value: str) -> str:
            arrays = [self.bind(one.as_json(side)) for one in term.lists] or ["'[]'"]
            return f"({' UNION ALL '.join(f'SELECT {value} FROM json_each({array})' for array in arrays)})"

        condition = template.format(groups=rows("groups", "'group:' || value"), users=rows("users", "value"))
        return f"({condition})"


def add_functions(db: sqlite3.Connection) -> None:
    """Give a connection the functions that conditions use."""
    db.create_function("has_word", 2, _has_word, deterministic=True)
    db.create_function("has_match", 2, _has_match, deterministic=True)


def _has_word(word: bytes, typed: bytes) -> bool:
    return word.decode() in typed.decode().casefold()


def _has_match(pattern: bytes, text: bytes | None) -> bool:
    if text is None:  # a raw line that belongs to nothing in the timeline
        return False
    return (_cached_finds if len(text) <= _SHORT_BYTES else _finds)(pattern, text)


def _finds(pattern: bytes, text: bytes) -> bool:
    return regex_finds(pattern.decode(), text.decode())


# Much of a chat is "[图片]" or has nothing typed.
_SHORT_BYTES = 32
_cached_finds = lru_cache(maxsize=256)(_finds)


def _search(tree: Filter) -> str:
    """Return a full-text query that every match satisfies, or "" if there is none."""
    if isinstance(tree, Term):
        is_word = tree.key in ("text", "shown") and not tree.is_shown_regex
        return search_query(tree.values[0]) if is_word else ""
    if isinstance(tree, Not):
        return ""
    parts = [_search(part) for part in tree.parts]
    if isinstance(tree, AnyOf):
        return f"({' OR '.join(parts)})" if all(parts) else ""
    return " AND ".join(filter(None, parts))


def _required_terms(tree: Filter) -> list[Term]:
    if isinstance(tree, All):
        return [term for part in tree.parts for term in _required_terms(part)]
    return [tree] if isinstance(tree, Term) else []

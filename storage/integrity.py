"""Looks for damage in a SQLite file, and saves what can be read of one. Every function blocks."""

import contextlib
import itertools
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from storage import database
from storage.atomic import DraftFile
from storage.database import LOCK_PATIENCE_S, DamagedFileError, FileError, is_damage, open_existing
from storage.translatable import msg

Row = tuple[Any, ...]

DAMAGED = ".damaged"
"""In the name of a file that `repair` has set aside."""


@dataclass(frozen=True)
class DatabaseFile:
    path: Path
    holds: str
    """What is lost with it, in words for the operator."""
    readers: Mapping[str, Callable[[Row], object]] = field(default_factory=dict)
    """By table, a function that raises ValueError or TypeError for a row with a damaged value."""
    format_of: Callable[[str], int] = lambda schema: 1
    """Gives the format number from the SQL of the tables, for a file whose own number is lost."""


@dataclass
class Repair:
    original: Path
    """Where the damaged file is now."""
    kept_rows: int = 0


def check(file: DatabaseFile) -> FileError | None:
    """Read the whole file, and return what is wrong with it. That is listed for health too."""
    if not file.path.is_file():
        return None
    try:
        with open_existing(file.path, LOCK_PATIENCE_S) as db:
            (report,) = db.execute("PRAGMA integrity_check(1)").fetchone()
            if report != "ok":
                raise DamagedFileError(file.path, report.splitlines()[-1])
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            if tables and not db.execute("PRAGMA user_version").fetchone()[0]:
                raise DamagedFileError(file.path, msg("its format number is lost"))
            for table in file.readers.keys() & tables:
                if not all(_is_readable(file, table, row) for row in db.execute(f"SELECT * FROM {table}")):
                    cause = msg("an entry of its table {table} cannot be read", table=table)
                    raise DamagedFileError(file.path, cause)
    except database.FILE_ERRORS as error:
        return database.note_problem(file.path, error)
    return None


def repair(file: DatabaseFile) -> Repair:
    """Replace the file by one with the rows that can be read, and keep the original beside it.

    Nobody else may have the file open. Raises OSError or sqlite3.Error, with no row lost.
    """
    path = file.path
    names = (path.with_name(f"{path.name}{DAMAGED}{number or ''}") for number in itertools.count())
    result = Repair(next(name for name in names if not name.exists()))
    with DraftFile(path.with_suffix(".draft")) as draft:
        shutil.copy2(path, result.original)
        with path.open("r+b") as header:  # or one wrong byte there would hide all the rest
            header.write(database.HEADER)
        with open_existing(path, LOCK_PATIENCE_S) as old, open_existing(draft.path) as new:
            try:
                result.kept_rows = _copy(file, old, new)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not is_damage(error) and "syntax error" not in str(error):
                    raise
        if not result.kept_rows:  # the hub sets up an empty file afresh
            draft.file.truncate(0)
        for companion in database.COMPANIONS:
            with contextlib.suppress(FileNotFoundError):
                Path(f"{path}{companion}").replace(f"{result.original}{companion}")
        draft.replace(path)
    return result


def _copy(file: DatabaseFile, old: sqlite3.Connection, new: sqlite3.Connection) -> int:
    old.text_factory = lambda text: text.decode(errors="replace")
    old.execute("PRAGMA writable_schema = ON")  # with it, SQLite reads a file that was cut short
    schema = old.execute(
        "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
    ).fetchall()
    for _, _, sql in schema:
        new.execute(sql)
    version = old.execute("PRAGMA user_version").fetchone()[0] or file.format_of(str(schema))
    new.execute(f"PRAGMA user_version = {version}")
    new.execute(f"PRAGMA journal_mode = {old.execute('PRAGMA journal_mode').fetchone()[0]}")
    kept = 0
    with new:
        for table in [name for kind, name, _ in schema if kind == "table"]:
            for row in _readable_rows(old, table):
                if _is_readable(file, table, row):
                    marks = ", ".join("?" * len(row))
                    kept += new.execute(f'INSERT OR IGNORE INTO "{table}" VALUES ({marks})', row).rowcount
    return kept


def _readable_rows(db: sqlite3.Connection, table: str) -> Iterator[Row]:
    """Yield the rows up to the first damaged page, and then those after it, one by one."""
    try:
        yield from db.execute(f'SELECT * FROM "{table}" NOT INDEXED')
        return
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    for rowid in _rowids(db, table):
        with contextlib.suppress(sqlite3.DatabaseError):
            yield from db.execute(f'SELECT * FROM "{table}" WHERE rowid = ?', (rowid,))


def _rowids(db: sqlite3.Connection, table: str) -> list[int]:
    """Return the rows' numbers as far as they are known: the table's indexes list them on other pages."""
    indexes = db.execute("SELECT name FROM pragma_index_list(?)", (table,)).fetchall()
    found: set[int] = set()
    for (index,) in indexes:
        with contextlib.suppress(sqlite3.DatabaseError):
            found.update(
                rowid for (rowid,) in db.execute(f'SELECT rowid FROM "{table}" INDEXED BY "{index}"')
            )
    return sorted(found)


def _is_readable(file: DatabaseFile, table: str, row: Row) -> bool:
    try:
        file.readers.get(table, len)(row)
    except (ValueError, TypeError):
        return False
    return True

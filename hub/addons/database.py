"""A third-party addon's SQLite file."""

import sqlite3
from collections.abc import Callable
from typing import Any, TypeVar

from storage.database import Database

T = TypeVar("T")

_FAULTS_OF_A_STATEMENT = (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH)


class _StatementError(Exception):
    """Carries its cause past the code that takes every `sqlite3.Error` for trouble with the file."""


class ThirdPartyDatabase(Database):
    """Raises a wrong statement's own error. In the hub's files that would prove damage, but not here."""

    def _transact(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        def marked(*values: Any) -> T:
            try:
                return work(*values)
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _FAULTS_OF_A_STATEMENT:
                    raise _StatementError(error) from None
                raise

        try:
            return super()._transact(marked, arguments)
        except _StatementError as carrier:
            raise carrier.args[0] from None

"""Forwards the old name of `observe.history.operations`."""

from observe.history.operations import HistoryOperations

__all__ = ["HistoryOperations"]

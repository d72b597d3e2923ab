"""Forwards the old name of `observe.operations.query_filter`."""

from observe.operations.query_filter import STATUSES, parse_query

__all__ = ["STATUSES", "parse_query"]

"""Forwards the old name of `observe.live`."""

from observe.live import LiveOperations

__all__ = ["LiveOperations"]

"""Moved to `hub.action`."""

from hub.action import Action, Origin

__all__ = ["Action", "Origin"]

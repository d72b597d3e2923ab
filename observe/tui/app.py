"""Forwards to onebot_hub.tui."""

from onebot_hub.tui.app import Inspector

__all__ = ["Inspector"]

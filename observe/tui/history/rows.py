"""Forwards to onebot_hub.tui."""

from onebot_hub.tui.history.rows import LAYOUTS

__all__ = ["LAYOUTS"]

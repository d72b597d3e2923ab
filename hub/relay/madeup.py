"""Moved to `hub.madeup`."""

from hub.madeup import FIRST_MADE_UP_ID, is_made_up

__all__ = ["FIRST_MADE_UP_ID", "is_made_up"]

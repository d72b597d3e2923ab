"""Forwards to onebot_hub.tui."""

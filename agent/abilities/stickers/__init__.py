"""Lets the agent collect and send stickers."""

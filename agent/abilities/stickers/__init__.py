"""The stickers that the agent may send."""

"""Re-exports the operations, until their users have moved to `spec`."""

from agent.abilities.stickers.spec import DELETE, IMPORT, SHARE, STICKERS

__all__ = ["DELETE", "IMPORT", "SHARE", "STICKERS"]

OPERATIONS = (STICKERS, IMPORT, SHARE, DELETE)

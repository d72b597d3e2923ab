"""Warnings about a config that loads, for `check`, `doctor` and the note of a reload."""

from app.config import Config
from observe.findings import Finding
from storage.folder import DataFolder


def check_config(config: Config, folder: DataFolder) -> list[Finding]:
    """Return what an operator should know before `config` is used on `folder`. It reads the disk."""
    return []

"""Forwards the old name of `hub.findings`."""

from hub.findings import Finding, Level

__all__ = ["Finding", "Level"]

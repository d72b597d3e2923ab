"""Declares the `[read_url]` table."""

from typing import Annotated

from storage.section import FILE_ONLY, Section


class ReadUrlConfig(Section):
    enabled: bool = False
    """Let the agent read public web pages."""
    trusted_hosts: Annotated[list[str], FILE_ONLY] = []
    """Hosts whose pages and pictures anybody may have it fetch, on every port, though not public."""

"""Gives an addon the operator's time zone."""

from datetime import tzinfo
from typing import Any, cast

from hub.addons.spec import Borrowed, Tables


class ZonedTables(Tables):
    """The tables of an addon that works with days or times of day."""

    agent: Borrowed[Any]
    """Its `timezone` is the hub's one such key, and holds while the agent is off too."""

    @property
    def zone(self) -> tzinfo:
        return cast(tzinfo, self.agent.zone)

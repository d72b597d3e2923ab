"""Snapshots of the relay's state, for code that must not hold the relay's own objects."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LinkInfo:
    name: str
    bot: str
    type: str
    state: str
    carries_events: bool


@dataclass(frozen=True, slots=True)
class AccountInfo:
    name: str
    """The upstream's name in the config."""
    self_id: str = ""
    """The QQ number. It is empty until the upstream has told it."""
    type: str = ""
    state: str = "gone"
    is_online: bool = False
    """The upstream takes actions, and QQ is not known to be logged out."""
    limitations: str = ""
    """What this kind of upstream cannot do, in English for a model."""
    links: tuple[LinkInfo, ...] = ()

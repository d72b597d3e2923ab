"""Snapshots of the relay's state, for code that must not hold the relay's own objects."""

from dataclasses import dataclass

from hub.filters.matching import EventFilter


@dataclass(frozen=True, slots=True)
class LinkInfo:
    name: str
    bot: str
    type: str
    state: str
    carries_events: bool
    filter: EventFilter | None

    def admits_chat(self, chat: str) -> bool:
        """Return whether its filter could let an event of this chat through."""
        return self.filter is None or self.filter.admits_chat(chat)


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

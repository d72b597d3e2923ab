"""Decides which memory items a chat may see. It does no I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from agent.abilities.memory.items import ACTIVE, Item
from agent.abilities.memory.spec import MemoryConfig
from agent.retrieval.sensitive import is_sensitive
from storage.translatable import msg


@dataclass(frozen=True)
class Viewer:
    """A chat that is looking, with all that the decision needs to know of it."""

    account: str
    chat: str
    rules: MemoryConfig
    now: float
    speaking: frozenset[str] = frozenset()
    """The people whom this run is for."""
    members: frozenset[str] = frozenset()
    is_whitelisted: Callable[[str], bool] = lambda chat: False
    is_neighbour: Callable[[str], bool] = lambda chat: False
    """Whether somebody who speaks here has lately spoken in that group too."""
    is_official: bool = False


class Visibility(NamedTuple):
    visible: bool
    why: str


def judge(item: Item, viewer: Viewer) -> Visibility:
    """Return whether a chat may see an item, and why."""
    rules = viewer.rules
    if item.account != viewer.account:
        return Visibility(False, msg("it belongs to another account"))
    if item.expires is not None and item.expires <= viewer.now:
        return Visibility(False, msg("it has expired"))
    if item.chat == viewer.chat:
        return Visibility(True, msg("it was learned in this chat"))
    if reason := why_it_stays(item, rules):
        return Visibility(False, reason)
    if not item.chat.startswith("group:"):
        return _from_private(item, viewer)
    if item.kind in ("identity", "style"):
        return Visibility(True, msg("who somebody is, and how they like to be answered, is known everywhere"))
    if rules.isolation in ("strict", "scoped"):
        return Visibility(False, msg("under {level}, what a group learns stays there", level=rules.isolation))
    if not item.everyone <= viewer.members:
        return Visibility(False, msg("it concerns somebody who is not known in this chat"))
    if item.kind in ACTIVE:
        return _active(item, viewer)
    if rules.isolation == "open":
        return Visibility(True, msg("under open, groups share what they learn"))
    if item.shareable:
        return Visibility(True, msg("it is marked shareable"))
    return Visibility(False, msg("it is not marked shareable"))


def why_it_stays(item: Item, rules: MemoryConfig) -> str:
    """Return why an item never leaves its chat, whoever looks, or "" if it may."""
    if item.kind == "group":
        return msg("a group's profile never leaves the group")
    words = "\n".join((item.text, item.subject if item.kind == "topic" else "", *item.tags))
    return msg("it is sensitive") if item.sensitive or is_sensitive(words, rules.sensitive_words) else ""


def _from_private(item: Item, viewer: Viewer) -> Visibility:
    if viewer.rules.isolation == "strict" or viewer.rules.private_facts == "never":
        return Visibility(False, msg("it was learned in private"))
    if item.kind in ACTIVE and viewer.rules.isolation == "scoped":
        return Visibility(False, msg("under scoped, running topics stay in their chat"))
    if item.chat.partition(":")[2] in viewer.speaking:
        return Visibility(True, msg("it was learned in private, from somebody who is speaking here"))
    return Visibility(False, msg("it was learned in private, from somebody who is not speaking here"))


def _active(item: Item, viewer: Viewer) -> Visibility:
    if viewer.is_official and not viewer.rules.share_active_on_official:
        return Visibility(False, msg("running topics are not shared on the official platform"))
    if not viewer.is_whitelisted(item.chat):
        return Visibility(False, msg("its group is not whitelisted"))
    if viewer.rules.isolation == "open":
        return Visibility(True, msg("under open, whitelisted chats share running topics"))
    if viewer.is_neighbour(item.chat):
        return Visibility(True, msg("the two chats have an active member in common"))
    return Visibility(False, msg("the two chats have no active member in common"))

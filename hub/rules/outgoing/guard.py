"""Tells whether a bot would take a text for a command."""

from collections import defaultdict
from typing import Protocol, runtime_checkable

from hub.onebot.message import looks_like_command
from hub.relay.account import Account
from hub.relay.rules import Share, Verdicts, decide_events
from hub.rules.commands.matching import CommandSet, Prefixes
from hub.rules.outgoing.review import Post
from hub.rules.outgoing.spec import OutgoingTables


@runtime_checkable
class LearnedCommands(Protocol):
    def bots_answering(self, text: str) -> set[str]:
        """Return the bots that are known to answer a message which opens so."""


class CommandSense:
    """Knows the commands of one config, and those that the hub has seen bots answer."""

    def __init__(self, config: OutgoingTables, learned: LearnedCommands) -> None:
        self._learned = learned
        self._hub_prefix = config.commands.prefix if config.commands.superusers else ""
        owned, required = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for link in config.downstream:
            owned[link.bot_name] += link.owns
            required[link.bot_name] += link.require_prefix
        for table in config.rules:
            for bot in table.bots or list(required):
                owned[bot] += table.owns
                required[bot] += table.require_prefix
        self._openings = {bot: (CommandSet(owned[bot]), Prefixes(required[bot])) for bot in owned}

    def is_command(self, account: Account, post: Post, text: str) -> bool:
        """Return whether the text has a usual prefix, or opens with something that another bot answers.

        A usual prefix counts whoever answers it, since the sender itself may obey the account's messages.
        """
        if looks_like_command(text) or (self._hub_prefix and text.startswith(self._hub_prefix)):
            return True
        others = [link for link in account.links.values() if link.carries_events and link.bot != post.bot]
        bots = {link.bot for link in others}
        if not bots.isdisjoint(self._learned.bots_answering(text)):
            return True
        if any(one.find(text) for bot in bots for one in self._openings.get(bot, ())):
            return True
        # The rules themselves know every alias, a group's own too.
        event = post.as_event(text)
        known = Verdicts({0: event})
        for link in others:
            decide_events(account.relay.rules.watching(link), link, share := Share({0: event}), known)
            if share.changed:
                return True
        return False

"""All accounts of one hub, and what they share."""

from collections.abc import Iterable, Iterator

from hub.config import RelayConfig
from hub.filters.lists import Lists
from hub.operations import OperationError
from hub.relay.account import Account
from hub.relay.holds import Holds
from hub.relay.link import Link
from hub.relay.presets import PRESETS, PresetTraits
from hub.relay.rules import Rules
from hub.stream import Stream
from storage.state import StateStore
from storage.translatable import msg


class Relay:
    """Holds the accounts, and the config, stream, state, rules, holds and lists that they share."""

    def __init__(self, config: RelayConfig, stream: Stream, state: StateStore) -> None:
        self.config, self.stream, self.state = config, stream, state
        self.accounts: dict[str, Account] = {}
        self.rules, self.holds, self.lists = Rules(), Holds(), Lists()

    @property
    def preset(self) -> PresetTraits:
        return PRESETS[self.config.preset]

    def links(self) -> Iterator[Link]:
        for account in self.accounts.values():
            yield from account.links.values()

    def link(self, name: str) -> Link:
        return {link.name: link for link in self.links()}[name]

    def account_named(self, name: str | None) -> Account:
        """Return the account for an operation's `upstream`, which may be left out if there is only one."""
        if name is None and len(self.accounts) == 1:
            return next(iter(self.accounts.values()))
        if name is None or name not in self.accounts:
            names = ", ".join(self.accounts)
            raise OperationError(msg("upstream: give one of {names}", names=names), field="upstream")
        return self.accounts[name]


def no_such_bot(name: str | None, bots: Iterable[str]) -> OperationError:
    """Return the error for an operation's `bot` that is none of `bots`."""
    names = ", ".join(sorted(set(bots))) or msg("none")
    text = msg("no bot {name!r}. There are: {bots}", name=name, bots=names)
    return OperationError(text, "not_found", "bot")


def no_such_link(name: str, links: Iterable[str]) -> OperationError:
    """Return the error for an operation's `link` that is none of `links`."""
    text = msg("no link {name!r}. There are: {links}", name=name, links=", ".join(links) or msg("none"))
    return OperationError(text, "not_found", "link")

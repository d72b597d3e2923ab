"""Finds links that lead to one and the same bot."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from hub.config import LinkConfig
from hub.filters.language import lists_named
from hub.filters.lists import Lists
from hub.filters.matching import parse_link_filter
from hub.findings import Finding
from hub.net.address import Address
from observe.collisions import filter_line
from observe.overlap import both_admit, either
from storage.translatable import msg

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_PATHS_OF_ONE_BOT = (
    {"/onebot/v11", "/onebot/v11/ws", "/onebot/v11/http"},  # NoneBot
    {"", "/ws"},  # aiocqhttp
)


def find_duplicates(
    links: Sequence[LinkConfig], accounts: Mapping[str, str], broadcast: bool, lists: Lists | None = None
) -> Iterator[Finding]:
    """Yield an error for each link that brings a bot its events again, or uses another link's id there.

    Its subject is the link that the cure removes or changes.
    `accounts` has each upstream's account by its name, the first upstream first; empty where not known.
    """
    default = next(iter(accounts))

    def announced_id(link: LinkConfig) -> str:
        return link.self_id or accounts[link.upstream or default] or link.upstream or default

    found: set[str] = set()
    for pair in combinations([link for link in links if link.type != "http-api"], 2):
        # Of the two, the one that gets less is the one to change.
        kept, extra = sorted(pair, key=lambda link: (link.probe_only, bool(link.filter.strip())))
        is_same_address = not (kept.listens or extra.listens) and is_one_bot(kept.address, extra.address)
        is_same_bot = kept.bot_name == extra.bot_name and not (
            kept.pool and extra.pool
        )  # replicas share events
        if found & {kept.name, extra.name} or not (is_same_address or is_same_bot):
            continue
        both_dial = is_same_address and kept.type == extra.type == "ws-dial"
        ids_clash = both_dial and announced_id(kept) == announced_id(extra)
        is_same_account = (kept.upstream or default) == (extra.upstream or default)
        is_repeat = is_same_account and not extra.probe_only and _overlap(kept.filter, extra.filter, lists)
        clash = msg("duplicate id: {link} connects to the same bot as the same account", link=kept.name)
        if is_repeat and (broadcast or ids_clash):
            twice = msg(
                "{link} leads to the same bot, which gets events twice and answers them twice", link=kept.name
            )
            cure = msg("Remove the link {link}", link=extra.name)
            if (joined := either([kept.filter, extra.filter])) != kept.filter.strip():
                cure = msg(
                    "Remove the link {link}, and give {kept} {setting}",
                    link=extra.name,
                    kept=kept.name,
                    setting=filter_line(joined),
                )
            finding = Finding("error", extra.name, clash if ids_clash else twice, cure, code="duplicate_link")
        elif ids_clash:
            cure = msg('Give {link} a self_id of its own, and delivery = "replay"', link=extra.name)
            finding = Finding("error", extra.name, clash, cure, code="duplicate_id")
        else:
            continue
        found.add(extra.name)
        yield finding


def is_one_bot(one: Address, other: Address) -> bool:
    """Return whether both addresses lead to one bot. Behind a proxy, another path may be another bot."""
    hosts, paths = {one.host, other.host}, {one.path, other.path}
    is_same_host = len(hosts) == 1 or hosts <= set(_THIS_MACHINE)
    is_same_path = len(paths) == 1 or any(paths <= known for known in _PATHS_OF_ONE_BOT)
    return is_same_host and is_same_path and one.port == other.port


def _overlap(first: str, second: str, lists: Lists | None) -> bool:
    first, second = first.strip(), second.strip()
    if not (first and second) or first == second:
        return True
    # A hub that is stopped does not read its lists, and so cannot tell.
    is_known = lists or not any(lists_named(parse_link_filter(source)) for source in (first, second))
    return bool(is_known) and both_admit(first, second, lists=lists)

"""Plans a config from BotShepherd's folder."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from hub.commands.config import CommandsConfig
from hub.governing.dates import LAST_YEAR
from hub.net.address import Address, is_loopback
from onebot_hub.importing import botshepherd_words as words
from onebot_hub.importing.botshepherd_files import GLOBAL_FILE, Aliases, Files, Global, Group, read_files
from onebot_hub.importing.filters import MESSAGES, all_of, any_of, escaped, finding
from onebot_hub.importing.openings import is_opening, opening_keys
from onebot_hub.importing.plan import Plan, Table
from onebot_hub.importing.reading import Keys
from onebot_hub.init.wiring import UPSTREAM_PORT
from storage.translatable import msg

AUTHOR = "644572093"
"""The superuser of a BotShepherd that nobody has configured."""

_ADMIN_COMMANDS = ["help", "bot", "command", "alias", "ignore", "block", "counts", "rank"]
_HOUSEKEEPING = ("web_", "backup", "logging", "proxy", "auto_save_interval", "command_ignore_at_other")
"""What the keys of its console, its logs and the like start with."""
_EVERY_ADDRESS = ("0.0.0.0", "::")
_LONGEST_RETENTION = 3650


def plan_botshepherd(folder: Path, token: str = "") -> Plan:
    """Return the plan for the folder. `token` is the one that NapCat sends, which the bots got too."""
    files = read_files(folder)
    plan = Plan("BotShepherd", files.folder)
    _add_connections(files, token, plan)
    _add_commands(files.settings, plan)
    _add_access(files, plan)
    _add_expiry(files.groups, plan)
    _add_aliases(files, plan)
    _add_filter_words(files, plan)
    _add_outgoing(files.settings, plan)
    _add_retention(files.settings, plan)
    _list_the_rest(files, plan)
    return plan


def _add_connections(files: Files, token: str, plan: Plan) -> None:
    listening: list[Address] = []
    bots: dict[Address, str] = {}
    for stem, connection in files.connections.items():
        key, name, is_on = f"connections/{stem}.json", plan.new_name(stem), connection.enabled
        address = Address.parse(connection.client_endpoint)
        if not is_on:
            plan.change(key, msg("it is disabled, so its tables are comments at the end of the file"))
        elif address.scheme != "ws":
            is_on = False
            plan.change(key, msg("BotShepherd cannot listen on wss:// either, so its tables are comments"))
        elif any(_is_same_port(address, other) for other in listening):
            is_on = False
            plan.change(key, msg("another connection has its port, so its tables are comments"))
        else:
            listening.append(address)
        plan.add_listener(name, address, token, is_on)
        for url in dict.fromkeys(connection.target_endpoints):
            target = Address.parse(url)
            if target not in bots:
                host = "bot" if is_loopback(target.host) else target.host[:20]
                bots[target] = plan.new_name(f"{host}-{target.port}")
            link: Table = {"name": bots[target]}
            if len(files.connections) > 1:
                link = {"name": plan.new_name(f"{name[:12]}-{bots[target]}"), "bot": bots[target]}
            link |= {"upstream": name, "type": "ws-dial", "url": url}
            link["token"] = "" if target.query_token else token
            origin = f"{key}: target_endpoints[{connection.target_endpoints.index(url) + 1}]"
            plan.add("downstream", link, is_on, origin)
    if not listening:
        address = Address("ws", "127.0.0.1", UPSTREAM_PORT, "/onebot/v11/ws")
        plan.add_listener(plan.new_name("qq"), address, token)
        plan.to_do.append(msg("No connection is enabled, so the hub has no bots yet."))
    elif not token and not all(target.query_token for target in bots):
        step = msg(
            "BotShepherd passed NapCat's token on to the bots, and its files do not have it. If NapCat "
            "has one, import again with --token and --force."
        )
        plan.to_do.append(step)


def _is_same_port(one: Address, other: Address) -> bool:
    is_everywhere = one.host in _EVERY_ADDRESS or other.host in _EVERY_ADDRESS
    return one.endpoint == other.endpoint or (is_everywhere and one.port == other.port)


def _superusers(settings: Global) -> list[str]:
    return [number for number in settings.superusers if number != AUTHOR]


def _add_commands(settings: Global, plan: Plan) -> None:
    if AUTHOR in settings.superusers:
        reason = msg(
            "{number} is BotShepherd's author. Your own number belongs in commands.superusers", number=AUTHOR
        )
        plan.lose("superusers", reason)
    prefix = settings.command_prefix
    plan.tables["commands"] = {"superusers": list(map(int, _superusers(settings))), "prefix": prefix}
    if prefix.startswith(CommandsConfig().bypass_prefix):
        plan.tables["commands"]["bypass_prefix"] = ""
    plan.tables["governing"] = {"enabled": True, "admins_may": _ADMIN_COMMANDS}
    plan.tables["counts"] = {"commands": True}
    difference = msg(
        "the hub has its own commands, which {prefix}help lists. A group's admins cannot edit what is "
        "imported for their group",
        prefix=prefix,
    )
    plan.change("command_prefix", difference)
    plan.change("command_prefix", msg("the bots also get a command that the hub answers"))
    if settings.sendcount_notifications:
        plan.tables["counts"]["daily_posts"] = 5000
        difference = msg("no count is added to posts. `doctor` and [alerts] warn as an account nears 5000")
        plan.change("sendcount_notifications", difference)


def _add_access(files: Files, plan: Plan) -> None:
    settings, blacklist = files.settings, files.settings.blacklist
    groups_off = [number for number, group in files.groups.items() if not group.enabled]
    accounts_off = ",".join(number for number, account in files.accounts.items() if not account.enabled)
    silenced = any_of(
        [
            plan.add_list("banned-groups", "groups", blacklist.groups) if blacklist.groups else "",
            plan.add_list("disabled-groups", "groups", groups_off) if groups_off else "",
            accounts_off and f"account:{accounts_off}",
        ]
    )
    terms = [silenced and all_of([MESSAGES, silenced])]
    if blacklist.users:
        terms.append(f"{plan.add_list('banned-users', 'users', blacklist.users)} -kind:request")
    for number, group in files.groups.items():  # `[[rules]]` meet only messages
        if senders := words.notice_filter([*group.filters.superuser_filters, *group.filters.admin_filters]):
            terms.append(all_of([f"group:{number}", "kind:notice", senders]))
    private = "none" if not settings.allow_private else "friends" if settings.private_friend_only else "all"
    plan.tables["access"] = {"blacklist": any_of(terms), "private": private}
    if groups_off:
        difference = msg(
            "only you can switch a disabled group on, with `onebot-hub govern list remove disabled-groups "
            "--groups NUMBER`"
        )
        plan.change("group/*.json: enabled", difference)


def _add_expiry(groups: dict[str, Group], plan: Plan) -> None:
    ends = {}
    for number, group in groups.items():
        if (written := group.expire_time.strip()) in ("-1", ""):
            continue
        try:
            end = datetime.fromisoformat(written)
        except ValueError:
            end = datetime.min
        if end.tzinfo is None:
            reason = msg(
                "{text!r} is no time with a zone, so the group never expired, and still does not",
                text=written[:40],
            )
            plan.lose(f"group/{number}.json: expire_time", reason)
        elif end.year <= LAST_YEAR:
            ends[number] = max(end, datetime(2000, 1, 2, tzinfo=UTC)).isoformat(timespec="seconds")
    if ends:
        plan.tables["expiry"] = {"groups": ends}
        plan.change("expire_time", msg("an expired group's notices and requests are withheld too"))


def _add_aliases(files: Files, plan: Plan) -> None:
    shared = _alias_keys(files.settings.global_aliases, "global_aliases", plan)
    accounts = {
        number: _alias_keys(account.aliases, f"account/{number}.json: aliases", plan)
        for number, account in files.accounts.items()
    }
    groups = {
        number: _alias_keys(group.aliases, f"group/{number}.json: aliases", plan)
        for number, group in files.groups.items()
    }
    # Of two tables with one alias the hub passes over the wider, and BotShepherd applies both. Tables that
    # are narrowed by `where` count as equally wide.
    of_accounts = {alias for keys in accounts.values() for alias in keys["aliases"]}
    wider = of_accounts.union(shared["aliases"])
    repeating = {number for number, keys in groups.items() if not wider.isdisjoint(keys["aliases"])}
    is_repeated = bool(repeating) or not of_accounts.isdisjoint(shared["aliases"])
    scopes: list[tuple[Table, Table]] = [({}, shared)]
    for number, keys in accounts.items():
        scopes.append(({"where": f"account:{number}"} if is_repeated else {"accounts": [int(number)]}, keys))
    for number, keys in groups.items():
        chat = f"group:{number}"
        scopes.append(({"where": chat} if number in repeating else {"chats": [chat]}, keys))
    for scope, keys in scopes:
        if any(keys.values()):
            plan.add("rules", {"name": "aliases", **scope, "skip_non_text": True, **keys})
    if any(keys["aliases"] for _, keys in scopes):
        plan.change("aliases", msg("they also work after a space, as in `@bot alias`, and in CQ strings"))
    if any(keys["ignore_prefix"] for _, keys in scopes):
        difference = msg(
            "a message that opens with a real name that is not in its own list is withheld, not scrambled"
        )
        plan.change("aliases", difference)


def _alias_keys(aliases: Aliases, key: str, plan: Plan) -> Table:
    def entries() -> Iterator[tuple[str, str | None]]:
        for real, names in aliases.items():
            if real not in names:
                yield real, None
            yield from ((name, real) for name in names)

    return opening_keys(entries(), key, plan)


def _add_filter_words(files: Files, plan: Plan) -> None:
    superusers = ",".join(_superusers(files.settings))
    no_command = "-" + finding([f"^{escaped(files.settings.command_prefix)}"])

    def add(name: str, key: str, listed: list[str], scope: Table) -> None:
        _check_words(listed, key, plan, is_of_group=bool(scope))
        if hit := words.text_filter(listed, reads_numbers=bool(scope)):
            plan.add("rules", {"name": name, **scope, "ignore_cq": all_of([hit, no_command])})

    add("receive_filters", "receive_filters", files.settings.global_filters.receive_filters, {})
    for number, group in files.groups.items():
        key, scope = f"group/{number}.json", {"chats": [f"group:{number}"]}
        add("superuser_filters", key, group.filters.superuser_filters, scope)
        others = {"where": superusers and f"-user:{superusers}"}
        add("admin_filters", key, group.filters.admin_filters, scope | others)


def _check_words(listed: list[str], key: str, plan: Plan, is_of_group: bool = False) -> None:
    for word in listed:
        if words.fits_everything(word):
            step = msg(
                "{key}: the word {word!r} fits every message, as it did. Remove it if that is a mistake.",
                key=key,
                word=word,
            )
            plan.to_do.append(step)
        elif is_of_group and words.has_short_number(word):
            plan.change(key, msg("{word!r} no longer fits a part of someone's QQ number", word=word))


def _add_outgoing(settings: Global, plan: Plan) -> None:
    blocked, prefixes = settings.global_filters.send_filters, []
    _check_words(blocked, "send_filters", plan)
    for prefix in dict.fromkeys(settings.global_filters.prefix_protections):
        if is_opening(prefix):
            prefixes.append(prefix)
        else:
            plan.lose("prefix_protections", msg("{text!r} cannot open a message", text=prefix[:40]))
    if prefixes:
        difference = msg("they hold in any case or width, and after spaces")
        plan.change("prefix_protections", difference)
    if is_opening(settings.trigger_prefix):  # another account in the group may still obey it
        prefixes.append(settings.trigger_prefix)
    if blocked:
        difference = msg("a blocked post fails with retcode 1403, and forwarded messages are read too")
        plan.change("send_filters", difference)
    guard = {"guard_prefixes": prefixes, "guard_mark": "[禁止诱导触发]"} if prefixes else {}
    if blocked or guard:
        plan.add("outgoing", {"block_if": words.text_filter(blocked), **guard})


def _add_retention(settings: Global, plan: Plan) -> None:
    if (days := settings.database.auto_expire_days) is None:
        return
    if 0 < days <= _LONGEST_RETENTION:
        plan.tables["retention"] = {"days": min(days, 7), "history_days": days}
    else:
        plan.tables["retention"] = {"history_days": 0}
    difference = msg("it is now [retention], and the hub also records the messages that it withholds")
    plan.change("database.auto_expire_days", difference)


def _list_the_rest(files: Files, plan: Plan) -> None:
    settings = files.settings
    if settings.trigger_prefix:
        plan.lose("trigger_prefix", msg("the hub never speaks as a member. Try `onebot-hub probe`"))
    if settings.message_normalization.enabled and settings.message_normalization.normalize_napcat_sent:
        reason = msg("the account's own messages reach the bots as message_sent, not as message")
        plan.lose("message_normalization", reason)
    housekeeping = [key for key in settings.unknown_keys() if key.startswith(_HOUSEKEEPING)]
    if housekeeping:
        plan.lose(", ".join(housekeeping), msg("the hub has its own"))
    plan.lose("data/botshepherd.db, app/plugins", msg("stored messages, counts and plugins stay behind"))
    plan.lose("name, description", msg("your notes on connections, accounts and groups stay behind"))
    folders: dict[str, Mapping[str, Keys]] = {
        "connections": files.connections,
        "account": files.accounts,
        "group": files.groups,
    }
    unknown = [f"{GLOBAL_FILE}: {key}" for key in settings.unknown_keys() if key not in housekeeping]
    for folder, tables in folders.items():
        unknown += (f"{folder}/*.json: {key}" for table in tables.values() for key in table.unknown_keys())
    for key in unknown:
        plan.lose(key, msg("the importer does not know this key"))
    for name, cause in files.skipped.items():
        plan.lose(name, cause)

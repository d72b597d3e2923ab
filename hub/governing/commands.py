"""The chat commands for a chat's own rules, lists and expiry, and which of a group's admins may use them."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import get_args

from hub.addons.in_relay import RelayAddon, RelayContext
from hub.commands.command import Command, Invocation
from hub.commands.registry import Commands
from hub.filters.matching import EventFilter
from hub.governing import operations
from hub.governing.config import GoverningTables
from hub.governing.expiry import Expiry
from hub.governing.operations import OFF_WORDS, ON_WORDS, RANKS, Authored, Changed, RuleKind
from hub.governing.switches import Switches
from hub.onebot.ids import as_id
from hub.onebot.message import value_text
from hub.onebot.opening import folded
from hub.records import EventRecord
from hub.rules.access.addon import Access
from storage.translatable import msg

MAX_LINES = 10
SOON_DAYS = 14

_ADD, _DEL = ("add", "添加", "加"), ("del", "remove", "删除", "移除", "删")
_GROUP, _USER = ("group", "groups", "群"), ("user", "users", "用户")
_WITH_ANY_RULE = ("rules", "changes", "undo")
"""Admins have these if they may set any rule."""


class GoverningCommands(RelayAddon[GoverningTables]):
    def __init__(self, ctx: RelayContext, config: GoverningTables) -> None:
        super().__init__(ctx, config)
        self._access, self._expiry, self._switches = (
            ctx.needed(Access),
            ctx.needed(Expiry),
            ctx.needed(Switches),
        )
        self._admins_in = EventFilter("")

    async def configure(self, config: GoverningTables) -> None:
        self._admins_in = EventFilter(config.governing.admins_in, self.ctx.relay.lists)

    async def start(self) -> None:
        commands = self.ctx.part(Commands)
        commands.lets_admin = self._lets_admin
        self.ctx.on_stop(lambda: setattr(commands, "lets_admin", None))

    def commands(self) -> Iterable[Command]:
        one, shared = (
            partial(Command, shows_errors=True),
            partial(Command, shows_errors=True, is_for_all_accounts=True),
        )
        return (
            one(
                "command",
                ("命令", "指令"),
                "on|off <command> [bot]",
                msg("switch a command on or off in this chat"),
                self._command,
            ),
            one(
                "alias",
                ("别名",),
                "[del] <alias> <command> [bot]",
                msg("add or delete an alias in this chat"),
                self._alias,
            ),
            one(
                "ignore",
                ("忽略",),
                "[del] <member> [bot]",
                msg("keep a member of this chat from the bots"),
                partial(self._keep_out, "ignore"),
            ),
            one(
                "block",
                ("屏蔽", "过滤"),
                "[del] <word> [bot]",
                msg("keep messages with a word from the bots"),
                partial(self._keep_out, "block"),
            ),
            one("rules", ("规则",), "", msg("this chat's own rules, and who set them"), self._rules),
            one("changes", ("变更",), "", msg("the last changes"), self._changes),
            shared("undo", ("撤销",), "[number]", msg("undo a change, by default your last"), self._undo),
            shared(
                "list",
                ("名单",),
                "[name] [add|del] [group] [numbers]",
                msg("show or change a shared list"),
                self._list,
            ),
            shared(
                "expiry",
                ("到期",),
                "[days]",
                msg("when this group expires; in private, which do soon"),
                self._show_expiry,
            ),
            shared("renew", ("续期",), "<days|date|never> [group]", msg("renew a group"), self._renew),
        )

    def _lets_admin(self, record: EventRecord, command: str) -> bool:
        """Tell whether the owner or admin who wrote this message may use a command."""
        config, event = self.config.governing, record.event
        kinds = get_args(RuleKind) if command in _WITH_ANY_RULE else (command,)
        if not any(map(config.lets_admins, kinds)) or not self._admins_in.admits(event):
            return False
        # Whom the operator keeps from the bots, the hub does not answer either.
        rules = self._switches.rules_of(record.account, event.chat)
        if self._access.doors.verdict(event) or (rules and rules.is_ignored_by_operator(event.user)):
            return False
        return command == "expiry" or not self._expiry.ends.has_expired(event.chat)

    # A chat's own rules

    async def _command(self, call: Invocation) -> str:
        verb, words = _verb(_words(call), ON_WORDS, OFF_WORDS)
        if not verb or len(words) not in (1, 2):
            return call.usage()
        return await self._set_rule(call, "command", verb == OFF_WORDS, *words)

    async def _alias(self, call: Invocation) -> str:
        verb, words = _verb(_words(call), _ADD, _DEL)
        if verb == _DEL and len(words) in (1, 2):
            return await self._set_rule(call, "alias", False, *words)
        if verb == _DEL or len(words) not in (2, 3):
            return call.usage()
        return await self._set_rule(call, "alias", True, words[0], *words[2:], to=words[1])

    async def _keep_out(self, kind: RuleKind, call: Invocation) -> str:
        verb, words = _verb(_words(call), _ADD, _DEL)
        if len(words) not in (1, 2) or (kind == "ignore" and not words[0].isdecimal()):
            return call.usage()
        return await self._set_rule(call, kind, verb != _DEL, *words)

    async def _set_rule(
        self, call: Invocation, kind: RuleKind, is_added: bool, subject: str, bot: str = "", **more: str
    ) -> str:
        operation = operations.CHAT_RULE_ADD if is_added else operations.CHAT_RULE_REMOVE
        place = {"upstream": call.account.name, "kind": kind, "subject": subject, "bot": bot}
        result = await self.ctx.call(operation, call.caller, **place, **more)
        return (
            _outcome(call, result) if is_added or result["change"] else call.tr("This chat has no such rule.")
        )

    async def _rules(self, call: Invocation) -> str:
        found = await self.ctx.call(operations.CHAT_RULES, call.caller, upstream=call.account.name)
        lines = [
            f"{call.translate(rule['text'])} ({self._author(call, rule)})"
            for rule in reversed(found["items"])
        ]
        return "\n".join([call.tr("This chat's own rules: {count}", count=len(lines)), *lines])

    async def _changes(self, call: Invocation) -> str:
        found = await self.ctx.call(operations.CHANGES, call.caller, limit=MAX_LINES)
        lines = [
            f"[{one['id']}] {call.translate(one['text'])} ({self._author(call, one)})"
            + (call.tr(", undone") if one["undone_by"] else "")
            for one in found["items"]
        ]
        return "\n".join(lines) or call.tr("Nothing was changed.")

    async def _undo(self, call: Invocation) -> str:
        number = folded("".join(_words(call))).strip("#[]【】")
        if not re.fullmatch("[0-9]{0,12}", number):
            return call.usage()
        return _outcome(call, await self.ctx.call(operations.UNDO, call.caller, id=number or None))

    def _author(self, call: Invocation, one: Authored) -> str:
        when = (
            datetime.fromtimestamp(one["time"], self.config.zone).strftime("%Y-%m-%d %H:%M")
            if one["time"]
            else ""
        )
        # A group is not told a superuser's number.
        is_named = one["rank"] != "superuser" or call.is_private
        return " ".join(
            filter(None, (call.translate(RANKS[one["rank"]]), one["by"] if is_named else "", when))
        )

    # Lists

    async def _list(self, call: Invocation) -> str:
        if not (words := _words(call)):
            lists = (await self.ctx.call(operations.LISTS, call.caller))["items"]
            lines = [call.tr("{name}: {groups} groups, {users} users", **one) for one in lists]
            return "\n".join(lines) or call.tr("The config declares no list.")
        name, (verb, rest) = words[0], _verb(words[1:], _ADD, _DEL)
        if not verb:
            return await self._entries(call, name, *rest) if len(rest) < 2 else call.usage()
        side, numbers = _verb(rest, _GROUP, _USER)
        if side == _GROUP and not numbers and not call.is_private:
            numbers = [call.event.chat.removeprefix("group:")]
        if not numbers:
            return call.usage()
        operation = operations.LIST_ADD if verb == _ADD else operations.LIST_REMOVE
        entries = {"groups" if side == _GROUP else "users": numbers}
        return _outcome(call, await self.ctx.call(operation, call.caller, name=name, **entries))

    async def _entries(self, call: Invocation, name: str, number: str = "") -> str:
        if not call.is_private:
            return call.tr("Ask for a list's entries in private.")
        found = await self.ctx.call(
            operations.LIST_SHOW, call.caller, name=name, number=number[:20], limit=5 * MAX_LINES
        )
        lines = [call.tr("Entries: {count}", count=found["total"])]
        for kind, template in (("group", msg("group {numbers}")), ("user", msg("user {numbers}"))):
            if numbers := [one["number"] for one in found["items"] if one["kind"] == kind]:
                lines.append(call.translate(template.filled(numbers=", ".join(numbers))))
        return "\n".join(lines)

    # Expiry

    async def _show_expiry(self, call: Invocation) -> str:
        if not call.is_private:
            group = call.event.chat.removeprefix("group:")
            for one in (await self.ctx.call(operations.EXPIRY, call.caller, group=group))["items"]:
                if self._expiry.ends.has_expired(call.event.chat):
                    return call.tr("This group has expired. It lasted until {until}.", until=one["until"])
                return call.tr("This group lasts until {until}.", until=one["until"])
            return call.tr("This group does not expire.")
        days = _days("".join(_words(call)) or str(SOON_DAYS))
        if days is None:
            return call.usage()
        soon = (await self.ctx.call(operations.EXPIRY, call.caller, within_days=days))["items"]
        heading = call.tr("Groups that expire within {days} days: {count}", days=days, count=len(soon))
        return "\n".join([heading, *(f"{one['group']}: {one['until']}" for one in soon)])

    async def _renew(self, call: Invocation) -> str:
        words = _words(call)
        if len(words) == 1 and not call.is_private:
            words.append(call.event.chat.removeprefix("group:"))
        if len(words) != 2:
            return call.usage()
        term, group = words
        if (days := _days(term)) is not None:
            return _outcome(
                call, await self.ctx.call(operations.EXPIRY_RENEW, call.caller, group=group, days=days)
            )
        if term.isdecimal():  # the group's number came first
            return call.usage()
        return _outcome(
            call, await self.ctx.call(operations.EXPIRY_SET, call.caller, group=group, until=term)
        )


def _words(call: Invocation) -> list[str]:
    """Return the words after a command. A mention counts as the number of its member."""
    words = []
    for item in call.arguments:
        if item["type"] == "text":
            words += value_text(item["data"].get("text")).split()
        elif item["type"] == "at":
            words.append(as_id(item["data"].get("qq")) or "?")
    return words


def _verb(words: list[str], *choices: tuple[str, ...]) -> tuple[tuple[str, ...], list[str]]:
    """Return the choice that has the first word, and the words after it; or else no choice and all words."""
    first = folded(words[0]) if words else ""
    return next(((choice, words[1:]) for choice in choices if first in choice), ((), words))


def _days(word: str) -> int | None:
    found = re.fullmatch("([0-9]{1,4})[d天]?", folded(word))
    return int(found[1]) if found else None


def _outcome(call: Invocation, result: Changed) -> str:
    if (change := result["change"]) is None:
        return call.tr("That is so already.")
    return f"[{change['id']}] {call.translate(change['text'])}"

"""Keeps each chat's own rules, such as `/bot off`, and holds the bots to them."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, cast, get_args

from typing_extensions import TypedDict

from hub.action import Action
from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.in_relay import RelayContext
from hub.config import qq_number
from hub.governing.changes import Change, Changes, Kind, authored, is_by_admin
from hub.governing.chat_rules import ChatRules, in_words, key_of
from hub.governing.config import SwitchTables
from hub.governing.operations import (
    ALL_BOTS,
    BOT_SWITCH,
    BOTS_OFF,
    CHAT_RULE_ADD,
    CHAT_RULE_REMOVE,
    CHAT_RULES,
    BotsOff,
    BotSwitch,
    Changed,
    ChatRule,
    ChatRuleItem,
    ChatRuleList,
    NewRule,
    Place,
    RuleKind,
    RuleName,
)
from hub.onebot.classes import POSTS
from hub.onebot.events import Event
from hub.operations import Caller, OperationError, Rank
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.relay import no_such_bot
from hub.relay.rules import Hooks, Refuse, Rewrite, Withhold
from hub.rules.commands.spec import SPEC as COMMAND_RULES
from hub.rules.rule import Rule
from storage.translatable import join, msg, text_of

if TYPE_CHECKING:
    from hub.rules.commands.addon import CommandRules

MAX_RULES = 100_000
MAX_BY_ADMINS = 100
"""In one group."""
MAX_CHARS = 50
"""Of a command, an alias or a word. The hub repeats them in the chat."""
_FIRST_ORDER = -130
"""Before `[access]` too, whose filters can read text."""


class Edit(TypedDict):
    before: ChatRule | None
    after: ChatRule | None


class Switches(Rule[SwitchTables]):
    """It decides twice: before the operator's filters and command rules, and after them."""

    def __init__(self, ctx: RelayContext, config: SwitchTables) -> None:
        super().__init__(ctx, config)
        # It never gets so full that it would drop a rule by itself.
        self._kept, self._changes = ctx.state.map("chat-rules", 10 * MAX_RULES), ctx.needed(Changes)
        self._changes.kinds |= dict.fromkeys(get_args(RuleKind), Kind(_describe, self._revert))
        self._chats: dict[tuple[str, str], ChatRules] = {}
        self._chats_of_any: set[str] = set()
        """The chats that have had a rule in any account since the start."""
        self._counts: Counter[tuple[str, str]] = Counter()
        """By account and bot, how many rules there are. The bot is empty for those that hold for all."""
        self._index([{"before": None, "after": rule} for _, rule in self._kept.items()])

    async def start(self) -> None:
        self._take_over_released_switches()
        rules = self.ctx.relay.rules
        rules.add("chat_rules", _FIRST_ORDER, _First(self))
        self.ctx.on_stop(lambda: rules.remove("chat_rules"))

    def handlers(self) -> Iterable[Handling]:
        return (
            handle(BOT_SWITCH, self._switch),
            handle(BOTS_OFF, self._bots_off),
            handle(CHAT_RULES, self._list),
            handle(CHAT_RULE_ADD, self._add),
            handle(CHAT_RULE_REMOVE, self._remove),
        )

    def rules_of(self, account: str, chat: str) -> ChatRules | None:
        return self._chats.get((account, chat))

    def watches(self, link: Link) -> bool:
        account = link.account.self_id
        return bool(self._chats) and bool(self._counts[account, ""] or self._counts[account, link.bot])

    def sharing_key(self, link: Link) -> Hashable:
        return link.bot if self._counts[link.account.self_id, link.bot] else None

    def concerns(self, event: Event) -> bool:
        return event.chat in self._chats_of_any

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        rules = self._chats.get((link.account.self_id, event.chat))
        return rules.last(link.bot, event, self.config.commands.superusers) if rules else None

    def on_action(self, account: Account, action: Action) -> Refuse | None:
        rules, bot = self._chats.get((account.self_id, action.chat)), action.origin.bot
        if rules and action.origin.is_bot and action.request.verb in POSTS and rules.off(bot):
            return Refuse(f"{bot} is switched off in {action.chat}")
        return None

    async def holdings(self, traces: Traces) -> Holdings:
        count = len(self._forgetting(traces.user))
        ignoring = {rule["chat"] for _, rule in self._kept.items() if _ignores(rule, traces.user)}
        left = [msg("the rule that ignores them in {chat}", chat=chat) for chat in sorted(ignoring)]
        return Holdings({"chat_rules": count}, is_known=bool(count or left), left=left)

    async def forget(self, traces: Traces) -> None:
        self._store(self._forgetting(traces.user))

    # Operations

    async def _switch(self, caller: Caller, asked: BotSwitch) -> BotsOff:
        named = NewRule(kind="bot", bot=asked.bot, chat=asked.chat, upstream=asked.upstream)
        if not asked.bot:
            raise no_such_bot("", _bots_of(self._place(caller, asked)[0]))
        await (self._remove if asked.on else self._add)(caller, named)
        return await self._bots_off(caller, asked)

    async def _bots_off(self, caller: Caller, asked: Place) -> BotsOff:
        account, chat = self._place(caller, asked)
        chats = {
            one: rules
            for (own, one), rules in self._chats.items()
            if own == account.self_id and chat in ("", one)
        }
        return {
            "items": [
                {"bot": bot, "chat": one} for bot in _bots_of(account) for one in chats if chats[one].off(bot)
            ]
        }

    async def _list(self, caller: Caller, asked: Place) -> ChatRuleList:
        only, chat = "", asked.chat
        if asked.upstream or not caller.is_operator:
            account, chat = self._place(caller, asked)
            only = account.self_id
        upstreams = {account.self_id: name for name, account in self.ctx.relay.accounts.items()}
        items: list[ChatRuleItem] = [
            {**rule, "upstream": upstreams.get(rule["account"], ""), "text": in_words(rule)}
            for (own, one), rules in sorted(self._chats.items())
            if only in ("", own) and (not chat or chat == one)
            for rule in rules.by_key.values()
        ]
        return {"items": items}

    async def _add(self, caller: Caller, asked: NewRule) -> Changed:
        account, rule = self._named(caller, asked)
        if rule["bot"] and rule["bot"] not in _bots_of(account):
            raise no_such_bot(rule["bot"], _bots_of(account))
        if asked.kind == "alias":
            rule["to"] = _checked_text(asked.to, "to")
        elif asked.to:
            raise OperationError(msg("to: only an alias has it"), field="to")
        is_spared = rule["subject"] in (account.self_id, *self.config.commands.superusers)
        if asked.kind == "ignore" and is_spared and is_by_admin(rule):
            raise OperationError(msg("that member cannot be ignored"), "forbidden", "subject")
        old: ChatRule | None = self._kept.get(key_of(rule))
        # A superuser's rule takes the place of an admin's that says the same, which an admin could lift.
        if old and old["to"] == rule["to"] and (is_by_admin(rule) or not is_by_admin(old)):
            return await self._changes.answer(caller, None)
        return await self._changes.answer(caller, self._change(caller, [{"before": old, "after": rule}]))

    async def _remove(self, caller: Caller, asked: RuleName) -> Changed:
        """Lift a rule. Without a bot, lift it for each bot too, as far as the caller may."""
        account, named = self._named(caller, asked)
        chat = self._chats.get((named["account"], named["chat"]))
        alike = [
            one
            for one in (chat.by_key.values() if chat else ())
            if key_of({**one, "bot": named["bot"]}) == key_of(named)
        ]
        meant = [one for one in alike if named["bot"] in ("", one["bot"])]
        for_all = next((one for one in alike if not one["bot"]), None)
        if named["bot"] and not meant and named["bot"] not in _bots_of(account):
            raise no_such_bot(named["bot"], _bots_of(account))
        if for_all and asked.kind != "alias":  # while it holds, lifting a narrower one would change nothing
            _require_liftable(caller, for_all)
            if named["bot"]:
                raise OperationError(msg("that is set for all bots, so lift it for all"), "conflict", "bot")
        # If the caller may lift none of them, the change is refused for the first.
        lifted = [one for one in meant if caller.rank >= Rank.SUPERUSER or is_by_admin(one)] or meant
        change = self._change(caller, [{"before": one, "after": None} for one in lifted]) if lifted else None
        return await self._changes.answer(caller, change)

    async def _revert(self, caller: Caller, change: Change) -> Change | None:
        self._require_allowed(caller, change["kind"])
        edits: list[Edit] = []
        for edit in change["what"]["edits"]:
            rule: ChatRule = edit["after"] or edit["before"]
            if rule["chat"] == "private:0" or not (rule["subject"] or rule["kind"] == "bot"):
                continue  # its person was forgotten
            present = self._kept.get(key_of(rule))
            if (present and present["change"]) != (edit["after"] and edit["after"]["change"]):
                raise OperationError(
                    msg("it was changed again since. Undo the later change first"), "conflict", "id"
                )
            edits.append({"before": present, "after": edit["before"]})
        return self._change(caller, edits) if edits else None

    def _named(self, caller: Caller, asked: RuleName) -> tuple[Account, ChatRule]:
        """Return the rule that the caller means, as it would be if they set it now."""
        self._require_allowed(caller, asked.kind)
        account, chat = self._place(caller, asked)
        if not chat:
            raise OperationError(msg("chat: give one, such as group:20001"), field="chat")
        is_all = asked.bot in ALL_BOTS and asked.bot not in _bots_of(account)
        return account, {
            **authored(caller),
            "account": account.self_id,
            "chat": chat,
            "kind": asked.kind,
            "subject": _checked_subject(asked),
            "to": "",
            "bot": "" if is_all else asked.bot,
            "change": self._changes.next_id,
        }

    def _require_allowed(self, caller: Caller, kind: str) -> None:
        if caller.rank < Rank.SUPERUSER and not self.config.governing.lets_admins(kind):
            raise OperationError(msg("the operator does not let a group's admins do that"), "forbidden")

    def _place(self, caller: Caller, asked: Place) -> tuple[Account, str]:
        """Return the account and the chat that are meant. A chat can mean only itself."""
        relay, upstream = self.ctx.relay, asked.upstream
        own = [name for name, account in relay.accounts.items() if account.self_id == caller.account]
        account = relay.account_named(own[0] if own and caller.account and not upstream else upstream)
        chat = asked.chat or caller.chat
        if not caller.is_operator and not (chat and (account.self_id, chat) == (caller.account, caller.chat)):
            raise OperationError(msg("a chat can reach only its own switches"), "forbidden")
        if not account.self_id:
            text = msg("upstream {name} has not told its account yet. Connect it first", name=account.name)
            raise OperationError(text, "conflict")
        return account, chat

    # Storing

    def _change(self, caller: Caller, edits: list[Edit]) -> Change:
        """Make and record edits of one kind in one chat, if the caller may make them all."""
        first = _rule_of(edits[0])
        for edit in edits:
            if edit["before"]:
                _require_liftable(caller, edit["before"])
        if added := sum(not edit["before"] for edit in edits):
            chat = self._chats.get((first["account"], first["chat"]))
            by_admins = sum(map(is_by_admin, chat.by_key.values())) if chat else 0
            is_full = caller.rank < Rank.SUPERUSER and by_admins + added > MAX_BY_ADMINS
            if is_full or len(self._kept) + added > MAX_RULES:
                raise OperationError(msg("there are too many rules. Lift one first"), "too_large")
        self._store(edits)
        return self._changes.record(caller, first["kind"], first["account"], first["chat"], edits=edits)

    def _store(self, edits: list[Edit]) -> None:
        for edit in edits:
            if edit["after"]:
                self._kept.put(key_of(edit["after"]), edit["after"])
            else:
                self._kept.remove(key_of(_rule_of(edit)))
        self._index(edits)

    def _index(self, edits: list[Edit]) -> None:
        changed: dict[tuple[str, str], dict[str, ChatRule]] = {}
        for edit in edits:
            rule = _rule_of(edit)
            place = rule["account"], rule["chat"]
            if place not in changed:
                changed[place] = dict(self._chats[place].by_key) if place in self._chats else {}
            self._counts[rule["account"], rule["bot"]] += bool(edit["after"]) - bool(edit["before"])
            if edit["after"]:
                changed[place][key_of(rule)] = rule
            else:
                del changed[place][key_of(rule)]
        for place, rules in changed.items():
            if rules:
                self._chats[place] = ChatRules(rules.values())
                self._chats_of_any.add(place[1])
            else:
                del self._chats[place]

    def _forgetting(self, user: str) -> list[Edit]:
        """Return the edits that take a person's number out of the rules, but for those that ignore them."""
        edits: list[Edit] = []
        for _, rule in self._kept.items():
            if user in (rule["subject"], rule["chat"].removeprefix("private:")) and not _ignores(rule, user):
                edits.append({"before": rule, "after": None})
            elif rule["by"] == user:
                edits.append({"before": rule, "after": rule | {"by": ""}})
        return edits

    def _take_over_released_switches(self) -> None:
        """Turn the switches of 0.1.0 into rules. Only a superuser could set one."""
        released = self.ctx.state.map("bots-off", MAX_RULES)
        for key, chats in list(released.items()):
            account, _, bot = key.partition("/")
            for chat in dict.fromkeys(chats):
                rule = ChatRule(
                    by="",
                    rank="superuser",
                    time=0,
                    change=0,
                    account=account,
                    chat=chat,
                    kind="bot",
                    subject="",
                    to="",
                    bot=bot,
                )
                self._store([{"before": self._kept.get(key_of(rule)), "after": rule}])
            released.remove(key)


class _First(Hooks):
    """The first of the two decisions."""

    def __init__(self, switches: Switches) -> None:
        self._switches = switches

    def watches(self, link: Link) -> bool:
        return self._switches.watches(link)

    def sharing_key(self, link: Link) -> Hashable:
        return self._switches.sharing_key(link)

    def concerns(self, event: Event) -> bool:
        return self._switches.concerns(event)

    def on_event(self, link: Link, event: Event) -> Rewrite | Withhold | None:
        rules = self._switches.rules_of(link.account.self_id, event.chat)
        if rules is None:
            return None
        return rules.first(
            link.bot, event, self._switches.config.commands.superusers, partial(_is_owned, link)
        )


def _is_owned(link: Link, event: Event) -> bool:
    """Tell whether the command rules give the message to a bot other than the link's."""
    rule = cast("CommandRules | None", link.account.relay.rules.get(COMMAND_RULES.name))
    return rule is not None and rule.belongs_to_another(link, event)


def _bots_of(account: Account) -> list[str]:
    return list(dict.fromkeys(link.bot for link in account.links.values()))


def _rule_of(edit: Edit) -> ChatRule:
    return cast(ChatRule, edit["after"] or edit["before"])


def _ignores(rule: ChatRule, user: str) -> bool:
    return (rule["kind"], rule["subject"]) == ("ignore", user)


def _require_liftable(caller: Caller, rule: ChatRule) -> None:
    if caller.rank < Rank.SUPERUSER and not is_by_admin(rule):
        raise OperationError(msg("the operator has set that, so only a superuser can change it"), "forbidden")


def _checked_subject(asked: RuleName) -> str:
    if asked.kind == "bot":
        if asked.subject:
            raise OperationError(msg("subject: leave it out, and name the bot in `bot`"), field="subject")
        return ""
    if asked.kind != "ignore":
        return _checked_text(asked.subject, "subject")
    try:
        return qq_number(asked.subject)
    except ValueError as error:
        raise OperationError(join(": ", ["subject", text_of(error)]), field="subject") from None


def _checked_text(typed: str, field: str) -> str:
    text = typed.strip()
    if not 0 < len(text) <= MAX_CHARS or any(unicodedata.category(one) in ("Cc", "Zl", "Zp") for one in text):
        problem = msg("must be 1 to {most} characters on one line", most=MAX_CHARS)
        raise OperationError(join(": ", [field, problem]), field=field)
    return text


def _describe(change: Change) -> str:
    return join(
        "; ",
        [
            msg("set: {rule}", rule=in_words(edit["after"]))
            if edit["after"]
            else msg("lifted: {rule}", rule=in_words(edit["before"]))
            for edit in change["what"]["edits"]
        ],
    )

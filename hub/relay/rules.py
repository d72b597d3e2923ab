"""The hooks by which rules steer the relay, and the list that runs them in order and guards each.

A rule that raises refuses the action or withholds the event, with a note.
"""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NoReturn

from hub.action import Action
from hub.filters.matching import EventFilter
from hub.filters.regexes import Matches, matches_of
from hub.onebot.codec import Json
from hub.onebot.events import Event
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.records import Cause, EventRecord, Fate
from hub.relay.link import Link
from storage.log import get_logger
from storage.translatable import msg

if TYPE_CHECKING:
    from hub.relay.account import Account

log = get_logger(__name__)


@dataclass(frozen=True)
class Withhold:
    """A rule's decision that a link does not get an event."""

    fate: Literal["filtered", "off", "solo"] = "filtered"
    reason: str = ""
    """Why, made by `msg`. `/why` shows it in the event's chat, so it names no other chat and no person."""
    source: str = ""
    """Where the rule is written, such as `rules[2].ignore`. Only the operator sees it."""

    def __post_init__(self) -> None:
        if self.fate not in ("filtered", "off", "solo"):
            raise TypeError("give the reason by name: Withhold(reason=...)")


@dataclass(frozen=True)
class Rewrite:
    """A rule's decision that a link gets another event in place of this one. See `Withhold` for the rest."""

    event: Event
    reason: str = ""
    source: str = ""


Verdict = Event | Rewrite | Withhold | None
"""What `on_event` returns. A bare event is a rewrite that gives no reason."""


class Refuse(ActionError):
    """A rule's decision that an action fails, with the reason that its sender is told."""

    def __init__(self, reason: str) -> None:
        super().__init__(Retcode.FORBIDDEN, f"not allowed: {reason}")


@dataclass(frozen=True)
class Amend:
    """A rule's decision that an action goes on with other parameters, and the reason that is recorded."""

    params: Json
    reason: str


Preparation = Callable[[], Awaitable[Amend]]
"""Slow work that gives an action its last form, such as reading a file. It raises ActionError to refuse."""


class Hooks:
    """What the relay asks of a rule. Each hook is optional, synchronous and without I/O.

    `on_event` and `on_action` decide. They are asked again when a waiting event or action is released,
    so they must not count on one call each. `route` also asks `on_event` about events that never go out,
    so it must change nothing. The hooks that only observe are called once, and by the relay alone.
    """

    def watches(self, link: Link) -> bool:
        """Return whether `on_event` is asked for this link. A link that no rule watches costs the least."""
        return True

    def sharing_key(self, link: Link) -> Hashable:
        """Return all that `on_event` reads of a link. Links with equal keys share one call for each event."""
        return link

    def concerns(self, event: Event) -> bool:
        """Return False if `on_event` would let this event pass on every link, which saves asking for each.

        It is only a shortcut: `on_event` may still be asked, as it is when this raises.
        """
        return True

    def on_event(self, link: Link, event: Event) -> Verdict:
        """Withhold the event from this link, return a new one that it gets instead, or let it pass.

        `event` is what the earlier rules made of it. Other links have it too, so never change it.
        """
        return None

    def on_action(self, account: "Account", action: Action) -> Reply | Refuse | Amend | None:
        """Answer the action in upstream's place, refuse it, rewrite it, or let it pass.

        Its link's `allow` admits it. Its request is what the earlier rules made of it: never change that.
        """
        return None

    def prepare_action(self, account: "Account", action: Action) -> Preparation | None:
        """Return work that must be done just before the action is sent. Its link's later actions wait."""
        return None

    def events_arrived(self, account: "Account", records: list[EventRecord]) -> None:
        """See the events of one loop pass, before any link does."""

    def action_arrived(self, account: "Account", action: Action) -> None:
        """See an action before anything is decided. It may be marked as a probe's here."""

    def action_succeeded(self, account: "Account", action: Action, reply: Reply) -> None:
        """See upstream's reply to an action that it carried out."""

    def action_failed(self, account: "Account", action: Action, reply: Reply) -> None:
        """See upstream's reply to an action that it did not carry out."""


class _LinkFilter(Hooks):
    """Applies each link's own `filter`."""

    def watches(self, link: Link) -> bool:
        return link.filter is not None

    def sharing_key(self, link: Link) -> Hashable:
        return link.config.filter

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return _FILTERED if link.filter and not link.filter.admits(event) else None


_FILTERED = Withhold(reason=msg("its filter does not admit it"))
_FAILED = Withhold(reason=msg("the rule failed, and the hub's log says how"))


class _Broken(Hooks):
    """Stands in for a rule that could not say whether it watches a link, and fails as that one did."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def on_event(self, link: Link, event: Event) -> NoReturn:
        raise self._error


RuleStep = tuple[str, Hashable, Hooks]
"""A rule that watches a link: its name, its `sharing_key` for that link, and its hooks."""


@dataclass(slots=True)
class Verdicts:
    """What rules have said so far of some events, for all links to share."""

    events: Mapping[int, Event]
    """By number, as they came."""
    concerned: dict[Hashable, list[int]] = field(default_factory=dict)
    """By rule, or by a link's filter, the events that it may not simply let pass."""
    given: dict[tuple[str, Hashable], dict[Event, Verdict]] = field(default_factory=dict)
    """By rule and sharing key, and then by input."""
    causes: dict[tuple[str, ...], tuple[Cause]] = field(default_factory=dict)
    matches: Matches = field(default_factory=dict)

    def rejected_by(self, own: EventFilter, account: "Account") -> set[Event]:
        """Return the events that a link's filter does not admit. All links' regexes are tried at once."""
        events = set(self.events.values())
        if not own.regexes <= self.matches.keys():
            others = (link.filter.regexes for link in account.links.values() if link.filter)
            self.matches = matches_of(own.regexes.union(*others), events)
        return own.rejected(events, self.matches)

    def cause_of(self, rule: str, verdict: Verdict) -> tuple[Cause]:
        """Return the same object for equal causes, so that events which fared alike can be told at once."""
        if isinstance(verdict, Event):
            verdict = Rewrite(verdict)
        if not isinstance(verdict, Rewrite | Withhold):
            raise TypeError(f"it returned {verdict!r}")
        did: Literal["withheld", "rewrote"] = "withheld" if isinstance(verdict, Withhold) else "rewrote"
        if (key := (rule, did, verdict.reason, verdict.source)) not in self.causes:
            self.causes[key] = (Cause(*key),)
        return self.causes[key]


@dataclass(slots=True)
class Share:
    """What one link gets of some events. Its keys are their numbers."""

    events: dict[int, Event]
    """Those that it gets, in order, and as the rules have left them."""
    fates: dict[int, Fate | None] = field(default_factory=dict)
    """Why it does not get the others. None is for its bot's own send, which has no fate there."""
    changed: set[int] = field(default_factory=set)
    """Those that a rule has replaced."""
    causes: dict[int, tuple[Cause, ...]] = field(default_factory=dict)
    """What the rules did to those that they changed or withheld."""

    def withhold(self, seq: int, fate: Fate | None) -> None:
        del self.events[seq]
        self.fates[seq] = fate
        self.changed.discard(seq)


class Rules:
    """The running rules of one relay. Those of a lower order run first, and a link's filter has order 0."""

    def __init__(self) -> None:
        self._rules: dict[str, tuple[int, Hooks]] = {}
        self.add("filter", 0, _LinkFilter())

    def __contains__(self, name: str) -> bool:
        return name in self._rules

    def get(self, name: str) -> Hooks | None:
        return self._rules[name][1] if name in self._rules else None

    def add(self, name: str, order: int, rule: Hooks) -> None:
        """Run a rule from now on, after the others of its order."""
        if name in self._rules:
            raise ValueError(f"there is a rule {name} already")
        self._rules[name] = order, rule
        self._sort()

    def remove(self, name: str) -> None:
        del self._rules[name]
        self._sort()

    def replaced(self, replace: Callable[[Hooks], Hooks]) -> "Rules":
        """Return a copy for a trial, which has `replace(rule)` in each rule's place."""
        copy = Rules()
        copy._rules = {name: (order, replace(rule)) for name, (order, rule) in self._rules.items()}
        copy._sort()
        return copy

    def watching(self, link: Link) -> list[RuleStep]:
        """Return the steps that `decide_events` takes for this link. Most links have none."""
        steps: list[RuleStep] = []
        for name, rule in self._on_event:
            try:
                if rule.watches(link):
                    hash(key := rule.sharing_key(link))  # a key that cannot be one is the rule's fault too
                    steps.append((name, key, rule))
            except Exception as error:
                return [(name, link, _Broken(error))]
        return steps

    def decide_action(self, account: "Account", action: Action) -> Reply | None:
        """Return the first answer that a rule gives in upstream's place. Raises ActionError to refuse."""
        for name, rule in self._on_action:
            try:
                verdict = rule.on_action(account, action)
                if isinstance(verdict, Reply):
                    return verdict
                if isinstance(verdict, Amend):
                    action.rewrite(verdict.params, name, verdict.reason)
                elif verdict is not None:
                    raise verdict if isinstance(verdict, Refuse) else TypeError(f"it returned {verdict!r}")
            except ActionError:
                raise
            except Exception:
                _refuse_for_failure(name, account, action)
        return None

    def prepare_action(self, account: "Account", action: Action) -> tuple[str, Preparation] | None:
        """Return the first rule that has work to do for the action, and that work."""
        for name, rule in self._prepare_action:
            try:
                if work := rule.prepare_action(account, action):
                    return name, work
            except Exception:
                _refuse_for_failure(name, account, action)
        return None

    def events_arrived(self, account: "Account", records: list[EventRecord]) -> None:
        for name, rule in self._events_arrived:
            try:
                rule.events_arrived(account, records)
            except Exception:
                _note_failure(name, account, account.name, [record.seq for record in records])

    def action_arrived(self, account: "Account", action: Action) -> None:
        for name, rule in self._action_arrived:
            try:
                rule.action_arrived(account, action)
            except Exception:
                _refuse_for_failure(name, account, action)

    def action_succeeded(self, account: "Account", action: Action, reply: Reply) -> None:
        for name, rule in self._action_succeeded:
            try:
                rule.action_succeeded(account, action, reply)
            except Exception:
                _note_failure(name, account, action.origin.link, [action.seq])

    def action_failed(self, account: "Account", action: Action, reply: Reply) -> None:
        for name, rule in self._action_failed:
            try:
                rule.action_failed(account, action, reply)
            except Exception:
                _note_failure(name, account, action.origin.link, [action.seq])

    def _sort(self) -> None:
        ordered = [(name, rule) for name, (_, rule) in sorted(self._rules.items(), key=lambda one: one[1][0])]

        def having(hook: Callable[..., object]) -> list[tuple[str, Hooks]]:
            return [(name, rule) for name, rule in ordered if getattr(type(rule), hook.__name__) is not hook]

        self._on_event, self._on_action = having(Hooks.on_event), having(Hooks.on_action)
        self._events_arrived = having(Hooks.events_arrived)
        self._action_arrived = having(Hooks.action_arrived)
        self._action_succeeded = having(Hooks.action_succeeded)
        self._action_failed = having(Hooks.action_failed)
        self._prepare_action = having(Hooks.prepare_action)


def decide_events(steps: list[RuleStep], link: Link, share: Share, known: Verdicts) -> None:
    """Let the rules change and withhold the events of a link's share. The number 0 marks a trial."""
    for name, key, rule in steps:
        asked = known.given.setdefault((name, key), {})
        last: Verdict = None  # most rules give one verdict again and again
        cause: tuple[Cause, ...] = ()
        seqs = _concerned(rule, link, known, asked)
        for seq in sorted(share.changed.union(seqs)) if share.changed else seqs:
            if (event := share.events.get(seq)) is None:
                continue
            try:
                if event in asked:
                    verdict = asked[event]
                else:
                    verdict = asked[event] = rule.on_event(link, event)
                if verdict is None or verdict is event:
                    continue
                if verdict is not last:
                    cause, last = known.cause_of(name, verdict), verdict
            except Exception:
                _note_failure(name, link.account, link.name, [seq])
                verdict = last = _FAILED
                cause = known.cause_of(name, verdict)
            share.causes[seq] = share.causes[seq] + cause if seq in share.causes else cause
            if isinstance(verdict, Withhold):
                share.withhold(seq, verdict.fate)
            else:
                share.events[seq] = verdict.event if isinstance(verdict, Rewrite) else verdict
                share.changed.add(seq)


def _concerned(rule: Hooks, link: Link, known: Verdicts, asked: dict[Event, Verdict]) -> list[int]:
    """Return the events that the rule must be asked about, unless an earlier one has changed them.

    Of a link's filter, that is known only by applying it. Its verdicts are then put in `asked`.
    """
    events, own_filter = known.events, link.filter if isinstance(rule, _LinkFilter) else None
    key = link.config.filter if own_filter else rule
    if key not in known.concerned:
        try:
            if own_filter:
                rejected = known.rejected_by(own_filter, link.account)
                asked |= dict.fromkeys(rejected, _FILTERED)
                known.concerned[key] = [seq for seq, event in events.items() if event in rejected]
            else:
                known.concerned[key] = [seq for seq, event in events.items() if rule.concerns(event)]
        except Exception:  # this is only a shortcut, and `on_event` tells which event the rule fails on
            known.concerned[key] = list(events)
    return known.concerned[key]


def _refuse_for_failure(rule: str, account: "Account", action: Action) -> NoReturn:
    _note_failure(rule, account, action.origin.link, [action.seq])
    raise ActionError(Retcode.INTERNAL, "an error in the hub; see its log")


def _note_failure(rule: str, account: "Account", link: str, seqs: list[int]) -> None:
    """Record the exception that is being handled. Its traceback is logged at most once a minute."""
    kind, text = "rule_failed", f"the rule {rule} failed; see the hub's log"
    if account.stream.is_news(kind, link, rule):
        log.exception("a rule failed", link=link, part=f"the rule {rule}")
    if any(seqs):  # else it was a trial
        account.record_note(link, kind, text, seqs, reason=rule)

"""Follows the stream and keeps the recent turns up to date."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from hub.action import Action
from hub.onebot.classes import MESSAGE_SENDS, POSTS, QUICK_OPERATION, only_reads
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, plain_text, quoted
from hub.records import Causes, EventRecord, Fate, Note, Outcome, TimelineEntry
from observe.turns.guessing import Clues, Guesser
from observe.turns.labels import Evidence, Silence
from observe.turns.learning import Learner
from observe.turns.model import LONGEST_TEXT, Response, Turn
from observe.turns.tentative import (
    CORRECTABLE_FOR_S,
    MAX_CORRECTABLE,
    TentativeMatch,
    best_assignment,
    guess_match,
)
from observe.turns.triggers import Triggers, opening_of

MAX_TURNS = 3000
MAX_CANDIDATES = 150
SETTLED_AFTER_S = 20.0
CONFIDENT_SHARE = 0.8
"""A guess that has this share of the weight is learned from."""

_SILENCE: dict[Fate, Silence] = {
    "sent": "ignored",
    "held": "offline",
    "offline": "offline",
    "filtered": "filtered",
    "off": "off",
    "standby": "standby",
    "solo": "solo",
}
# By the rule that withheld an event, and the fate that it gave. These say more than the fate does.
_BY_RULE: dict[tuple[str, Fate], Silence] = {
    ("access", "filtered"): "access",
    ("expiry", "off"): "expired",
    ("command_rules", "filtered"): "command_rule",
    ("chat_rules", "filtered"): "chat_rule",
    ("switches", "filtered"): "chat_rule",
}
_NEARNESS = {"standby": 0, "offline": 2, "ignored": 3}
# By the reason of a `dropped` note. Any other reason is `dropped`.
_DROPPED: dict[str, Silence] = {
    "expired": "offline",
    "offline": "offline",
    "catch_up_full": "offline",
    "filtered": "filtered",
    "preset": "filtered",
    "off": "off",
    "solo": "solo",
}
# Bots do these for every message or at start-up; they answer nothing.
HOUSEKEEPING = frozenset(
    {QUICK_OPERATION, "_set_model_show", "set_input_status", "_mark_all_as_read", "mark_msg_as_read"}
    | {"mark_group_msg_as_read", "mark_private_msg_as_read", "upload_file_stream", "download_file"}
)


class Pairing:
    """Assigns each action of a bot to the message that caused it."""

    def __init__(self, triggers: Triggers, bot_of: Callable[[str], str]) -> None:
        self.triggers, self._bot_of = triggers, bot_of
        self._turns: OrderedDict[int, Turn] = OrderedDict()
        self._by_chat: defaultdict[tuple[str, str], deque[Turn]] = defaultdict(deque)
        self._by_message: dict[tuple[str, str], Turn] = {}
        self._unsettled: deque[Turn] = deque()
        self._open: dict[int, tuple[Turn, Response]] = {}
        self._learner = Learner(triggers)
        self._guesser = Guesser(triggers, self._learner)
        self._tentative: OrderedDict[tuple[str, str, str], list[TentativeMatch]] = OrderedDict()
        self._changed: dict[Turn, dict[int, Response | None]] = {}
        self._reaches: dict[tuple[int, int], tuple[dict[str, Silence], object, object]] = {}
        """By the `id`s of the fates and causes that events share, their reach and both. For one batch."""
        self._bots: dict[str, str] = {}
        """By link, for one batch too."""

    def take_changes(self) -> dict[Turn, dict[int, Response | None]]:
        """Return the turns that are new or have changed since the last call.

        With each come the responses that changed, by `seq`. None is for one that moved to another turn.
        """
        changed, self._changed, self._reaches, self._bots = self._changed, {}, {}, {}
        return changed

    def turn(self, seq: int) -> Turn | None:
        return self._turns.get(seq)

    def recent(self, account: str, chat: str) -> list[Turn]:
        """Return the remembered turns of one chat, oldest first."""
        return list(self._by_chat.get((account, chat), ()))

    def newest_first(self) -> Iterator[Turn]:
        """Yield the remembered turns of every chat, unprompted ones too, from the newest back."""
        return reversed(self._turns.values())

    def event(self, record: EventRecord, entry: TimelineEntry) -> Turn | None:
        """Start a turn for an event, and return it. The account's own message has none."""
        event, text = record.event, entry.text
        if event.is_own and not record.shown_for:
            return None
        if not event.is_message:
            opening, addressed = f"<{event.kind}>", False
        elif "[" not in text and "@" not in text:  # plain text, which the timeline has read already
            opening, addressed = opening_of(text), False
        else:
            opening, addressed = opening_of(event.text), record.account in mentioned(event.segments)
            # The timeline masks secrets, and the start of one could not be recognised later.
            if opening not in text.casefold():
                opening = ""
        known, reach = self.triggers.matching(opening, addressed), self._reach(record.fates, record.causes)
        turn = Turn(entry, record.tick, opening, addressed, known, reach, entry.seq, entry.time)
        self._remember(turn)
        if event.is_message:  # a notice becomes a turn only if a bot does something about it
            self._changed[turn] = {}
            self._by_message[entry.account, as_id(entry.message_id)] = turn
        if known and not entry.probe:
            self._unsettled.append(turn)
        return turn

    def action(self, action: Action, entry: TimelineEntry, now: float) -> None:
        """Put an action in the turn that caused it. Here and in `settle`, `now` is a monotonic tick."""
        verb, bot = action.request.verb, entry.bot
        if only_reads(verb) or verb in HOUSEKEEPING:
            return
        response = Response(entry.seq, bot, verb, entry.chat, entry.text[:LONGEST_TEXT], 0, "unprompted")
        place, wording = (entry.account, entry.chat, bot), _wording(action, entry)
        matches = [one for one in self._tentative.pop(place, ()) if now - one.tick < CORRECTABLE_FOR_S]
        turn, evidence, is_answer = self._named_cause(action, entry)
        needs_guess = turn is None and action.origin.is_bot
        if needs_guess and (match := self._guess(action, entry, now, response, wording)):
            matches = [*matches[1 - MAX_CORRECTABLE :], match]
        else:
            if turn is None:
                turn = Turn(entry, now, "", False, {}, {}, entry.seq, entry.time)
                self._remember(turn, is_candidate=False)
            self._attach(response, now, turn, evidence, entry)
        if matches:
            self._tentative[place] = matches
            self._reconsider(matches, bot, entry, now)
        if turn and is_answer and action.origin.is_bot:
            self._learner.answered(turn, response, wording)

    def outcome(self, outcome: Outcome) -> None:
        """Record how an action ended, in the turn that it is a response in."""
        if outcome.ref not in self._open:
            return
        turn, response = self._open.pop(outcome.ref)
        turn.finish(response, outcome)
        self._index_answer(turn, response)
        self._touch(turn, outcome)[response.seq] = response

    def note(self, note: Note) -> None:
        """Update why a bot is silent, from a note of the agent or a note on a delivery."""
        if note.kind == "agent":
            for turn in filter(None, map(self._turns.get, note.seqs)):
                turn.reach, turn.run = turn.reach | {note.link: note.reason}, note.run
                self._touch(turn, note)
        elif note.kind in ("caught_up", "dropped"):
            self._delivery_changed(note)

    def _delivery_changed(self, note: Note) -> None:
        bot = self._bot_of(note.link)
        why = "ignored" if note.kind == "caught_up" else _DROPPED.get(note.reason, "dropped")
        for turn in filter(None, map(self._turns.get, note.seqs)):
            if why == "ignored":
                turn.delivered_late = (turn.delivered_late or {}) | {bot: note.tick}
            # An `offline` turn can still be given answers, and a recovered one only looks fresh.
            reach = "dropped" if turn.entry.recovered and why == "offline" else why
            never_left = note.reason == "closed" and turn.reach.get(bot) == "offline"
            if turn.reach.get(bot) != reach and (turn.entry.recovered or not never_left):
                turn.reach = turn.reach | {bot: reach}
                if turn.responses or turn.entry.kind.startswith("message"):
                    self._touch(turn, note)

    def settle(self, now: float) -> None:
        """End old guesses, and count a miss for each trigger whose bot has had time to answer and did not."""
        while self._tentative and now - next(iter(self._tentative.values()))[-1].tick > CORRECTABLE_FOR_S:
            self._tentative.popitem(last=False)
        waiting = self._unsettled
        while waiting and (now - waiting[0].tick > SETTLED_AFTER_S or len(waiting) > MAX_TURNS):
            turn = waiting.popleft()
            for bot, trigger in turn.triggers.items():
                had_time = turn.age(bot, now) > max([SETTLED_AFTER_S / 2, *trigger.latencies])
                if had_time and turn.reach.get(bot) == "ignored" and not turn.answers_of(bot):
                    self._learner.ignored(turn, bot)

    def _named_cause(self, action: Action, entry: TimelineEntry) -> tuple[Turn | None, Evidence, bool]:
        """Return the turn that the action itself names, the evidence, and whether it answers that message."""
        request = action.request
        if action.cause is not None and action.cause in self._turns:
            return self._turns[action.cause], "run", False
        context = as_object(action.parent.request.params.get("context")) if action.parent else {}
        for named in (context.get("message_id"), quoted(request.segments), request.params.get("message_id")):
            turn = self._by_message.get((entry.account, as_id(named))) if as_id(named) else None
            if turn and not turn.entry.action and turn.entry.probe == entry.probe:
                # Quoting is answering, but recalling a message or copying it says nothing of its opening.
                return turn, "quote", request.verb in POSTS and as_id(turn.entry.message_id) == as_id(named)
        return None, "unprompted", False

    def _guess(
        self, action: Action, entry: TimelineEntry, now: float, response: Response, wording: str
    ) -> TentativeMatch | None:
        request, nearby = action.request, self._nearby(action, entry)
        candidates = [one for one in nearby if one.entry.probe == entry.probe and one.entry.bot != entry.bot]
        candidates.sort(key=lambda one: one.entry.seq)
        named, people = as_id(request.params.get("user_id")), mentioned(request.segments)
        if not people and request.verb not in POSTS:
            people = [named]
        # NoneBot and aiocqhttp pass the asker along with the group. One who has not spoken is no asker.
        names_asker = request.verb in MESSAGE_SENDS and entry.chat.startswith("group:")
        asker = named if names_asker and any(one.entry.user == named for one in candidates) else ""
        return guess_match(response, now, Clues(wording, asker, people), candidates, self._guesser)

    def _reconsider(self, matches: list[TentativeMatch], bot: str, cause: TimelineEntry, now: float) -> None:
        """Move each tentative answer to its likeliest turn, and learn from those that are now sure."""
        verdicts = list(zip(matches, best_assignment(matches, bot, now), strict=True))
        for match, (turn, _) in verdicts:
            if (old := match.turn) and old is not turn:
                old.remove(match.response)
                self._learner.moved(old, match.response)
                self._touch(old, cause)[match.response.seq] = None
                if not any(turn is old for _, (turn, _) in verdicts):
                    self._guesser.withdraw_share(old, bot)
        for match, (turn, _) in verdicts:
            if turn is not match.turn:
                match.turn, match.is_learned = turn, False
                self._attach(match.response, match.tick, turn, _evidence(match, turn), cause)
        for match, (turn, share) in verdicts:
            is_newly_sure = share >= CONFIDENT_SHARE and not match.is_learned
            if is_newly_sure and turn.answers_of(bot)[0] is match.response:
                self._learn_from(match, turn, bot)

    def _learn_from(self, match: TentativeMatch, turn: Turn, bot: str) -> None:
        is_repeated = self._guesser.is_repeatedly_answered(turn, bot)
        # In a crowd, one lucky guess must not make a command of a word.
        if match.is_quiet or bot in turn.triggers or is_repeated:
            is_bare_word = turn.entry.kind.startswith("message") and not turn.is_command
            is_tentative = (is_bare_word or match.is_faint) and not is_repeated and not turn.entry.probe
            self._learner.answered(turn, match.response, match.clues.wording, is_tentative)
            match.is_learned = True

    def _attach(
        self, response: Response, tick: float, turn: Turn, evidence: Evidence, cause: TimelineEntry
    ) -> None:
        response.latency_ms, response.evidence = round((tick - turn.tick) * 1000, 1), evidence
        turn.add(response)
        if response.status == "pending":
            self._open[response.seq] = turn, response
        self._index_answer(turn, response)
        self._touch(turn, cause)[response.seq] = response

    def _index_answer(self, turn: Turn, response: Response) -> None:
        if response.message_id is not None and turn.entry.seq in self._turns:
            self._by_message[turn.entry.account, as_id(response.message_id)] = turn

    def _nearby(self, action: Action, entry: TimelineEntry) -> Iterable[Turn]:
        """Yield the recent turns that the action could answer."""
        own = self._by_chat.get((entry.account, entry.chat), ()) if entry.chat else ()
        yield from islice(reversed(own), MAX_CANDIDATES)
        kind, _, peer = entry.chat.partition(":")
        if kind == "group":
            return
        # Help asked for in a group is often sent in private, and a request is answered in no chat at all.
        for turn in islice(reversed(self._turns.values()), MAX_CANDIDATES):
            other = turn.entry
            is_request = other.kind.startswith("request") and action.request.verb.endswith("_add_request")
            is_asker = peer and other.user == peer and other.chat != entry.chat
            if other.account == entry.account and not other.action and (is_request or is_asker):
                yield turn

    def _reach(self, fates: dict[str, Fate], causes: Causes | None) -> dict[str, Silence]:
        if known := self._reaches.get(key := (id(fates), id(causes))):
            return known[0]
        reach: dict[str, Silence] = {}
        self._reaches[key] = reach, fates, causes
        for link, fate in fates.items():
            bot = self._bots.get(link) or self._bots.setdefault(link, self._bot_of(link))
            why = _SILENCE[fate]
            if causes and link in causes:
                why = _BY_RULE.get((causes[link][-1].rule, fate), why)
            # Of a bot's links, such as a pool's replicas, the one that was to get the event speaks for all.
            if bot not in reach or _NEARNESS.get(why, 1) >= _NEARNESS.get(reach[bot], 1):
                reach[bot] = why
        return reach

    def erase_words(self, turn: Turn) -> None:
        """Blank out what was said in a remembered turn, and in the count of openings."""
        is_counted = not turn.entry.action
        if is_counted:
            self._guesser.forget(turn)
        turn.entry.text, turn.opening, turn.addressed, turn.triggers = "", "", False, {}
        if is_counted:
            self._guesser.count(turn)

    def _remember(self, turn: Turn, is_candidate: bool = True) -> None:
        entry = turn.entry
        self._turns[entry.seq] = turn
        if is_candidate:
            self._by_chat[entry.account, entry.chat].append(turn)
            self._guesser.count(turn)
        if len(self._turns) > MAX_TURNS:
            self._forget(self._turns.popitem(last=False)[1])

    def _forget(self, turn: Turn) -> None:
        entry = turn.entry
        self._by_message.pop((entry.account, as_id(entry.message_id)), None)
        for response in turn.answers.all if turn.answers else ():
            self._by_message.pop((entry.account, as_id(response.message_id)), None)
        if not entry.action:
            in_chat = self._by_chat[entry.account, entry.chat]
            in_chat.popleft()
            if not in_chat:
                del self._by_chat[entry.account, entry.chat]
            self._guesser.forget(turn)

    def _touch(self, turn: Turn, cause: TimelineEntry | Outcome | Note) -> dict[int, Response | None]:
        turn.changed_seq, turn.changed_time = cause.seq, cause.time
        return self._changed.setdefault(turn, {})


def _evidence(match: TentativeMatch, turn: Turn) -> Evidence:
    trigger = turn.triggers.get(match.response.bot)
    if match.by_mention:
        return "mention"
    if trigger and trigger.is_listed and trigger.state not in ("faded", "removed"):
        return "trigger"
    return "asker" if match.clues.asker else "timing"


def _wording(action: Action, entry: TimelineEntry) -> str:
    """Return the answer without its quote and mentions, which differ every time."""
    typed = plain_text(action.request.segments)[:LONGEST_TEXT].strip()
    return (typed if typed in entry.text else "") or entry.text

"""The presets `bridge` and `fabric`, in which bots see what other bots send."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from hub.action import Action
from hub.addons.in_relay import RelayContext
from hub.addons.spec import Tables
from hub.madeup import shown_segments
from hub.onebot import compose
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, POSTS, class_of
from hub.onebot.codec import Json, dumps
from hub.onebot.events import Event
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.records import EventRecord
from hub.relay.account import Account
from hub.rules.rule import Rule

MAX_HOPS = 6
"""The most bot messages in a row that are shown, each answering the last, while no person speaks."""
MAX_CHAIN = 60
"""The most that are shown even while people speak, since their chatter would keep a slow loop alive."""
ANSWER_WITHIN_S = 60.0

_SHOWN = MESSAGE_SENDS | FORWARD_SENDS


@dataclass
class _Chain:
    """A run of bot messages in one chat, each of which may answer the one before."""

    last_time: float
    last_bot: str
    hops: int = 1
    length: int = 1


@dataclass
class LoopBreaker:
    """Stops showing sends in a chat where bots keep answering each other."""

    _chains: dict[str, _Chain] = field(default_factory=dict)

    def person_spoke(self, chat: str) -> None:
        if chat in self._chains:
            self._chains[chat].hops = 0

    def may_show(self, chat: str, bot: str, now: float) -> bool:
        """Count a bot's send, and return whether it may be shown to the others."""
        self._chains = {
            c: chain for c, chain in self._chains.items() if now - chain.last_time < ANSWER_WITHIN_S
        }
        chain = self._chains.setdefault(chat, _Chain(now, bot))
        if chain.last_bot != bot:
            chain.hops += 1
            chain.length += 1
            chain.last_bot = bot
        if chain.hops > MAX_HOPS or chain.length > MAX_CHAIN:
            return False
        chain.last_time = now
        return True


class Crosstalk(Rule[Tables]):
    """Shows each bot's sends to the other bots, and answers actions on made-up messages."""

    def __init__(self, ctx: RelayContext, config: Tables) -> None:
        super().__init__(ctx, config)
        self._breakers: defaultdict[str, LoopBreaker] = defaultdict(LoopBreaker)

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        if account.relay.preset.shows_sends:
            for record in records:
                if record.event.is_message and not record.event.is_own and not record.shown_for:
                    self._breakers[account.name].person_spoke(record.event.chat)

    def on_action(self, account: Account, action: Action) -> Reply | None:
        """Answer in QQ's place: for a message that QQ never had, and under `fabric` for a bot's send."""
        request = action.request
        if reply := account.made_up.answer(request):
            return reply
        if account.relay.preset.sends_reach_qq or not action.origin.is_bot:
            return None
        if request.verb not in _SHOWN:
            return Reply.success() if request.verb in POSTS or class_of(request.verb) == "send" else None
        if not action.chat:
            raise ActionError(Retcode.BAD_REQUEST, "a send needs a group_id or a user_id")
        body = account.made_up.add(account.self_id, **_fields(account, action))
        account.loop.call_soon(self._show, account, action, body)  # after the sender has its answer
        return Reply.success({"message_id": body["message_id"]})

    def action_succeeded(self, account: Account, action: Action, reply: Reply) -> None:
        """Under `bridge`, show the others what QQ has accepted."""
        preset, is_shown = account.relay.preset, action.origin.is_bot and action.request.verb in _SHOWN
        if is_shown and preset.shows_sends and preset.sends_reach_qq:
            fields: Json = _fields(account, action) | {"message_id": reply.message_id or 0}
            self._show(account, action, compose.message(account.self_id, time.time(), **fields))

    def _show(self, account: Account, action: Action, body: Json) -> None:
        link, bot = action.origin.link, action.origin.bot
        if self._breakers[account.name].may_show(action.chat, bot, time.monotonic()):
            event = Event(dumps(body))
            account.accept(EventRecord(account=account.self_id, link=link, event=event, shown_for=bot))
            return
        text = f"bots keep answering each other in {action.chat}; this send is not shown to the others"
        self.ctx.warn_rarely("loop", link, text)
        account.record_note(link, "not_shown", text, [action.seq], reason="loop")


def _fields(account: Account, action: Action) -> Json:
    # Never the other person of a private chat: a bot must not be able to speak as a superuser.
    link = account.links.get(action.origin.link)
    user = link.self_id if link else account.self_id
    segments = shown_segments(action.request)
    return {"chat": action.chat, "user": user, "name": action.origin.bot, "segments": segments}

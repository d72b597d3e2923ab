"""The presets `bridge` and `fabric`, in which bots see what other bots send."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hub.action import Action
from hub.madeup import shown_segments
from hub.onebot import compose
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, POSTS, class_of
from hub.onebot.codec import Json, dumps
from hub.onebot.events import Event
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.records import EventRecord, Note

if TYPE_CHECKING:
    from hub.relay.account import Account

MAX_HOPS = 6
"""Bot messages in a row, each answering the one before, with no person speaking in between."""
MAX_CHAIN = 60
"""The same however much people speak, since their chatter would keep a slow loop alive."""
ANSWER_WITHIN_S = 60.0

_SHOWN = MESSAGE_SENDS | FORWARD_SENDS


@dataclass
class _Chain:
    last_time: float
    last_bot: str
    hops: int = 1
    length: int = 1


@dataclass
class LoopBreaker:
    _chains: dict[str, _Chain] = field(default_factory=dict)

    def person_spoke(self, chat: str) -> None:
        if chat in self._chains:
            self._chains[chat].hops = 0

    def may_show(self, chat: str, bot: str, now: float) -> bool:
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


class Crosstalk:
    def __init__(self, account: "Account") -> None:
        self._account = account
        self.breaker = LoopBreaker()

    def capture(self, action: Action) -> Reply | None:
        """Under `fabric`, answer a bot's send in QQ's place."""
        account, request = self._account, action.request
        is_send = request.verb in POSTS or class_of(request.verb) == "send"
        if account.config.preset != "fabric" or not action.origin.is_bot or not is_send:
            return None
        if request.verb not in _SHOWN:
            return Reply.success()
        if not action.chat:
            raise ActionError(Retcode.BAD_REQUEST, "a send needs a group_id or a user_id")
        body = account.made_up.add(account.self_id, **self._fields(action))
        account.loop.call_soon(self._show, action, body)  # after the sender has its answer
        return Reply.success({"message_id": body["message_id"]})

    def posted(self, action: Action, message_id: int | None) -> None:
        """Under `bridge`, show the others what QQ has accepted."""
        account = self._account
        if account.config.preset == "bridge" and action.origin.is_bot and action.request.verb in _SHOWN:
            fields = self._fields(action)
            self._show(
                action, compose.message(account.self_id, time.time(), message_id=message_id or 0, **fields)
            )

    def _fields(self, action: Action) -> Json:
        # Never the other person of a private chat: a bot must not be able to speak as a superuser.
        link = self._account.links.get(action.origin.link)
        user = link.self_id if link else self._account.self_id
        return {
            "chat": action.chat,
            "user": user,
            "name": action.origin.bot,
            "segments": shown_segments(action.request),
        }

    def _show(self, action: Action, body: Json) -> None:
        account, origin = self._account, action.origin
        if self.breaker.may_show(action.chat, origin.bot, time.monotonic()):
            event = Event(dumps(body))
            account.accept(
                EventRecord(account=account.self_id, link=origin.link, event=event, shown_for=origin.bot)
            )
            return
        text = f"bots keep answering each other in {action.chat}; this send is not shown to the others"
        account.stream.warn_rarely("loop", origin.link, text)
        account.stream.publish(
            Note(
                account=account.self_id,
                link=origin.link,
                kind="not_shown",
                text=text,
                seqs=[action.seq],
                reason="loop",
            )
        )

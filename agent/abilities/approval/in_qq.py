"""Shows a waiting call in QQ, and takes `/approve` and `/deny`."""

import asyncio
import math
import time
import unicodedata
from collections.abc import Callable
from functools import partial

from agent.abilities.approval.request import PendingCall
from agent.abilities.approval.spec import APPROVE, DENY, ApprovalTables
from hub.addons.context import Context
from hub.commands.command import Command, Invocation
from hub.i18n import translate
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import plain_text, quoted, text_segment
from hub.operations import OperationError
from storage.secrets import SECRETS
from storage.translatable import msg

MAX_SHOWN_CHARS = 1200
MAX_CHATS = 5000
LATE_ANSWER_S = 30
"""For this long after a call has ended, a bare `/approve` may still be meant for it."""

NOT_SHOWN = msg(
    "It is too long or holds a secret. See and approve it in the inspector or by onebot-hub agent approvals."
)


class ChatNotices:
    def __init__(self, ctx: Context, waiting: Callable[[], list[PendingCall]]) -> None:
        self._ctx, self._waiting = ctx, waiting
        self._stored_ends = ctx.state.map("approval-ends", MAX_CHATS)
        offset = time.monotonic() - time.time()
        self._last_ends = {key: end + offset for key, end in self._stored_ends.items()}
        """By chat, the monotonic time at which the last call shown there ended, or will expire."""

    def commands(self) -> list[Command]:
        approve, deny = msg("let the agent's waiting call run"), msg("refuse the agent's waiting call")
        return [
            Command("approve", ("批准",), "[code]", approve, partial(self._answer, True)),
            Command("deny", ("拒绝",), "[code]", deny, partial(self._answer, False)),
        ]

    async def show(self, request: PendingCall) -> None:
        """Post the call's notice in each chat that `approval.ask_in` selects."""
        # A masked call is not the exact one: what looks like a token could hide a command.
        is_plain = SECRETS.mask(request.call) == request.call
        request.is_shown_whole = is_plain and len(request.call) <= MAX_SHOWN_CHARS
        await asyncio.gather(*(self._post(request, place) for place in self._places(request)))

    def ended(self, request: PendingCall) -> None:
        """Record that the call has ended now, which starts the `LATE_ANSWER_S` of its chats."""
        for place in self._places(request):
            self._set_end(f"{request.run.chat.self_id}/{place}", 0)

    def _set_end(self, key: str, in_s: float) -> None:
        self._last_ends[key] = time.monotonic() + in_s
        self._stored_ends.put(key, time.time() + in_s)

    def _places(self, request: PendingCall) -> list[str]:
        """Return the chats in which the call is shown."""
        tables, chat = self._ctx.read(ApprovalTables), request.run.chat
        privates = [f"private:{user}" for user in tables.commands.superusers]
        where = tables.approval.ask_in
        if where == "nowhere" or not privates:
            return []
        return [chat.id] if where == "chat" and (chat.is_group or chat.id in privates) else privates

    async def _post(self, request: PendingCall, place: str) -> None:
        chat = request.run.chat
        key = f"{chat.self_id}/{place}"
        request.needs_code |= time.monotonic() < self._last_ends.get(key, -math.inf) + LATE_ANSWER_S
        self._set_end(key, request.seconds_left)
        params = chat_params(place) | {"message": [text_segment(self._notice(request))]}
        cause = request.run.cause_seq if place == chat.id else None
        status, reply = await chat.send("send_msg", params, cause, as_hub=True)
        if status == "ok":
            request.notices[place] = as_id(reply.message_id)
        else:
            problem = f"call {request.code} may not have been shown in {place}: {reply.reason or status}"
            self._ctx.note("approval", "agent", problem, account=chat.self_id, warn=True)

    def _notice(self, request: PendingCall) -> str:
        prefix = self._ctx.read(ApprovalTables).commands.prefix
        approve, deny = f"{prefix}approve {request.code}", f"{prefix}deny {request.code}"
        either = msg("{approve} or {deny}", approve=approve, deny=deny)
        return self._ctx.tr(
            "The agent asks for approval ({chat}, for {askers}):\n{call}\n"
            "Superusers: {answers} in {seconds} s",
            chat=request.run.chat.id,
            askers=", ".join(request.askers[:10]),
            call=request.call if request.is_shown_whole else NOT_SHOWN,
            answers=either if request.is_shown_whole else deny,
            seconds=math.ceil(request.seconds_left),
        )

    async def _answer(self, approves: bool, call: Invocation) -> str:
        typed = unicodedata.normalize("NFKC", plain_text(call.arguments)).strip()
        code = typed or self._implied_code(approves, call)
        if code is None:
            return call.tr("Give the call's code, or quote its message.")
        try:
            await self._ctx.call(APPROVE if approves else DENY, call.caller, code=code)
        except OperationError as error:
            if error.code == "forbidden":
                return translate(error, call.language)
            return call.tr("No such call is waiting. It may have been answered, or have expired.")
        return call.tr("Approved {code}.", code=code) if approves else call.tr("Denied {code}.", code=code)

    def _implied_code(self, approves: bool, call: Invocation) -> str | None:
        """Return the code that a command without one means: "" if no call fits, None if it is unclear."""
        quote, place = quoted(call.event.segments), call.event.chat
        shown = [
            one
            for one in self._waiting()
            if one.run.chat.self_id == call.caller.account and place in one.notices
        ]
        meant = [one for one in shown if quote in ("", one.notices[place])]
        if not meant:
            return ""
        return None if len(meant) > 1 or (approves and meant[0].needs_code and not quote) else meant[0].code

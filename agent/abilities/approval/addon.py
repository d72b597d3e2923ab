"""Holds a call back until a superuser or the operator has answered."""

import asyncio
import secrets
import time
from functools import partial
from typing import Literal
from weakref import WeakKeyDictionary

from agent.abilities.approval import spec
from agent.abilities.approval.in_qq import NOT_SHOWN, ChatNotices
from agent.abilities.approval.request import Decision, PendingCall, format_call
from agent.core.ability import Approver
from agent.core.run import Run
from agent.core.tools.toolbox import Intent
from hub.addons.addon import Handling, handle
from hub.addons.context import Context
from hub.commands.command import Command
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.translatable import msg

MAX_CALL_CHARS = 20_000
_REFUSED = "approvals refused"
_REFUSALS = {
    "denied": "not run: a superuser denied it. Do not try it in another way",
    "expired": "not run: nobody approved it in time",
}


class Approval(Approver[spec.ApprovalTables]):
    def __init__(self, ctx: Context, config: spec.ApprovalTables) -> None:
        super().__init__(ctx, config)
        self._requests: dict[str, PendingCall] = {}
        """By code."""
        self._run_locks: WeakKeyDictionary[Run, asyncio.Lock] = WeakKeyDictionary()
        """They let a run ask about one call at a time."""
        self._in_qq = ChatNotices(ctx, self._waiting)

    def handlers(self) -> list[Handling]:
        return [
            handle(spec.APPROVALS, self._list),
            handle(spec.APPROVE, partial(self._answer, "approved")),
            handle(spec.DENY, partial(self._answer, "denied")),
        ]

    def commands(self) -> list[Command]:
        return self._in_qq.commands()

    async def approve(self, run: Run, tool: str, intent: Intent) -> bool:
        """Wait for approval if the call needs it, and return whether it did. Raises OperationError."""
        if not self.config.approval.is_needed((tool, intent.action), intent.is_risky):
            return False
        call = format_call(tool, intent)
        if len(call) > MAX_CALL_CHARS:
            raise OperationError(f"not run: nobody can check a call of over {MAX_CALL_CHARS} characters")
        async with self._run_locks.setdefault(run, asyncio.Lock()):
            # Otherwise a member could have the model ask again and again until somebody gives in.
            if run.counts[_REFUSED]:
                raise OperationError("not run: it needs approval, which this run has been refused already")
            async with self.agent.awaiting_approval(run):
                decision = await self._ask(run, call)
        if decision.outcome != "approved":
            raise OperationError(_REFUSALS[decision.outcome], "forbidden")
        return True

    async def _ask(self, run: Run, call: str) -> Decision:
        """List the call as waiting and show it in QQ, until it is answered, expired or cancelled."""
        loop, expire_s = asyncio.get_running_loop(), self.config.approval.expire_s
        ends = time.time() + expire_s, time.monotonic() + expire_s
        request = PendingCall(self._new_code(), run, call, *ends, loop.create_future())
        self._requests[request.code] = request
        self._note(request, f"waits for approval: {call}")
        showing = self.ctx.spawn("showing a call for approval", self._in_qq.show(request))
        ending = "was withdrawn with its run"
        try:
            await asyncio.wait([request.decision], timeout=expire_s)
            decision = request.decision.result() if request.decision.done() else Decision("expired")
            ending = f"was {decision.outcome} by {decision.by}" if decision.by else "has expired"
            if decision.outcome != "approved":
                run.counts[_REFUSED] += 1
            return decision
        finally:
            del self._requests[request.code]
            showing.cancel()
            self._in_qq.ended(request)
            self._note(request, ending)

    def _new_code(self) -> str:
        """Return an unused code. It is random, so no model can guess it and no older answer fits it."""
        code = str(100_000 + secrets.randbelow(900_000))
        return self._new_code() if code in self._requests else code

    def _waiting(self) -> list[PendingCall]:
        return [request for request in self._requests.values() if not request.decision.done()]

    def _note(self, request: PendingCall, what: str) -> None:
        chat = request.run.chat
        text = f"call {request.code} of run {request.run.record.id} in {chat.id} {what}"
        self.ctx.note("approval", "agent", text, account=chat.self_id)

    async def _list(self, caller: Caller, nothing: Nothing) -> spec.WaitingCalls:
        return {"items": [request.to_result() for request in self._waiting()]}

    async def _answer(
        self, outcome: Literal["approved", "denied"], caller: Caller, asked: spec.CallCode
    ) -> spec.AnsweredCall:
        """Decide a call. A superuser sees only this account's, and may approve only one shown whole."""
        request = next((request for request in self._waiting() if request.code == asked.code), None)
        if request is None or not (caller.is_operator or request.run.chat.self_id == caller.account):
            text = msg("no call {code} is waiting. It may have been answered, or expired", code=asked.code)
            raise OperationError(text, "not_found", field="code")
        if outcome == "approved" and not (caller.is_operator or request.is_shown_whole):
            raise OperationError(NOT_SHOWN, "forbidden")
        request.decision.set_result(Decision(outcome, "the operator" if caller.is_operator else caller.user))
        return {**request.to_result(), "outcome": outcome}

"""Holds a call back until a superuser or the operator has answered."""

import asyncio
import secrets
import time
from functools import partial
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakKeyDictionary

from agent.abilities.approval.in_qq import ChatNotices
from agent.abilities.approval.request import PendingCall, Verdict, format_call
from agent.abilities.approval.spec import AnsweredCall, CallCode, WaitingCalls
from agent.core.ability import Ability
from agent.core.run import Run
from agent.core.tools.toolbox import Intent
from hub.commands.registry import Command
from hub.operations import Caller, Handler, OperationError
from observe.operations.catalog import Nothing
from storage.background import spawn

if TYPE_CHECKING:
    from agent.core.agent import Agent

MAX_CALL_CHARS = 20_000
_REFUSED = "approvals refused"
_REFUSALS = {
    "denied": "not run: a superuser denied it. Do not try it in another way",
    "expired": "not run: nobody approved it in time",
}


class Approvals(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._requests: dict[str, PendingCall] = {}
        self._run_locks: WeakKeyDictionary[Run, asyncio.Lock] = WeakKeyDictionary()
        self._in_qq = ChatNotices(self.shared, self._waiting)

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        answers = {"approve": partial(self._answer, "approved"), "deny": partial(self._answer, "denied")}
        return {"approvals": self._list, **answers}

    def commands(self) -> list[Command]:
        return self._in_qq.commands()

    async def require(self, run: Run, tool: str, intent: Intent) -> bool:
        """Returns whether it had to ask. Raises OperationError if the call may not run."""
        if not self.shared.settings.sections.approval.is_needed((tool, intent.action), intent.is_risky):
            return False
        call = format_call(tool, intent)
        if len(call) > MAX_CALL_CHARS:
            raise OperationError(f"not run: nobody can check a call of over {MAX_CALL_CHARS} characters")
        async with self._run_locks.setdefault(run, asyncio.Lock()):
            # Or a member could have the model ask until somebody gives in.
            if run.counts[_REFUSED]:
                raise OperationError("not run: it needs approval, which this run has been refused already")
            async with self.agent.runner.awaiting_approval(run):
                verdict = await self._ask(run, call)
        if verdict.outcome != "approved":
            raise OperationError(_REFUSALS[verdict.outcome], "forbidden")
        return True

    async def _ask(self, run: Run, call: str) -> Verdict:
        loop, expire_s = asyncio.get_running_loop(), self.shared.settings.sections.approval.expire_s
        ends = time.time() + expire_s, time.monotonic() + expire_s
        request = PendingCall(self._new_code(), run, call, *ends, loop.create_future())
        self._requests[request.code] = request
        self._note(request, f"waits for approval: {call}")
        showing = spawn("showing a call for approval", self._in_qq.show(request))
        ending = "was withdrawn with its run"
        try:
            await asyncio.wait([request.verdict], timeout=expire_s)
            verdict = request.verdict.result() if request.verdict.done() else Verdict("expired")
            ending = f"was {verdict.outcome} by {verdict.by}" if verdict.by else "has expired"
            run.counts[_REFUSED] += verdict.outcome != "approved"
            return verdict
        finally:
            del self._requests[request.code]
            showing.cancel()
            self._in_qq.ended(request)
            self._note(request, ending)

    def _new_code(self) -> str:
        """Random, so that an answer from before a restart fits no later call, and no model foretells it."""
        code = str(100_000 + secrets.randbelow(900_000))
        return self._new_code() if code in self._requests else code

    def _waiting(self) -> list[PendingCall]:
        return [request for request in self._requests.values() if not request.verdict.done()]

    def _note(self, request: PendingCall, what: str) -> None:
        chat = request.run.chat
        text = f"call {request.code} of run {request.run.record.id} in {chat.id} {what}"
        chat.account.stream.note("approval", "agent", text, account=chat.self_id)

    async def _list(self, caller: Caller, nothing: Nothing) -> WaitingCalls:
        return {"items": [request.to_result() for request in self._waiting()]}

    async def _answer(
        self, outcome: Literal["approved", "denied"], caller: Caller, asked: CallCode
    ) -> AnsweredCall:
        request = next((request for request in self._waiting() if request.code == asked.code), None)
        if request is None:
            raise OperationError(
                f"no call {asked.code} is waiting. It may have been answered, or expired", "not_found"
            )
        request.verdict.set_result(Verdict(outcome, "the operator"))
        return {**request.to_result(), "outcome": outcome}

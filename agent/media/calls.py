"""Wraps a call to an outside service: checks the quota, keeps a deadline, and charges the chat."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from agent.core.chat import Chat
from agent.core.paying import Bill, paying
from agent.core.run import Run
from agent.providers.types import Kind, ModelError, Usage
from hub.operations import OperationError
from storage.secrets import SECRETS

MAX_DETAIL_CHARS = 400

_REASONS: dict[Kind, str] = {
    "content_filter": "its content filter refused this",
    "context_length": "this is too large for it",
    "auth": "it does not accept the hub's key",
    "quota": "the hub's account there is used up",
    "rate_limit": "it is busy",
    "timeout": "it did not answer in time",
    "bad_request": "it refused the request",
    "unavailable": "it is not working",
}

_LOCKS: WeakValueDictionary[tuple[Chat, str], asyncio.Lock] = WeakValueDictionary()


class ServiceError(Exception):
    """A service failed. The message is for the operator only, since it can name paths and accounts."""

    def __init__(self, kind: Kind, detail: str, *, is_billed: bool = False) -> None:
        super().__init__(detail)
        self.kind, self.is_billed = kind, is_billed


@contextlib.asynccontextmanager
async def service_call(
    run: Run, purpose: str, service: str, deadline_s: float | None, estimated: Usage | None = None
) -> AsyncIterator[Bill]:
    """Charge the run's chat for the call in the block. A failure becomes an OperationError for the model.

    `estimated` is charged unless the block corrects the bill or the service refuses. A call that is given up
    is charged too, since the service may well finish it.
    """
    chat, bill = run.chat, Bill(service, estimated or Usage())
    async with _quota_lock(chat, purpose, bill.usage):
        if chat.is_spent:
            raise OperationError(chat.quota_problem if chat.is_use_unknown else "this chat's quota is spent")
        async with paying(chat, run, purpose, bill), _handling_failures(chat, purpose, deadline_s, bill):
            yield bill


def _quota_lock(chat: Chat, purpose: str, estimated: Usage) -> contextlib.AbstractAsyncContextManager[None]:
    """Return a lock if the call counts against a quota: calls at once would all pass the same check."""
    quota = chat.row.quota
    takes_money = estimated.cost and (quota.cost_per_day or quota.cost_per_month)
    takes_tokens = estimated.input + estimated.output and (quota.tokens_per_day or quota.tokens_per_month)
    if takes_money or takes_tokens:
        return _LOCKS.setdefault((chat, purpose), asyncio.Lock())
    return contextlib.nullcontext()


@contextlib.asynccontextmanager
async def _handling_failures(
    chat: Chat, purpose: str, deadline_s: float | None, bill: Bill
) -> AsyncIterator[None]:
    """Keep the deadline, and turn a service's failure into a bill, a warning and words for the model."""
    try:
        try:
            async with asyncio.timeout(deadline_s):
                yield
        except TimeoutError:
            raise ServiceError("timeout", f"no answer in {deadline_s:g} s", is_billed=True) from None
    except (ServiceError, ModelError) as error:
        if isinstance(error, ModelError):
            bill.usage = error.usage
        elif not error.is_billed:
            bill.usage = Usage()
        # Mask before the cut, which could leave a part of a key that later masking would not recognise.
        said = " ".join(SECRETS.mask(str(error)).split())[:MAX_DETAIL_CHARS]
        bill.problem = f"{error.kind}: {''.join(filter(str.isprintable, said))}"
        chat.warn(f"{purpose} by {bill.service} failed: {bill.problem}")
        raise OperationError(f"the {purpose} service failed: {_REASONS[error.kind]}") from None

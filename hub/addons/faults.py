"""Keeps an addon's fault from spreading, and puts it in words for the operator."""

import asyncio
import contextlib
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextvars import ContextVar

from hub.findings import Finding
from hub.operations import OperationError
from storage.background import report_crash
from storage.folder import StorageError
from storage.secrets import SECRETS
from storage.translatable import edited, msg, text_of

current_addon: ContextVar[str] = ContextVar("current_addon", default="")
"""The addon whose hook is running, or has started this task."""


@contextlib.contextmanager
def running(addon: str) -> Iterator[None]:
    """Run an addon's hook in the block."""
    before = current_addon.set(addon)
    try:
        with stray_cancellation_as_error():
            yield
    finally:
        current_addon.reset(before)


def report(addon: str, error: BaseException) -> None:
    """Log an addon's error, so that `doctor` shows it under the addon's name."""
    report_crash(msg("the addon {name}", name=addon), error)


@contextlib.contextmanager
def reported(addon: str) -> Iterator[None]:
    """Report an error in the block instead of raising it, so that one addon's fault spares the others."""
    try:
        with running(addon):
            yield
    except Exception as error:
        report(addon, error)


@contextlib.contextmanager
def stray_cancellation_as_error() -> Iterator[None]:
    """Raise RuntimeError for a CancelledError, unless somebody is cancelling this task.

    A hook that awaits a cancelled task raises one, which would end whoever called the hook.
    """
    try:
        yield
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError(msg("work that it waited for was cancelled")) from error


@contextlib.asynccontextmanager
async def bounded(hook: str, seconds: float) -> AsyncIterator[None]:
    """Cancel the block after `seconds`, and then raise a TimeoutError that names the hook."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            with stray_cancellation_as_error():
                yield
    except TimeoutError as error:
        if not limit.expired():
            raise
        text = msg("`{hook}` did not finish within {seconds:g} s", hook=hook, seconds=seconds)
        raise TimeoutError(text) from error


def checked(addon: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """Yield what an addon's `check` finds, and one more finding if it raises."""
    try:
        yield from check()
    except (Exception, asyncio.CancelledError) as error:
        yield failed_check(addon, error)


def failed(addon: str, problem: str, is_on: bool) -> Finding:
    """Return the finding for an addon that could not follow the config."""
    if is_on:
        text = msg("this addon failed, and keeps its last config: {problem}", problem=problem)
    else:
        text = msg("this addon failed, and is off: {problem}", problem=problem)
    return Finding("error", addon, text, code="addon_failed")


@contextlib.contextmanager
def as_internal_error(addon: str) -> Iterator[None]:
    """Report a fault in the block under the addon's name, and raise an OperationError for the caller."""
    try:
        with running(addon):
            yield
    except (OperationError, StorageError):
        raise
    except Exception as error:
        report(addon, error)
        raise OperationError(
            msg("an error in the addon {name}; see the log", name=addon), "internal"
        ) from None


def failed_check(subject: str, error: BaseException) -> Finding:
    """Return the finding for a check that raised."""
    text = msg("a check failed, so other trouble may be hidden: {error}", error=SECRETS.mask(repr(error)))
    return Finding("error", subject, text, code="check_failed")


def in_words(error: BaseException) -> str:
    """Return an error's message with the secrets masked, or its type if it has no message."""
    return edited(text_of(error), SECRETS.mask) or type(error).__name__


def with_type(error: BaseException) -> str:
    """Return an error's type and message, with the secrets masked."""
    return SECRETS.mask(f"{type(error).__name__}: {error}")


def type_and_place(error: BaseException) -> str:
    """Return an error's type and the line that raised it. Unlike its message, they can hold no secret."""
    if not (frames := list(traceback.walk_tb(error.__traceback__))):
        return type(error).__name__
    frame, line = frames[-1]
    place = f"{frame.f_globals.get('__name__')}:{line}"
    return msg("{error} at {place}", error=type(error).__name__, place=place)

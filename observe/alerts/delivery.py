"""Delivers messages by running the program `sender`."""

import asyncio
import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Mapping

from hub.i18n import Language
from hub.operations import OperationError
from hub.terminal import printable
from observe.alerts import sender
from observe.alerts.spec import AlertsConfig, AlertsTested, Destination
from observe.alerts.urls import scheme_of, without_url
from observe.alerts.wording import Message, trial_message
from storage.translatable import msg

MAX_REASON_CHARS = 200


async def deliver(messages: Mapping[str, Message | None], report: Callable[[str, str], None]) -> None:
    """Send each URL its message, or for None only check the URL. Cancelling this ends the program at once.

    `report` is called once for each URL, as soon as it is done, with what went wrong or "".
    """
    urls, waiting = list(messages), set(messages)
    problem = msg("it gave no answer within {seconds} s, or the sender failed", seconds=sender.DEADLINE_S)
    try:
        # On threads, since asyncio's own subprocesses are started on the loop.
        program = await asyncio.to_thread(_start)
        try:
            async with asyncio.timeout(sender.DEADLINE_S):
                await asyncio.to_thread(_write, program, json.dumps(list(messages.items())).encode())
                while waiting and (line := await asyncio.to_thread(_read, program)):
                    index, outcome, reason = json.loads(line)
                    waiting.remove(url := urls[index])
                    report(url, _problem(url, outcome, reason))
        finally:
            program.kill()
            await asyncio.to_thread(_close, program)
    except TimeoutError:
        pass
    except OSError as error:
        problem = msg("the sender could not be run: {reason}", reason=error.strerror)
    for url in waiting:
        report(url, problem)


async def send_test(config: AlertsConfig, language: Language) -> AlertsTested:
    """Send a test to every URL, and return how that went. Raises OperationError if there is none."""
    if not config.urls:
        raise OperationError(msg("there is nowhere to send it. Give `urls` under [alerts]"), "conflict")
    problems: dict[str, str] = {}
    await deliver(dict.fromkeys(config.urls, trial_message(config.name, language)), problems.__setitem__)
    return {"ok": not any(problems.values()), "destinations": destinations(config, problems)}


def destinations(config: AlertsConfig, problems: Mapping[str, str]) -> list[Destination]:
    """Return what may be shown of each URL, with its entry in `problems`."""
    return [
        {"number": number, "scheme": scheme_of(url), "problem": problems.get(url, "")}
        for number, url in enumerate(config.urls, 1)
    ]


def _problem(url: str, outcome: sender.Outcome, reason: str) -> str:
    if outcome == "ok":
        return ""
    if outcome == "bad_url":
        return msg("Apprise has no such service, or the URL lacks a part that the service needs")
    shown = printable(without_url(reason, url))[:MAX_REASON_CHARS].rstrip(".")
    return shown or msg("the service did not take it")


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", sender.__name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # Apprise's own log can quote a URL
    )


def _write(program: subprocess.Popen[bytes], jobs: bytes) -> None:
    assert program.stdin
    with program.stdin:
        program.stdin.write(jobs)


def _read(program: subprocess.Popen[bytes]) -> bytes:
    """Return the program's next whole line, or nothing if it has ended."""
    assert program.stdout
    line: bytes = program.stdout.readline()
    return line if line.endswith(b"\n") else b""


def _close(program: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), program:  # leaving closes its pipes, and waits for it
        pass

"""A program that sends messages through Apprise, so that the hub never imports it or waits for it.

It reads a JSON list of `[url, message]` on stdin, where no other user of the machine can see the URLs. As
each is done it prints a line of `[index, outcome, reason]`. For a message of null it only checks the URL.
"""

import json
import logging
import os
import sys
import threading
from typing import Literal

DEADLINE_S = 60
SERVICE_PATIENCE_S = 20.0
"""With Apprise's own 4 s, a slow service would be sent again what it has already taken."""

_CAUSE = "Socket Exception: "

Outcome = Literal["ok", "bad_url", "failed"]


def send(url: str, message: list[str] | None, loading: threading.Lock) -> tuple[Outcome, str]:
    with loading:
        import apprise

        service = apprise.Apprise.instantiate(url)
    if service is None:
        return "bad_url", ""
    if message is None:
        return "ok", ""
    service.socket_connect_timeout = max(service.socket_connect_timeout, SERVICE_PATIENCE_S)
    service.socket_read_timeout = max(service.socket_read_timeout, SERVICE_PATIENCE_S)
    title, body, kind = message
    # Naming the format has Apprise escape the text for a service that takes HTML or Markdown.
    result = apprise.Apprise(service).notify(
        body, title, kind, body_format=apprise.NotifyFormat.TEXT, log_level=logging.DEBUG
    )
    if result:
        return "ok", ""
    reasons = [one.message for one in result.logs() if one.level in ("WARNING", "ERROR")]
    # Only this line tells a wrong password from a dead server. For HTTP it would quote a signed URL.
    if url.lower().startswith("mailto"):
        reasons += [
            one.message.removeprefix(_CAUSE) for one in result.logs() if one.message.startswith(_CAUSE)
        ]
    return "failed", "; ".join(reasons)


def main() -> None:
    # It ends itself too, since the hub may be killed while a service hangs.
    deadline = threading.Timer(DEADLINE_S, os._exit, [1])
    deadline.daemon = True
    deadline.start()
    answers, sys.stdout = sys.stdout, sys.stderr  # a plugin's `print` must not pass for an answer
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    loading, printing = threading.Lock(), threading.Lock()

    def answer(index: int, url: str, message: list[str] | None) -> None:
        try:
            outcome, reason = send(url, message, loading)
        except Exception as error:
            outcome, reason = "failed", f"{type(error).__name__}: {error}"
        with printing:
            print(json.dumps([index, outcome, reason]), file=answers, flush=True)

    jobs = json.load(sys.stdin.buffer)
    threads = [threading.Thread(target=answer, args=(index, *job)) for index, job in enumerate(jobs)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main()

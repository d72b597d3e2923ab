"""The worker's process. The relay starts it, and says on standard input where to connect."""

import asyncio
import contextlib
import faulthandler
import gc
import json
import logging
import os
import pathlib
import sys
import threading
import traceback
from functools import partial
from typing import NoReturn

from hub import processes
from observe.crashes import Crashes
from onebot_hub.logs import set_levels
from onebot_hub.worker import messages
from onebot_hub.worker.blame import LAST_WORDS
from onebot_hub.worker.output import CaughtStream, LogSender, Prints
from onebot_hub.worker.service import Service
from onebot_hub.worker.threads import AddonPools, report_thread
from storage.background import spawn

NICENESS = 5


async def serve(port: int, token: str, hung_s: float) -> NoReturn:
    """Serve the relay, and end the process when it has gone."""
    spawn("the worker's watchdog", _keep_watchdog_waiting(hung_s))
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"{token} {os.getpid()}\n".encode())
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=partial(_let_go, writer.get_extra_info("socket").fileno()))
    crashes = Crashes()
    service = Service(reader, writer, lambda: [*crashes.findings(), *prints.findings()])
    prints = Prints(service.sources)
    sys.stdout, sys.stderr = CaughtStream(1, prints), CaughtStream(2, prints)
    threading.excepthook = partial(report_thread, service.sources)
    asyncio.get_running_loop().set_default_executor(AddonPools(service.sources))
    set_levels()
    logging.root.handlers = [crashes, LogSender(service.channel)]
    processes.watchers.append(lambda pids: service.channel.tell(messages.Programs(pids)))
    await service.channel.run()
    # If the relay has died, nothing more could be recorded. The next worker recovers as after a kill.
    processes.exit_with_children()


def _let_go(connection: int) -> None:
    """Cut an addon's fork off the connection, which it would keep open after the worker's death."""
    with pathlib.Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), connection, inheritable=False)
    logging.root.handlers = [logging.StreamHandler(sys.__stderr__)]


async def _keep_watchdog_waiting(hung_s: float) -> None:
    """If the loop stands still, print where and exit. That needs neither the relay nor the interpreter."""
    while True:
        faulthandler.dump_traceback_later(hung_s, file=2, exit=True)
        await asyncio.sleep(min(hung_s / 4, 1))


def main() -> None:
    faulthandler.enable(file=2)
    processes.tie_children()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(NICENESS)  # on a small machine, the relay comes first
    gc.set_threshold(20_000, 20, 20)
    try:
        asyncio.new_event_loop().run_until_complete(serve(**json.loads(sys.stdin.readline())))
    except BaseException:  # an addon's `sys.exit` too, which the relay can only trace by this
        os.write(2, f"\n{LAST_WORDS}\n{traceback.format_exc()}".encode(errors="replace"))
        os._exit(1)


if __name__ == "__main__":
    main()

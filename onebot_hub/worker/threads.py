"""Keeps the threads of third-party addons from harming the rest of the worker."""

import threading
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from hub.addons import faults
from onebot_hub.worker.blame import Sources, addon_of
from storage.background import report_crash
from storage.translatable import msg

P = ParamSpec("P")
T = TypeVar("T")

THREADS_PER_ADDON = 8


class AddonPools(ThreadPoolExecutor):
    """The loop's default executor. Each addon has its own threads, so it cannot use up the agent's."""

    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self._sources = sources
        self._pools = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(THREADS_PER_ADDON))

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if (addon := faults.current_addon.get()) in self._sources:
            return self._pools[addon].submit(work, *args, **kwargs)
        return super().submit(work, *args, **kwargs)


def report_thread(sources: Sources, ended: threading.ExceptHookArgs) -> None:
    """Report the error that has ended a thread, under its addon's name if it has one."""
    if (error := ended.exc_value) is None or isinstance(error, SystemExit):
        return
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(ended.exc_traceback))
    if addon := addon_of(files, dict(sources)):
        faults.report(addon, error)
    else:
        report_crash(msg("a thread of the worker"), error)

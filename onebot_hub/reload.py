"""Keeps the config that a hub runs with, and applies the file whenever it is saved."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from hub.addons.faults import type_and_place
from hub.findings import Finding
from hub.net.address import ListenError
from hub.stream import Stream
from onebot_hub.checks import check_filters
from onebot_hub.config import RESTART_KEYS, Config
from onebot_hub.loading import ConfigError, listen_failure, load
from storage.log import get_logger
from storage.translatable import msg, text_of

log = get_logger(__name__)

POLL_S = 0.25
POLLS_PER_READ = 8
"""An unchanged stamp is not trusted for longer, since some file systems keep times to 2 s."""


@dataclass
class LiveConfig:
    """The config that a hub runs with, and the way to replace it."""

    current: Config
    path: Path
    """The file, which need not exist."""
    _stream: Stream
    _apply: Callable[[Config], Awaitable[None]]
    _retention_findings: Callable[[], Iterable[Finding]]
    problem: str = ""
    """Why the saved file is not in use, if it is not."""

    async def reload(self, config: Config) -> str:
        """Put `config` to use, but for the keys that need a restart. Return why that failed, or ""."""
        running = self.current
        waiting = [key for key in RESTART_KEYS if attrgetter(key)(config) != attrgetter(key)(running)]
        admin = config.admin.model_copy(update={"url": running.admin.url})
        kept = {"data_dir": running.data_dir, "log_format": running.log_format, "admin": admin}
        try:
            await self._apply(config.model_copy(update=kept))
        except ListenError as error:
            problem = text_of(listen_failure(error, config, self.path))
            if any(address.port == error.address.port for _, _, address in running.listeners()):
                return msg(
                    "{problem}. It is this hub that has it, so this change needs a restart", problem=problem
                )
            return problem
        except Exception as error:
            log.exception("applying a config failed")
            return _fault(error)
        later = f"; {' and '.join(waiting)} will change only after a restart" if waiting else ""
        findings = [*check_filters(self.current), *self._retention_findings()]
        warnings = "".join(f"; {finding.subject}: {finding.text}" for finding in findings)
        self._stream.note(
            "config", "", f"reloaded {self.path}{later}{warnings}", warn=bool(waiting or findings)
        )
        return ""

    async def follow(self, stop: asyncio.Event) -> None:
        """Reload the file whenever it changes, until `stop` is set."""
        seen: Config | str = self.current
        content: bytes | None = None
        async for noticed in _times_to_look(self.path, stop):
            before, content = content, await asyncio.to_thread(_content_of, self.path)
            if content and content == before and not (noticed or self.problem):
                continue  # parsing a config with long lists takes a second
            found: Config | str
            try:
                found = await asyncio.to_thread(load, self.path)
            except ConfigError as error:
                found = text_of(error)
            except Exception as error:  # no file is a reason to stop relaying
                found = _fault(error)
            if found == self.current and not self.problem:  # the settings view applies before it saves
                seen = found
            # Saving again without a change retries a config whose port was taken.
            if found != seen or (noticed and self.problem):
                seen = found
                self.problem = found if isinstance(found, str) else await self.reload(found)
                if self.problem:
                    self._stream.note("config", "", f"{self.problem}. The running config stays", warn=True)


def _fault(error: Exception) -> str:
    return msg("a fault of the hub kept the config from use: {error}", error=type_and_place(error))


async def _times_to_look(path: Path, stop: asyncio.Event) -> AsyncIterator[bool]:
    """Yield whenever the file should be read: True if it has been saved since the last time.

    It polls, because symbolic links, network drives and Docker mounts send no notice of a change.
    """
    stamp = read_stamp = await asyncio.to_thread(_stamp_of, path)
    for poll in itertools.count(1):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), POLL_S)
        if stop.is_set():
            return
        before, stamp = stamp, await asyncio.to_thread(_stamp_of, path)
        is_saved = stamp != read_stamp
        if stamp == before and (is_saved or poll % POLLS_PER_READ == 0):  # else it is still being written
            read_stamp = stamp
            yield is_saved


def _content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _stamp_of(path: Path) -> tuple[int, int] | None:
    """Return the file's time and size, or None if it is not there."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size

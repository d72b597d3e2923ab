"""Applies the config file whenever it is saved."""

import asyncio
from collections.abc import AsyncIterator
from operator import attrgetter
from pathlib import Path

import watchfiles

from hub.net.address import ListenError
from onebot_hub.checks import check_config
from onebot_hub.config import RESTART_KEYS, Config
from onebot_hub.hub import Hub
from onebot_hub.loading import ConfigError, listen_failure, load
from storage.log import get_logger

log = get_logger(__name__)

SETTLE_MS = 100
LOOK_ANYWAY_MS = 2000


async def follow_config(hub: Hub, path: Path, stop: asyncio.Event) -> None:
    seen: Config | str = hub.config
    async for noticed in _times_to_look(path, stop):
        found: Config | str
        try:
            found = await asyncio.to_thread(load, path)
        except ConfigError as error:
            found = str(error)
        if found == hub.config and not hub.config_problem:  # the settings view applies before it saves
            seen = found
        # Saving again without a change retries a config whose port was taken.
        if found != seen or (noticed and hub.config_problem):
            seen = found
            hub.config_problem = found if isinstance(found, str) else await apply_config(hub, found, path)
            if hub.config_problem:
                hub.stream.note("config", "", f"{hub.config_problem}. The running config stays", warn=True)


async def _times_to_look(path: Path, stop: asyncio.Event) -> AsyncIterator[bool]:
    """True when the system has said that the file changed."""
    # The folder is watched, since editors save by replacing the file. The timed look covers symbolic
    # links, network drives and Docker mounts, which send no notice.
    try:
        async for changes in watchfiles.awatch(
            path.parent,
            watch_filter=lambda _, changed: Path(changed).name == path.name,
            recursive=False,
            step=SETTLE_MS,
            stop_event=stop,
            rust_timeout=LOOK_ANYWAY_MS,
            yield_on_timeout=True,
        ):
            yield bool(changes)
    except (OSError, RuntimeError) as error:  # such as no inotify watches left: no reason to stop relaying
        log.warning(f"cannot watch {path} ({error}); it is read every {LOOK_ANYWAY_MS / 1000:g} s instead")
    while not stop.is_set():
        try:
            await asyncio.wait_for(stop.wait(), LOOK_ANYWAY_MS / 1000)
        except TimeoutError:
            yield False


async def apply_config(hub: Hub, config: Config, path: Path) -> str:
    running = hub.config
    waiting = [key for key in RESTART_KEYS if attrgetter(key)(config) != attrgetter(key)(running)]
    admin = config.admin.model_copy(update={"url": running.admin.url})
    try:
        await hub.apply(
            config.model_copy(
                update={"data_dir": running.data_dir, "log_format": running.log_format, "admin": admin}
            )
        )
    except ListenError as error:
        is_ours = any(address.port == error.address.port for _, _, address in running.listeners())
        hint = ". It is this hub that has it, so this change needs a restart" if is_ours else ""
        return f"{listen_failure(error, config, path)}{hint}"
    later = f"; {' and '.join(waiting)} will change only after a restart" if waiting else ""
    findings = [*check_config(hub.config, hub.folder), *hub.sweeper.findings()]
    warnings = "".join(f"; {finding.subject}: {finding.text}" for finding in findings)
    hub.stream.note("config", "", f"reloaded {path}{later}{warnings}", warn=bool(waiting or findings))
    return ""

"""Maps the paths in a link's actions, carries their files, and remembers the files that failed."""

import asyncio
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from hub.action import Action
from hub.addons.addon import Handling, Traces, handle
from hub.addons.in_relay import RelayContext
from hub.addons.spec import Tables
from hub.findings import Finding
from hub.inputs import Nothing
from hub.onebot.contents import edit_files, in_form_of, parsed_params
from hub.onebot.paths import FilePath
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.onebot.requests import Request
from hub.operations import Caller, OperationError
from hub.relay.account import Account
from hub.relay.relay import no_such_link
from hub.relay.rules import Amend, Preparation
from hub.rules.paths import findings
from hub.rules.paths.folders import Folder, Place, folders_of, place_of
from hub.rules.paths.reading import CAUSES, Cause, FileReader, UnreadableError, real_folder
from hub.rules.paths.spec import PATHS, PATHS_TRY, FolderItem, Folders, PathFate, PathTrial
from hub.rules.rule import Rule
from storage.section import MIB
from storage.translatable import msg

T = TypeVar("T")

TROUBLE_LASTS_S = 3600
MAX_TROUBLES = 20
READERS = 4
LOOK_PATIENCE_S = 5
_NAMED_IN_NOTE = 5

# As Node, Go and .NET say it, and NapCat and LLOneBot of a bare path that does not exist.
_FILE_MISSING = re.compile(
    r"ENOENT|EACCES|EPERM|no such file|permission denied|(could ?not|cannot) find"
    r"|file.{0,40}(not exist|not found)"
    r"|识别URL失败|文件处理失败|(文件|路径).{0,20}不存在|未知文件类型",
    re.IGNORECASE,
)
_RETCODES: dict[Cause, Retcode] = {
    "outside": Retcode.FORBIDDEN,
    "private": Retcode.FORBIDDEN,
    "special": Retcode.FORBIDDEN,
    "too_large": Retcode.TOO_LARGE,
}


@dataclass(frozen=True)
class _Trouble:
    finding: Finding
    path: FilePath
    folder: Folder | None
    """The named folder that held the file. The trouble is over once the config has another for it."""
    tick: float


class Paths(Rule[Tables]):
    """Applies each link's `map_paths` and `carry_files`."""

    def __init__(self, ctx: RelayContext, config: Tables) -> None:
        super().__init__(ctx, config)
        self._reader = FileReader(ctx.config_folder, ctx.folder.path)
        # Its own threads, since a share that hangs would keep those that the whole hub uses.
        self._threads = ThreadPoolExecutor(READERS, "files")
        self._troubles: dict[tuple[str, FilePath], _Trouble] = {}
        """By link and by the folder that the file was directly in."""
        self._sent: Counter[tuple[str, Folder]] = Counter()
        self._is_looking = False

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def handlers(self) -> Iterable[Handling]:
        return handle(PATHS, self._list), handle(PATHS_TRY, self._try)

    def on_action(self, account: Account, action: Action) -> Amend | None:
        if not (folders := _folders(account, action.origin.link)):
            return None
        changes: dict[str, str] = {}

        def mapped(address: str, may_inline: bool) -> str:
            place = place_of(address, folders)
            if place is None or place.folder.is_carried or place.mapped == address:
                return address
            return changes.setdefault(address, place.mapped)

        params = edit_files(action.request.verb, parsed_params(action.request), mapped)
        pairs = [f"{old} became {new}" for old, new in changes.items()]
        return Amend(in_form_of(action.request, params), f"map_paths: {_listed(pairs)}") if changes else None

    def prepare_action(self, account: Account, action: Action) -> Preparation | None:
        if not (folders := _folders(account, action.origin.link)):
            return None
        # By what the bot asked, so that a path which was mapped into a carried folder is left to upstream.
        places = {
            address: place
            for address in _addresses(action.asked or action.request, only_inline=True)
            if (place := place_of(address, folders)) and place.folder.is_carried
        }
        return partial(self._carry, account, action, places) if places else None

    def action_succeeded(self, account: Account, action: Action, reply: Reply) -> None:
        link = action.origin.link
        if not ((folders := _folders(account, link)) or any(name == link for name, _ in self._troubles)):
            return
        for address in _addresses(action.asked or action.request):
            if path := FilePath.parse(address):
                self._troubles.pop((link, path.parent), None)
            if place := place_of(address, folders):
                self._sent[link, place.folder] += 1

    def action_failed(self, account: Account, action: Action, reply: Reply) -> None:
        link, reason = action.origin.link, reply.reason
        if link not in account.links:
            return
        paths = {
            one: path for one in _addresses(action.asked or action.request) if (path := FilePath.parse(one))
        }
        named = [address for address, path in paths.items() if path.name and path.name in reason]
        for address in (named or (list(paths) if _FILE_MISSING.search(reason) else []))[:1]:
            place = place_of(address, _folders(account, link))
            if place and not place.folder.is_carried:
                self._remember(findings.wrongly_mapped(link, place), place.path, place.folder)
            elif place is None and not self._is_looking:
                self._is_looking = True
                self.ctx.spawn("looking for a bot's file", self._look_for(link, paths[address]))

    def check(self) -> Iterable[Finding]:
        links = {link.name: link for link in self.ctx.relay.links()}
        for (name, _), trouble in self._troubles.items():
            if name in links and time.monotonic() - trouble.tick < TROUBLE_LASTS_S:
                place = place_of(str(trouble.path), folders_of(links[name].config))
                if (place and place.folder) == trouble.folder:
                    yield trouble.finding

    async def forget(self, traces: Traces) -> None:
        self._troubles = {key: one for key, one in self._troubles.items() if traces.user not in str(one.path)}

    async def _carry(self, account: Account, action: Action, places: dict[str, Place]) -> Amend:
        request, inlined = action.request, dict[str, str]()
        room = account.max_action_mib * MIB - request.size
        uses = Counter(_addresses(request, only_inline=True))
        for address, place in places.items():
            count = max(uses[address], 1)
            try:
                read = partial(self._reader.inline, place.folder.to, place.parts, _raw_size(room / count))
                inlined[address] = await self._off_the_loop(read)
            except UnreadableError as error:
                self._remember(
                    findings.not_carried(action.origin.link, place, error.cause), place.path, place.folder
                )
                reason = f"not sent: {place.path} was not carried: {error}"
                if error.cause == "too_large":
                    reason += f" ({_raw_size(account.max_action_mib * MIB) / MIB:.1f} MiB of files)"
                raise ActionError(_RETCODES.get(error.cause, Retcode.FAILED), reason) from None
            room -= len(inlined[address]) * count
        params = edit_files(
            request.verb, request.params, lambda one, may: inlined.get(one, one) if may else one
        )
        return Amend(params, f"carry_files: {_listed([str(place.path) for place in places.values()])}")

    async def _look_for(self, link: str, path: FilePath) -> None:
        """Find out whether the hub could read a file that upstream could not. It is not opened."""
        try:
            is_here = await self._off_the_loop(partial(_is_readable, path))
        finally:
            self._is_looking = False
        self._remember(findings.not_found_upstream(link, path, is_here), path, None)

    def _remember(self, finding: Finding, path: FilePath, folder: Folder | None) -> None:
        self._troubles.pop(key := (finding.subject, path.parent), None)
        self._troubles[key] = _Trouble(finding, path, folder, time.monotonic())
        if len(self._troubles) > MAX_TROUBLES:
            del self._troubles[next(iter(self._troubles))]

    async def _off_the_loop(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _problem_of(self, look: Callable[[], object]) -> str:
        """Return why `look` could not read something, or "" if it could."""
        try:
            async with asyncio.timeout(LOOK_PATIENCE_S):
                await self._off_the_loop(look)
        except UnreadableError as error:
            return CAUSES[error.cause]
        except TimeoutError:
            return msg("the disk does not answer")
        return ""

    async def _list(self, caller: Caller, asked: Nothing) -> Folders:
        current, items = list(self.check()), list[FolderItem]()
        for link in list(self.ctx.relay.links()):
            for folder in folders_of(link.config):
                problem = await self._problem_of(partial(real_folder, folder.to)) if folder.is_carried else ""
                own = (
                    one
                    for (name, _), one in self._troubles.items()
                    if (name, one.folder) == (link.name, folder)
                )
                texts = [one.finding.text for one in own if one.finding in current]
                items.append(
                    {
                        "link": link.name,
                        "folder": str(folder.path),
                        "how": "carried" if folder.is_carried else "mapped",
                        "to": folder.to,
                        "files": self._sent[link.name, folder],
                        "problem": problem or (texts[-1] if texts else ""),
                    }
                )
        return {"items": items}

    async def _try(self, caller: Caller, asked: PathTrial) -> PathFate:
        links = {link.name: link for link in self.ctx.relay.links()}
        if (link := links.get(asked.link)) is None:
            raise no_such_link(asked.link, links)
        if FilePath.parse(asked.path) is None:
            raise OperationError(msg("path: give a whole path, or a file:// URI"), field="path")
        if (place := place_of(asked.path, folders_of(link.config))) is None:
            return {"how": "unchanged", "to": asked.path, "problem": ""}
        if not place.folder.is_carried:
            return {"how": "mapped", "to": place.mapped, "problem": ""}

        def open_it() -> None:
            with self._reader.opened(
                place.folder.to, place.parts, _raw_size(link.account.max_action_mib * MIB)
            ):
                pass

        problem, to = await self._problem_of(open_it), str(Path(place.folder.to, *place.parts))
        return {"how": "refused" if problem else "carried", "to": to, "problem": problem}


def _folders(account: Account, name: str) -> list[Folder]:
    link = account.links.get(name)
    return folders_of(link.config) if link and (link.config.map_paths or link.config.carry_files) else []


def _addresses(request: Request, only_inline: bool = False) -> list[str]:
    """Return the addresses of the action's files. With `only_inline`, those that base64 can stand for."""
    found: list[str] = []

    def collect(address: str, may_inline: bool) -> str:
        if may_inline or not only_inline:
            found.append(address)
        return address

    edit_files(request.verb, parsed_params(request), collect)
    return found


def _raw_size(encoded: float) -> int:
    """Return how many bytes fit into this many characters of base64."""
    return int(encoded) // 4 * 3


def _is_readable(path: FilePath) -> bool:
    # On Windows, merely looking at a server's path logs in to that server.
    if path.is_on_server or not (local := Path(str(path))).is_absolute():
        return False
    return os.path.isfile(local) and os.access(local, os.R_OK)  # noqa: PTH113 - Path's can raise


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _NAMED_IN_NOTE} more" if len(items) > _NAMED_IN_NOTE else ""
    return ", ".join(items[:_NAMED_IN_NOTE]) + more

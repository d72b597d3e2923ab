"""Tools that read and search the bots' source, inside `code.scopes`."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import re2
from pydantic import Field

from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from agent.host_tools.excerpts import MAX_TEXT_CHARS, truncate
from agent.host_tools.folders import ConfinedFolder, read_text
from agent.retrieval.results import fitting
from hub.onebot.codec import Json
from hub.operations import Operation, OperationError, Rank
from observe.operations.catalog import Nothing
from storage.encoding import well_formed
from storage.secrets import SECRETS
from storage.section import Section

if TYPE_CHECKING:
    from agent.core.agent import Agent

SEARCH_S = 10
MAX_MATCHES = 60
MAX_MATCH_CHARS = 200


class ReadInput(Section):
    path: str = Field(max_length=1000)
    """A file or a folder. It starts with one of onebot_code_scopes."""
    line: int = Field(default=1, ge=1)
    """The first line, or entry, to read."""


class SearchInput(Section):
    pattern: str = Field(min_length=1, max_length=500)
    """A regular expression. Case is ignored."""
    path: str = Field(default="", max_length=1000)
    """Only in this file or folder."""
    glob: str = Field(default="*", max_length=100)
    """Only files with such a name, as *.py."""


_SCOPES = Operation("code_scopes", Nothing, Json, "The folders of the bots' source. For superusers.")
_READ = Operation(
    "read_file", ReadInput, Json, "Read a file of the bots' source, or list a folder. For superusers."
)
_SEARCH = Operation("search_files", SearchInput, Json, "Find lines in the bots' source. For superusers.")


class Files(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        # Apart from the loop's own pool, which the relay's DNS look-ups need.
        self._worker = ThreadPoolExecutor(1, "files")
        self._tools: list[Tool[Any]] = [
            Tool("host", _SCOPES, self._list_scopes, Rank.SUPERUSER),
            self._reading(_READ, self._read),
            self._reading(_SEARCH, self._search),
        ]

    def tools(self, chat: Chat) -> list[Tool[Any]]:
        return self._tools

    async def close(self) -> None:
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)

    def _reading(self, operation: Operation[Any, Any], read: Callable[[Any], Json]) -> Tool[Any]:
        async def vet(run: Run, asked: ReadInput | SearchInput) -> Intent:
            if asked.path:
                await asyncio.wrap_future(self._worker.submit(self._find, asked.path))
            # In a private chat too: a page, a bundle or a notice can bring in words that ask for the file.
            return Intent(asked.model_dump(exclude_defaults=True), is_risky=True)

        async def handle(run: Run, asked: Any) -> Json:
            return await asyncio.wrap_future(self._worker.submit(read, asked))

        return Tool("host", operation, handle, Rank.SUPERUSER, vet)

    async def _list_scopes(self, run: Run, nothing: Nothing) -> Json:
        return {"scopes": self.shared.settings.code.scopes}

    def _scopes(self) -> list[str]:
        return list(dict.fromkeys(one for some in self.shared.settings.code.scopes.values() for one in some))

    def _find(self, given: str) -> tuple[str, ConfinedFolder, Path]:
        """The scope as the config spells it, its folder, and the real path."""
        base = self.shared.settings.config_folder
        wanted = _absolute(base, given)
        roots = {scope: _absolute(base, scope) for scope in self._scopes()}
        holders = [scope for scope, root in roots.items() if wanted.is_relative_to(root)]
        if not holders:
            raise OperationError(f"path: it must be inside one of {', '.join(roots)}", "forbidden")
        scope = max(holders, key=lambda one: len(roots[one].parts))
        folder = ConfinedFolder.at(roots[scope], base, self.shared.folder.path)
        return scope, folder, folder.find(wanted.relative_to(roots[scope]).as_posix())

    def _read(self, asked: ReadInput) -> Json:
        _, folder, path = self._find(asked.path)
        if path.is_dir():
            lines = [well_formed(entry.name) + "/" * entry.is_dir() for entry in folder.entries(path)]
        else:
            lines = self._lines(path)
        if asked.line > max(len(lines), 1):
            raise OperationError(f"line: it has only {len(lines)}")
        rest = "\n".join(lines[asked.line - 1 : asked.line + MAX_TEXT_CHARS])
        if (text := truncate(rest)) == rest:
            return {"lines": len(lines), "text": text}
        whole_lines = text.rpartition("\n")[0] if "\n" in text else f"{text}[the line is cut]"
        return {
            "lines": len(lines),
            "text": whole_lines,
            "next_line": asked.line + whole_lines.count("\n") + 1,
        }

    def _search(self, asked: SearchInput) -> Json:
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        try:
            pattern = re2.compile(well_formed(asked.pattern), options)
        except re2.error:
            raise OperationError("pattern: not a regular expression. Put a \\ before ( [ + * or ?") from None
        found: list[Json] = []
        unread: dict[str, list[str]] = {}
        deadline, note = time.monotonic() + SEARCH_S, ""
        for name, path in self._files(asked):
            if len(found) > MAX_MATCHES or time.monotonic() > deadline:
                note = "not every file was searched"
                break
            try:
                found += [
                    {"path": name, "line": number, "text": _around(line, match.start())}
                    for number, line in enumerate(self._lines(path), 1)
                    if (match := pattern.search(line))
                ]
            except OperationError as error:
                unread.setdefault(str(error), []).append(name)
        passed_over = [{"files": len(names), "first": names[0], "why": why} for why, names in unread.items()]
        items = fitting([*passed_over, *found[:MAX_MATCHES]])[len(passed_over) :]
        note = "there are more" if len(items) < len(found) else note
        result: Json = {"items": items} | ({"note": f"{note}: narrow the search"} if note else {})
        return result | ({"not_searched": passed_over} if unread else {})

    def _files(self, asked: SearchInput) -> Iterator[tuple[str, Path]]:
        for start in [asked.path] if asked.path else self._scopes():
            try:
                scope, folder, path = self._find(start)
            except OperationError as error:
                raise OperationError(f"{start}: {error}") from None
            for file in folder.files(path):
                if fnmatch(file.name, asked.glob.rpartition("/")[2]):
                    yield well_formed(Path(scope, folder.name_of(file)).as_posix()), file

    def _lines(self, path: Path) -> list[str]:
        """Masked before a search, which could otherwise find a key out letter by letter."""
        return SECRETS.mask(read_text(path)).removesuffix("\n").split("\n")


def _absolute(base: Path, given: str) -> Path:
    """Without a look at the disk."""
    path = well_formed(given).replace("\\", "/")
    return Path(os.path.abspath(base / (Path(path).expanduser() if path.startswith("~/") else path)))  # noqa: PTH100


def _around(line: str, at: int) -> str:
    start = max(at - MAX_MATCH_CHARS // 2, 0) if len(line) > MAX_MATCH_CHARS else 0
    return line[start : start + MAX_MATCH_CHARS].strip()

"""Offers the tools that read and search the bots' source, inside `code.scopes`."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import re2
from pydantic import Field

from agent.abilities.files.spec import FilesTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from agent.host_tools.excerpts import MAX_TEXT_CHARS, fitting, truncate
from agent.host_tools.folders import ConfinedFolder, read_text
from hub.addons.context import Context
from hub.inputs import Nothing
from hub.onebot.codec import Json
from hub.operations import Access, Operation, OperationError, Rank
from storage.encoding import well_formed
from storage.secrets import SECRETS
from storage.section import Section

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


def _operation(name: str, takes: type[Section], summary: str) -> Operation[Any, Json]:
    return Operation(name, takes, Json, f"{summary} For superusers.", access=Access(Rank.SUPERUSER))


_SCOPES = _operation("code_scopes", Nothing, "The folders of the bots' source.")
_READ = _operation("read_file", ReadInput, "Read a file of the bots' source, or list a folder.")
_SEARCH = _operation("search_files", SearchInput, "Find lines in the bots' source.")


class Files(Ability[FilesTables]):
    def __init__(self, ctx: Context, config: FilesTables) -> None:
        super().__init__(ctx, config)
        # Not the loop's own pool, which the relay's DNS look-ups need.
        self._worker = ThreadPoolExecutor(1, "files")
        self._tools: list[Tool[Any, Any]] = [
            Tool("host", _SCOPES, self._list_scopes),
            self._reading(_READ, self._read),
            self._reading(_SEARCH, self._search),
        ]

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return self._tools

    async def close(self) -> None:
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)

    def _reading(self, operation: Operation[Any, Any], read: Callable[[Any], Json]) -> Tool[Any, Any]:
        """Return a tool that calls `read` on the worker thread, after approval."""

        async def vet(run: Run, asked: ReadInput | SearchInput) -> Intent:
            if asked.path:
                await asyncio.wrap_future(self._worker.submit(self._find, asked.path))
            # Risky in a private chat too: a page, a bundle or a notice can tell the model to read a file.
            return Intent(asked.model_dump(exclude_defaults=True), is_risky=True)

        async def handler(run: Run, asked: Any) -> Json:
            return await asyncio.wrap_future(self._worker.submit(read, asked))

        return Tool("host", operation, handler, vet=vet)

    async def _list_scopes(self, run: Run, nothing: Nothing) -> Json:
        return {"scopes": self.config.code.scopes}

    def _scopes(self) -> list[str]:
        return list(dict.fromkeys(one for some in self.config.code.scopes.values() for one in some))

    def _find(self, given: str) -> tuple[str, ConfinedFolder, Path]:
        """Return the path's scope as the config spells it, that scope's folder, and the real path."""
        base = self.ctx.config_folder
        wanted = _absolute(base, given)
        roots = {scope: _absolute(base, scope) for scope in self._scopes()}
        holders = [scope for scope, root in roots.items() if wanted.is_relative_to(root)]
        if not holders:
            raise OperationError(f"path: it must be inside one of {', '.join(roots)}", "forbidden")
        scope = max(holders, key=lambda one: len(roots[one].parts))
        folder = ConfinedFolder.at(roots[scope], base, self.ctx.folder.path)
        return scope, folder, folder.find(wanted.relative_to(roots[scope]).as_posix())

    def _read(self, asked: ReadInput) -> Json:
        _, folder, path = self._find(asked.path)
        if path.is_dir():
            lines = [well_formed(one.name) + ("/" if one.is_dir() else "") for one in folder.entries(path)]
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
        """Return the file's lines, masked: a search could otherwise find out a key letter by letter."""
        return SECRETS.mask(read_text(path)).removesuffix("\n").split("\n")


def _absolute(base: Path, given: str) -> Path:
    """Return the path made absolute, without a look at the disk."""
    path = well_formed(given).replace("\\", "/")
    return Path(os.path.abspath(base / (Path(path).expanduser() if path.startswith("~/") else path)))  # noqa: PTH100


def _around(line: str, at: int) -> str:
    start = max(at - MAX_MATCH_CHARS // 2, 0) if len(line) > MAX_MATCH_CHARS else 0
    return line[start : start + MAX_MATCH_CHARS].strip()

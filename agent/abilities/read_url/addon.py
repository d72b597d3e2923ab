"""Offers the tool `onebot_read_url`."""

import asyncio
import re
import subprocess
import sys
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import Field

from agent.abilities.read_url.spec import ReadUrlTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from agent.host_tools.excerpts import excerpt
from agent.host_tools.programs import run_program
from hub.addons.context import Context
from hub.net.fetch import Fetched, FetchError, fetch_typed
from hub.onebot.codec import Json, loads
from hub.operations import ANYONE, Operation, OperationError
from storage.section import MIB, Section

MAX_BYTES = 3 * MIB
MAX_PER_RUN = 10
PARSE_S = 15

_TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml)")


class PageInput(Section):
    url: str = Field(max_length=2000)
    offset: int = Field(default=0, ge=0)
    """A next_offset, to read on."""


_READ = Operation("read_url", PageInput, Json, "Read a public web page as text.", access=ANYONE)


class ReadUrl(Ability[ReadUrlTables]):
    def __init__(self, ctx: Context, config: ReadUrlTables) -> None:
        super().__init__(ctx, config)
        self._pages: WeakKeyDictionary[Run, dict[str, tuple[Json, str]]] = WeakKeyDictionary()
        """Each run's pages by URL, so that reading on does not fetch a page again and find it changed."""
        self._parsing = asyncio.Lock()

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool("web", _READ, self._read)]

    async def _read(self, run: Run, asked: PageInput) -> Json:
        pages, url = self._pages.setdefault(run, {}), asked.url.strip()
        if url not in pages:
            run.counts["pages"] += 1
            if run.counts["pages"] > MAX_PER_RUN:
                raise OperationError(f"not read: {MAX_PER_RUN} pages in one run at most")
            hosts = self.config.read_url.trusted_hosts
            try:
                page = await fetch_typed(url, MAX_BYTES, hosts, key="read_url.trusted_hosts")
            except FetchError as error:
                raise OperationError(str(error)) from None
            pages[url] = await self._text_of(page)
        about, text = pages[url]
        return about | excerpt(text, asked.offset)

    async def _text_of(self, page: Fetched) -> tuple[Json, str]:
        """Return what is told with each excerpt of the page, and its text."""
        if not _TEXT_TYPES.fullmatch(page.content_type):
            raise OperationError(f"it is {page.content_type[:60]}, not a page or text")
        charset = "".join(filter(str.isprintable, page.charset or ""))[:40]  # fit for a command line
        command = [sys.executable, "-P", "-m", f"{__package__}.page_text", page.content_type, charset]
        async with self._parsing:
            ending = await run_program(command, PARSE_S, b"".join(page.chunks), stderr=subprocess.DEVNULL)
        if ending.exit_code != 0:
            raise OperationError("the page could not be turned into text")
        title, text, guess = loads(ending.output)
        if not text.strip():
            raise OperationError("the page has no text. A script may draw it, and none is run")
        about = {"title": title, "guessed_encoding": guess}
        return {key: value for key, value in about.items() if value}, text

"""Calls a hub's operations over the admin API, for the command line, the inspector and MCP."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Self, cast

import aiohttp
import msgspec

from hub.filters.lists import Lists
from hub.i18n import Language
from hub.net.dialer import bearer
from hub.onebot.codec import Json, dumps
from hub.operations import API_CALLER, Caller, Operation, OperationError, Registry, Result
from observe.admin.token import saved_token
from observe.admin.wire import API, VIA_HEADER, general_code, translated
from observe.config import TOKEN_VARIABLE
from observe.history.operations import HistoryOperations
from observe.history.queries import History
from storage.folder import DataFolder
from storage.translatable import Translatable, msg

_LONGEST_PAGE = 256 * 1024 * 1024


class HubDownError(OperationError):
    """Nothing answers at the admin URL, or the hub went away in the middle of a call."""


class Client:
    """A connection to a hub. Its errors are English, and `hub.i18n.translate` gives them in `language`."""

    def __init__(
        self,
        url: str,
        token: str,
        folder: DataFolder | None = None,
        patience_s: float = 3600,
        language: Language | None = None,
        read_lists: Callable[[], Lists] = Lists,
    ) -> None:
        """While the hub is stopped, history is read from `folder`, after up to `patience_s` of indexing.

        `read_lists` then gives the shared lists. It may block.
        """
        self._read_lists = read_lists
        self.url = url.rstrip("/")
        self.language = language
        """The language of the marked strings in results. It may be changed between calls."""
        self.caller: Caller = API_CALLER
        """MCP_CALLER if a model makes the calls."""
        self._token, self._folder, self._patience_s = token, folder, patience_s
        self._offline: tuple[History, Registry] | None = None

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_connect=5))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()
        await self._close_offline()

    @property
    def unindexed_bytes(self) -> int:
        """How much must still be indexed before a query of a stopped hub is answered."""
        return self._offline[0].index.behind_bytes if self._offline else 0

    async def run(self, operation: Operation[Any, Result], /, **arguments: Any) -> Result:
        """Call an operation that the code names, so that its result has a type."""
        return cast(Result, await self.call(operation.name, **arguments))

    async def run_in_english(self, operation: Operation[Any, Result], /, **arguments: Any) -> Result:
        """Do what `run` does, whatever `language` is: for a result that is copied or saved."""
        return cast(Result, await self._call(operation.name, arguments, None))

    def watch(self, operation: Operation[Any, Result], /, **arguments: Any) -> AsyncIterator[Result]:
        """Follow an operation that the code names, so that its pages have a type."""
        return cast(AsyncIterator[Result], self.follow(operation.name, **arguments))

    async def call(self, name: str, /, **arguments: Any) -> Json:
        """Call an operation by name. Raises OperationError, or HubDownError if nothing can answer."""
        return await self._call(name, arguments, self.language)

    async def _call(self, name: str, arguments: Json, language: Language | None) -> Json:
        try:
            async with self._post(name, arguments, language) as response:
                return _decode(await response.read())
        except HubDownError:
            registry = self._offline_registry()
            if name not in registry:
                raise
        result = await registry.call(name, self.caller, arguments)
        return cast(Json, translated(result, language)) if language else result

    async def follow(self, name: str, /, **arguments: Any) -> AsyncIterator[Json]:
        """Yield the first page, then each change, until it raises: HubDownError when the hub stops."""
        limits = aiohttp.ClientTimeout(sock_connect=5, sock_read=60)
        async with self._post(f"{name}/stream", arguments, self.language, limits) as response:
            while line := await response.content.readline(max_line_length=_LONGEST_PAGE):
                yield _decode(line)
        raise self._down()

    @contextlib.asynccontextmanager
    async def _post(
        self,
        path: str,
        arguments: Json,
        language: Language | None,
        limits: aiohttp.ClientTimeout | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        token = self._token or (saved_token(self._folder) if self._folder else "")
        if not (token.isascii() and token.isprintable()):
            raise OperationError(msg("the admin token may hold only ASCII letters, digits and punctuation"))
        try:
            async with self._http.post(
                f"{self.url}{API}/{path}",
                params={"language": language} if language else None,
                data=dumps(arguments),
                headers={**bearer(token), VIA_HEADER: self.caller.via},
                timeout=limits or self._http.timeout,
            ) as response:
                if response.status != 200:
                    error = _error_of(response.status, await response.read())
                    is_about_token = response.status in (401, 403) and error.code != "forbidden"
                    raise self._refused(token) if is_about_token else error
                await self._close_offline()
                yield response
        except (aiohttp.ClientError, TimeoutError):
            raise self._down() from None

    def _refused(self, token: str) -> OperationError:
        if token or self._folder:
            return OperationError(
                msg("the hub at {url} refused the admin token. Is it another hub?", url=self.url),
                "wrong_token",
            )
        return OperationError(
            msg("the hub needs its admin token. Give --token, or set {variable}", variable=TOKEN_VARIABLE),
            "unauthorized",
        )

    def _down(self) -> HubDownError:
        return HubDownError(
            msg("no hub answers at {url}. Start it with `onebot-hub run`", url=self.url), "unavailable"
        )

    def _offline_registry(self) -> Registry:
        if self._folder is None or not self._folder.path.is_dir():
            return Registry()
        if self._offline is None:
            self._offline = history, registry = History(self._folder), Registry()
            history.index.start()
            lists = partial(asyncio.to_thread, self._read_lists)
            HistoryOperations(history, None, self._patience_s, lists).register(registry)
        return self._offline[1]

    async def _close_offline(self) -> None:
        if self._offline:
            (history, _), self._offline = self._offline, None
            await asyncio.to_thread(history.index.close)


def _error_of(status: int, content: bytes) -> OperationError:
    """Return the error that an answer describes. The answer of an older hub has only `error`."""
    try:
        body = _decode(content)
    except OperationError as error:
        return error
    text = str(body.get("error", ""))
    if message := body.get("message"):
        text = Translatable(str(message), {}, english=text)
    return OperationError(text, body.get("code") or general_code(status), body.get("field", ""))


def _decode(body: bytes) -> Json:
    try:
        return msgspec.json.decode(body, type=Json)
    except msgspec.DecodeError:
        raise OperationError(msg("what answers at the admin URL is not onebot-hub"), "bad_gateway") from None

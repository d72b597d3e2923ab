"""The edits that have not been saved, and the form as the hub says they would leave it."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any

from hub.i18n import tr
from hub.operations import Operation, OperationError, Result
from observe.admin.client import Client
from onebot_hub.settings.spec import SAVE, SETTINGS, DiffLine, KeyProblem, Node, SettingsTree

KeyPath = tuple[str | int, ...]
Edits = Mapping[KeyPath, Any]
"""New values by path. None removes a key or an entry."""


class FileChangedError(OperationError):
    """The config file changed and was read again, so an earlier path may now mean another row."""


def path_of(node: Node | KeyProblem) -> KeyPath:
    return tuple(node["path"])


def error_of(problem: KeyProblem) -> OperationError:
    """Return a problem as an error, which a form shows at the field of the problem's key."""
    key = problem["key"]
    return OperationError(f"{key}: {problem['text']}", field=key.rpartition(".")[2])


def is_under(path: KeyPath, table: KeyPath) -> bool:
    return path[: len(table)] == table


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("children", ()):
        yield from walk(child)


class Staging:
    """Keeps the unsaved edits, and the config's tree, diff and problems as they would leave it."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._edits: dict[KeyPath, Any] = {}
        self._lock = asyncio.Lock()
        self._saved_rows: dict[KeyPath, list[str]] = {}
        self._version = ""
        self.file = ""
        self.diff: list[DiffLine] = []
        self.problems: list[KeyProblem] = []
        self.nodes: dict[KeyPath, Node] = {}
        self.cursor: KeyPath = ()

    def value(self, *path: str | int) -> str:
        """Return the value at `path` as it is shown, or else its default."""
        node = self.nodes.get(path)
        return (node.get("value") or node["default"] or "") if node else ""

    def is_removed(self, path: KeyPath) -> bool:
        """Return whether `path` is, or lies in, an entry that is staged for removal."""
        return any(
            self.nodes[path[: end - 1]]["kind"] != "table" and not self.nodes[path[:end]]["is_set"]
            for end in range(1, len(path) + 1)
        )

    def free_row(self, table: KeyPath) -> int:
        return max((int(row["path"][-1]) + 1 for row in self.nodes[table]["children"]), default=0)

    def problems_under(self, path: KeyPath) -> list[KeyProblem]:
        return [problem for problem in self.problems if is_under(path_of(problem), path)]

    async def refresh(self) -> None:
        async with self._lock:
            if self._edits:
                await self._show(self._edits)
            else:
                await self._read_anew()

    async def stage(self, edits: Edits) -> None:
        """Add edits. Raises OperationError if one of their values is wrong; other problems may stay."""
        async with self._lock:
            given = dict(_key_by_key(edits))
            staged = self._without(*edits) | given
            removed = {path for path, value in edits.items() if value is None}
            form = await self._call(SETTINGS, staged)
            for problem in form["problems"]:
                if path_of(problem) in given.keys() - removed:
                    raise error_of(problem)
            self._take(staged, form)

    async def undo(self, path: KeyPath) -> None:
        async with self._lock:
            await self._show(self._without(path))

    async def save(self) -> None:
        async with self._lock:
            await self._call(SAVE, self._edits)
            self._edits = {}
            await self._read_anew()

    async def ask(self, operation: Operation[Any, Result], **arguments: Any) -> Result:
        return await self._call(operation, self._edits, **arguments)

    def _without(self, *paths: KeyPath) -> dict[KeyPath, Any]:
        edits = self._edits.items()
        return {at: value for at, value in edits if not any(is_under(at, path) for path in paths)}

    async def _read_anew(self) -> None:
        self._take({}, await self._client.run(SETTINGS))

    async def _show(self, edits: Edits) -> None:
        self._take(edits, await self._call(SETTINGS, edits))

    def _take(self, edits: Edits, form: SettingsTree) -> None:
        self._edits = dict(edits) if form["diff"] else {}
        self.file, self._version = form["file"], form["version"]
        self.diff, self.problems = form["diff"], form["problems"]
        self.nodes = {path_of(node): node for node in walk(form["root"])}
        if not form["diff"]:
            self._saved_rows = {
                path: [row["name"] for row in node["children"]]
                for path, node in self.nodes.items()
                if node["kind"] == "rows"
            }

    async def _call(self, operation: Operation[Any, Result], edits: Edits, **arguments: Any) -> Result:
        listed = [{"path": path, "value": value} for path, value in edits.items()]
        try:
            return await self._client.run(operation, edits=listed, version=self._version, **arguments)
        except OperationError as error:
            if error.code != "conflict":
                raise
        dropped = await self._carry_over()
        raise FileChangedError(
            tr(
                "The file changed meanwhile and was read again. "
                "Edits that no longer fit were dropped: {count}.",
                count=dropped,
            )
            if dropped
            else tr(
                "The file changed meanwhile, so this was not done. It was read again; "
                "check your changes once more."
            )
        )

    async def _carry_over(self) -> int:
        """Apply the edits to the file as it is now, and return how many had to be dropped.

        Those in a list whose rows have changed are dropped, since they could hit the wrong row.
        """
        edits, rows = self._edits, self._saved_rows
        await self._read_anew()
        moved = [path for path, names in rows.items() if self._saved_rows.get(path) != names]
        kept = {at: value for at, value in edits.items() if not any(is_under(at, path) for path in moved)}
        try:
            await self._show(kept)
        except OperationError:
            return len(edits)
        return len(edits) - len(kept)


def _key_by_key(edits: Edits) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the edits with each new entry split into its keys, so that each can be undone."""
    for path, value in edits.items():
        if isinstance(value, dict):
            yield path, {}
            yield from (((*path, key), item) for key, item in value.items())
        else:
            yield path, value

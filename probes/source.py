"""Finds NoneBot matchers in plugin source, from its syntax tree. Nothing is imported or run."""

import ast
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hub.filters.language import FilterError
from probes.patterns import compile_python_regex
from storage.translatable import msg

MAX_FILES = 5000
MAX_FILE_BYTES = 1024 * 1024

_FIRST_PARAMETER = {
    "on_command": "cmd",
    "on_shell_command": "cmd",
    "on_alconna": "command",
    "on_regex": "pattern",
    "on_keyword": "keywords",
    "on_startswith": "msg",
    "on_endswith": "msg",
    "on_fullmatch": "msg",
}
_GROUP_METHODS = {"command": "on_command", "shell_command": "on_shell_command"}
_FLAGS = {
    "i": r"\bre\.I\b|\bIGNORECASE\b|ignorecase=True",
    "s": r"\bre\.S\b|\bDOTALL\b",
    "m": r"\bre\.M\b|\bMULTILINE\b",
}
_COMMANDS = ("on_command", "on_shell_command", "on_alconna")


@dataclass(frozen=True)
class Matcher:
    """A call in a plugin's source, such as `on_command(…)`, that says which messages it answers."""

    kind: str
    words: tuple[str, ...]
    file: Path
    line: int
    needs_mention: bool
    has_permission: bool
    flags: str
    """As in a regex: `i` ignores case."""
    needs_space: bool

    @property
    def place(self) -> str:
        return msg("{kind} at {file}:{line}", kind=self.kind, file=self.file, line=self.line)

    @property
    def is_readable(self) -> bool:
        """Whether it can be judged: its words are literals, and a regex needs no backtracking."""
        try:
            for word in self.words if self.kind == "on_regex" else ():
                compile_python_regex(word, self.flags)
        except FilterError:
            return False
        return bool(self.words)

    def matching_word(self, text: str, command_start: Sequence[str]) -> str | None:
        words = [word for word in self.words if self._matches(word, text, command_start)]
        return max(words, key=len, default=None)

    def _matches(self, word: str, text: str, command_start: Sequence[str]) -> bool:
        if self.kind == "on_regex":
            return compile_python_regex(word, self.flags).search(text.encode()) is not None
        if "i" in self.flags:
            word, text = word.casefold(), text.casefold()
        if self.kind in _COMMANDS:
            starts = [*command_start, ""] if self.kind == "on_alconna" else command_start
            rests = [text.removeprefix(start + word) for start in starts if text.startswith(start + word)]
            return any(not (self.needs_space and rest[:1].strip()) for rest in rests)
        tests = {
            "on_keyword": word in text,
            "on_startswith": text.startswith(word),
            "on_endswith": text.endswith(word),
        }
        return tests.get(self.kind, text == word)


def scan(base: Path, scope: str) -> tuple[list[Matcher], list[str]]:
    """Return the matchers under a folder, and what could not be read."""
    folder = (base / Path(scope).expanduser()).resolve()
    if not folder.exists():
        return [], [msg("{folder} does not exist", folder=folder)]
    matchers: list[Matcher] = []
    problems: list[str] = []
    for count, file in enumerate(_python_files(folder)):
        if count >= MAX_FILES:
            text = msg("{folder} has over {count} files; the rest were not read", folder=folder, count=count)
            return matchers, [*problems, text]
        try:
            stat = file.stat()
            if stat.st_size > MAX_FILE_BYTES:
                raise ValueError(msg("it is over 1 MiB"))
            for matcher in _read(file, stat.st_mtime_ns, stat.st_size):
                if matcher.is_readable:
                    matchers.append(matcher)
                else:
                    problems.append(msg("{place} cannot be judged without running it", place=matcher.place))
        except (OSError, SyntaxError, ValueError, RecursionError) as error:
            problems.append(msg("{file} was not read: {error}", file=file, error=error))
    return matchers, problems


def _python_files(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
    for parent, folders, files in os.walk(folder):
        is_environment = {name for name in folders if Path(parent, name, "pyvenv.cfg").exists()}
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in is_environment)
        yield from (Path(parent, name) for name in sorted(files) if name.endswith(".py"))


@lru_cache(maxsize=MAX_FILES)
def _read(file: Path, changed: int, size: int) -> tuple[Matcher, ...]:
    """Return a file's matchers. `changed` and `size` only make the cache notice an edit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of somebody else's "\d"
        tree = ast.parse(file.read_bytes())
    names: dict[str, ast.expr] = {}
    imported: dict[str, str] = {}
    calls = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
        elif isinstance(node, ast.alias) and node.asname:
            imported[node.asname] = node.name
        elif isinstance(node, ast.Call):
            calls.append(node)
    reader = _Reader(file, names, imported)
    return tuple(filter(None, map(reader.matcher, calls)))


@dataclass
class _Reader:
    """Reads the matchers of one file, following its plain assignments and renamed imports."""

    file: Path
    names: dict[str, ast.expr]
    imported: dict[str, str]

    def matcher(self, call: ast.Call) -> Matcher | None:
        kind, prefixes = self._called(call), [""]
        group = self._resolve(call.func.value) if isinstance(call.func, ast.Attribute) else None
        if kind in _GROUP_METHODS and isinstance(group, ast.Call) and self._called(group) == "CommandGroup":
            kind = _GROUP_METHODS[kind]
            prefixes = [f"{word}." for arg in group.args[:1] for word in self._words(arg, True)]
        if kind not in _FIRST_PARAMETER:
            return None
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        first = call.args[0] if call.args else keywords.get(_FIRST_PARAMETER[kind])
        is_command = kind in _COMMANDS
        words = [prefix + word for prefix in prefixes for word in self._words(first, is_command)]
        words += self._words(keywords.get("aliases"), is_command)
        rest = " ".join(ast.unparse(part) for part in (*call.args[1:], *call.keywords))
        flags = "".join(flag for flag, signs in _FLAGS.items() if re.search(signs, rest))
        if kind == "on_alconna":  # it takes the arguments in the same string: "roll <dice>"
            words = [word.partition(" ")[0] for word in words]
        is_spaced = kind == "on_alconna" and not self._is_compact(first)
        return Matcher(
            kind,
            tuple(filter(None, words)),
            self.file,
            call.lineno,
            needs_mention="to_me(" in rest,
            has_permission="permission" in keywords,
            flags=flags,
            needs_space=is_spaced or "force_whitespace=True" in rest,
        )

    def _is_compact(self, command: ast.expr | None) -> bool:
        command = self._resolve(command)
        return command is not None and "compact=True" in ast.unparse(command)

    def _called(self, call: ast.Call) -> str:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        return self.imported.get(name, name)

    def _resolve(self, node: ast.expr | None) -> ast.expr | None:
        return self.names.get(node.id) if isinstance(node, ast.Name) else node

    def _words(self, node: ast.expr | None, is_command: bool) -> list[str]:
        node = self._resolve(node)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return [node.value]
        if isinstance(node, ast.Tuple | ast.Set | ast.List):
            words = [word for part in node.elts for word in self._words(part, is_command)]
            # A command's tuple is one command in several parts: ("a", "b") is a.b
            return [".".join(words)] if is_command and isinstance(node, ast.Tuple) else words
        if isinstance(node, ast.Call) and self._called(node) in ("Alconna", "compile"):
            names = [self._resolve(argument) for argument in node.args[:2]]
            return [
                name.value for name in names if isinstance(name, ast.Constant) and isinstance(name.value, str)
            ][:1]
        return []

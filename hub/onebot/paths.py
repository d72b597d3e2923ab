"""Paths as bots write them. They belong to another machine, so nothing here looks at a disk."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

from storage.translatable import msg

LONGEST_PATH = 4096

_SCHEME = re.compile(r"file:(//localhost(?=/))?", re.IGNORECASE)
_DRIVE = re.compile(r"(?://\?/|/*)([A-Za-z]:)(?=/|$)")
_SERVER = "//"


@dataclass(frozen=True)
class FilePath:
    """A whole path of Windows or of any other system, without `.` and `..`."""

    root: str
    """`/`, a drive such as `C:`, or `//` before the name of a Windows server."""
    parts: tuple[str, ...]
    is_uri: bool = field(default=False, compare=False)

    @classmethod
    def parse(cls, address: Any) -> "FilePath | None":
        """Return the path in a `file:` URI or a bare whole path, or None for anything else."""
        if type(address) is not str or len(address) > LONGEST_PATH:
            return None
        scheme = _SCHEME.match(address)
        # Decoded first, so that an encoded `..` or slash counts as one.
        spelled = unquote(address[scheme.end() :]) if scheme else address
        text = spelled.replace("\\", "/")
        if drive := _DRIVE.match(text):
            root, text = drive[1].upper(), text[drive.end() :]
        elif spelled.startswith("\\\\") or (scheme and re.match("//[^/]", text)):
            root = _SERVER
        elif text.startswith("/"):  # `file:////app` is what f"file:///{path}" gives
            root = "/"
        else:
            return None
        parts: list[str] = []
        for part in text.split("/"):
            if part == "..":
                del parts[-1:]
            elif part not in ("", "."):
                parts.append(part)
        return cls(root, tuple(parts), bool(scheme))

    @classmethod
    def of(cls, address: str) -> "FilePath":
        """Do as `parse` does, but raise ValueError for what is no path."""
        if path := cls.parse(address):
            return path
        raise ValueError(msg("{path!r} is not a whole path, such as /app/data or 'D:\\data'", path=address))

    def __str__(self) -> str:
        if self.root == "/":
            return "/" + "/".join(self.parts)
        return ("\\\\" if self.is_on_server else f"{self.root}\\") + "\\".join(self.parts)

    @property
    def is_on_server(self) -> bool:
        return self.root == _SERVER

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else ""

    @property
    def parent(self) -> "FilePath":
        return replace(self, parts=self.parts[:-1])

    def below(self, folder: "FilePath") -> tuple[str, ...] | None:
        """Return the parts that follow `folder`, or None if this is not in it. Windows ignores case."""
        start, wanted = self.parts[: len(folder.parts)], folder.parts
        if self.root != "/":
            start, wanted = tuple(map(str.lower, start)), tuple(map(str.lower, wanted))
        return self.parts[len(start) :] if (self.root, start) == (folder.root, wanted) else None

    def address(self, parts: tuple[str, ...], as_uri: bool) -> str:
        """Return the address of a file in this folder. A server's is always bare: NapCat misreads its URI."""
        whole = replace(self, parts=self.parts + parts)
        if not as_uri or self.is_on_server:
            return str(whole)
        drive = () if self.root == "/" else (self.root,)
        return "file:///" + quote("/".join(drive + whole.parts), safe="/:", errors="replace")

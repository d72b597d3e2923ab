"""Finds, names and reads the operator's files and URLs. Only the command line comes here with a path."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from yarl import URL

from agent.abilities.knowledge.documents import SUFFIXES, UnreadableError
from agent.retrieval.charsets import codec_of
from hub.net.fetch import FetchError, fetch_typed
from storage.encoding import well_formed
from storage.secret_names import is_secret_name
from storage.section import MIB
from storage.translatable import msg, text_of

MAX_MIB = 50

_PAGE_TYPES = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class DocumentBytes:
    origin: str
    name: str
    content: bytes
    suffix: str = ""
    charset: str = ""
    """The codec that its source declares."""


@dataclass(frozen=True)
class DocumentOrigin:
    where: str
    """Its full path or its URL: adding that again replaces it. For the operator only."""
    name: str
    """What a chat is told: never a host path, nor a URL's keys."""
    suffix: str = ""
    source: Path | URL | None = None
    problem: str = ""
    is_passed_over: bool = False
    """True for a file of another kind, which was met in a folder."""

    async def read(self, trust_host: bool) -> DocumentBytes:
        """Read the file or download the URL. Raises UnreadableError.

        With `trust_host`, the URL's host may be on the operator's own network. Where it redirects to may not.
        """
        if isinstance(self.source, Path):
            return DocumentBytes(
                self.where, self.name, await asyncio.to_thread(_read, self.source), self.suffix
            )
        if self.source is None:
            raise UnreadableError(self.problem)
        try:
            hosts = [self.source.raw_host or ""] if trust_host else []
            fetched = await fetch_typed(str(self.source), MAX_MIB * MIB, hosts, key="")
        except FetchError as error:
            raise UnreadableError(text_of(error)) from None
        suffix = ".html" if fetched.content_type in _PAGE_TYPES else self.suffix
        return DocumentBytes(
            self.where, self.name, b"".join(fetched.chunks), suffix, codec_of(fetched.charset)
        )


def check_size(size: int) -> None:
    if size > MAX_MIB * MIB:
        raise UnreadableError(msg("it is over the size limit of {limit} MiB. Split it", limit=MAX_MIB))


def origins_of(given: str) -> Iterator[DocumentOrigin]:
    """Yield the documents that a file, a folder or a URL stands for."""
    if "://" in given:
        yield origin_of_url(given)
    elif not given.strip():
        yield DocumentOrigin(given, '""', problem=msg("the name is empty"))
    elif os.path.isdir(path := _full(given)):  # noqa: PTH112 - Path.is_dir raises where it may not look
        yield from _of_folder(path)
    else:
        yield _of_file(path, path.name)


def where_of(given: str) -> str:
    """Return the origin under which a path or a URL is stored."""
    return origin_of_url(given).where if "://" in given else well_formed(str(_full(given)))


def departed(known: Iterable[str], given: list[str], found: Collection[str]) -> set[str]:
    """Return the `known` files that have left a folder of `given`, which now holds the `found` ones."""
    paths = [_full(one) for one in given if one.strip() and "://" not in one]
    folders = list(filter(os.path.isdir, paths))
    return {
        where
        for where in known
        if where not in found and any(map(Path(where).is_relative_to, folders)) and _is_gone(where, found)
    }


def _is_gone(where: str, found: Collection[str]) -> bool:
    """Tell whether a file is gone, rather than out of reach for now, or hidden and added by its name."""
    try:
        is_folder = stat.S_ISDIR(Path(where).stat().st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return is_folder or where_of(where) in found  # Windows still finds a name that has changed in case alone


def _full(given: str) -> Path:
    """Return the real path, with `~` expanded, since Windows shells leave that alone."""
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - Path's raises on `~nobody`


def origin_of_url(given: str) -> DocumentOrigin:
    try:
        url = URL(given).with_fragment(None)
        harmless = [(key, value) for key, value in url.query.items() if not is_secret_name(key)]
        shown = url.with_user(None).with_query(harmless).human_repr()
    except ValueError:
        return DocumentOrigin(given, given, problem=msg("it is not a URL"))
    # The path is part of a repository's web page too, so `.md` does not say that it is Markdown.
    suffix = PurePosixPath(url.path).suffix.lower()
    # What is hidden may be all that tells two pages apart, as in `?code=1` and `?code=2`.
    mark = hashlib.sha256(url.raw_query_string.encode()).hexdigest()[:8]
    where = shown if len(harmless) == len(url.query) else f"{shown}#{mark}"
    return DocumentOrigin(where, shown, suffix if suffix in (".html", ".htm") else "", url)


def _of_file(path: Path, name: str, is_passed_over: bool = False) -> DocumentOrigin:
    return DocumentOrigin(
        well_formed(str(path)), well_formed(name), path.suffix.lower(), path, "", is_passed_over
    )


def _of_folder(folder: Path) -> Iterator[DocumentOrigin]:
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith((".", "~$"))):
            yield _of_file(path, path.relative_to(folder).as_posix(), path.suffix.lower() not in SUFFIXES)
    for error in errors:
        yield DocumentOrigin(
            error.filename, error.filename, problem=msg("cannot list it ({reason})", reason=error.strerror)
        )


def _read(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        if not path.is_file():
            raise UnreadableError(msg("it is not a regular file"))
        return path.read_bytes()
    except FileNotFoundError:
        raise UnreadableError(msg("there is no such file or folder")) from None
    except OSError as error:
        raise UnreadableError(msg("cannot read it ({reason})", reason=error.strerror)) from None

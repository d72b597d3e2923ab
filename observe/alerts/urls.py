"""Reads Apprise URLs as far as the hub must without importing Apprise: their scheme and their secrets."""

import hashlib
import re
from collections.abc import Iterator
from urllib.parse import unquote

from storage.secret_names import is_secret_name
from storage.secrets import mask_exactly
from storage.translatable import msg

_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]{0,30})://(?P<rest>[^\x00-\x1f]*)")
_DELIMITERS = re.compile(r"[/:@?&=#,;\s]+")
_TOKEN = re.compile(r"(?=.*[A-Za-z])(?=.*\d|.*[a-z].*[A-Z])[\w+~-]+|[\w+~-]{20,}", re.ASCII)
_SHORTEST_PART = 3


def checked_url(text: str) -> str:
    """Return the URL without the spaces around it. Raises ValueError, which never quotes it."""
    url = re.sub(r"^(\w+)[:：][/／]{2}", r"\1://", text.strip())
    if not _URL.fullmatch(url):
        raise ValueError(msg("not an Apprise URL. Write it like mailtos://name:password@qq.com"))
    return url


def scheme_of(url: str) -> str:
    return url.partition("://")[0].lower()


def fingerprint(url: str) -> str:
    """Return what is stored in a URL's place. It is too short to confirm a guess at a password."""
    return hashlib.sha256(url.encode()).hexdigest()[:6]


def secrets_in(url: str) -> Iterator[str]:
    """Yield the URL, and each part that is a password or looks like a token.

    These are masked in every chat's history too, so hosts, QQ numbers and plain words are left out.
    """
    rest = url.partition("://")[2]
    place, _, query = rest.partition("?")
    named = (pair.partition("=") for pair in query.split("&"))
    parts = [
        place.rpartition("@")[0].partition(":")[2],
        *(value for name, _, value in named if is_secret_name(name)),
        *(part for part in _DELIMITERS.split(rest) if _TOKEN.fullmatch(unquote(part))),
    ]
    yield url
    yield from filter(None, [*parts, *map(unquote, parts)])


def without_url(text: str, url: str) -> str:
    """Return a service's error without any part of its URL, however harmless that part looks."""
    rest = url.partition("://")[2]
    parts = {*_DELIMITERS.split(rest), *_DELIMITERS.split(unquote(rest))}
    return mask_exactly(text, {*secrets_in(url), *(part for part in parts if len(part) >= _SHORTEST_PART)})

"""Turns the bytes of a document or a web page into text. It blocks, so call it on a thread."""

import codecs
from email.message import Message
from typing import NamedTuple

from charset_normalizer import from_bytes
from selectolax.lexbor import LexborHTMLParser

_CANDIDATES = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
"""Kept short: with each further candidate, short GBK and Big5 files are misread more often."""
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
}
"""What is saved under the first name often uses characters of the second, so browsers read it as that."""
_HEAD_BYTES = 8192


class Decoded(NamedTuple):
    text: str
    encoding: str
    is_guess: bool


def decode(content: bytes, declared: str = "", errors: str = "strict") -> Decoded | None:
    """Decode with the `declared` codec, or else with the likeliest. Return None if none fits.

    With strict `errors`, raises UnicodeDecodeError for content that is not what was declared.
    """
    if declared:
        return Decoded(content.decode(declared, errors), declared, is_guess=False)
    best = from_bytes(content, cp_isolation=_CANDIDATES, threshold=0.5).best()
    return None if best is None else Decoded(str(best), codecs.lookup(best.encoding).name, is_guess=True)


def codec_of(charset: str | None) -> str:
    """Return the codec for a charset's name, or "" if there is none."""
    try:
        name = codecs.lookup(charset or "").name
        b"a".decode(name, "replace")  # `hex` and `idna` are codecs too
    except (LookupError, ValueError):
        return ""
    return _SUPERSETS.get(name, name)


def charset_in_page(html: bytes) -> str:
    """Return the codec that a page declares in a `meta` tag, or "" if it declares none."""
    for tag in LexborHTMLParser(html[:_HEAD_BYTES].decode("latin-1")).css("meta"):
        header = Message()
        if (tag.attrs.get("http-equiv") or "").lower() == "content-type":
            header["Content-Type"] = tag.attrs.get("content") or ""
        if codec := codec_of(tag.attrs.get("charset") or header.get_content_charset()):
            return codec
    return ""

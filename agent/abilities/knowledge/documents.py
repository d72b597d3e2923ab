"""Turns the bytes of a file or a page into text. It blocks, so call it on a thread."""

import re
import unicodedata
from dataclasses import dataclass, field

from agent.retrieval.charsets import Decoded, charset_in_page, decode
from agent.retrieval.html import html_to_text
from storage.translatable import msg

_TEXT = (".txt", ".text", ".md", ".markdown", ".rst")
_HTML = (".html", ".htm", ".xhtml")
SUFFIXES = (*_TEXT, *_HTML, ".pdf")

_NOT_TEXT = msg("it is not text, Markdown, HTML or PDF. If it is text, save it as UTF-8 or give --encoding")
_PAGE_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|!--|html|head|body|meta|title)", re.IGNORECASE
)
_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufeff\ufffe\ud800-\udfff]")
_RADICAL = re.compile(r"[\u2f00-\u2fd5]")
_WRAPPED = re.compile(r"(?<=[\u4e00-\u9fff])\n(?=[\u4e00-\u9fff])")


class UnreadableError(Exception):
    """A document cannot be read. The message gives the cause, without the document's name."""


@dataclass(frozen=True)
class Document:
    title: str
    pages: list[str]
    is_paged: bool = False
    encoding: str = field(default="", compare=False)
    """The codec that it was read with. A PDF has none."""
    is_guess: bool = field(default=False, compare=False)


def read_document(content: bytes, suffix: str, encoding: str = "") -> Document:
    """Return the text of a file or a page, or raise UnreadableError.

    `suffix` helps only where the content does not say what it is. `encoding` is the codec that the operator
    or the server named.
    """
    if content.startswith(_OFFICE):
        raise UnreadableError(msg("it is an Office file or an archive. Save it as PDF or as text"))
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        return _pdf(content)
    decoded = _decoded(content, encoding or (charset_in_page(content) if suffix in _HTML else ""))
    title, text = "", _tidy(decoded.text)
    if suffix in _HTML or (suffix not in _TEXT and _PAGE_START.match(text)):
        title, text = html_to_text(text)
        if not text:
            raise UnreadableError(
                msg("the page has no text. If a script draws it, print it to PDF in a browser")
            )
    if not text.strip():
        raise UnreadableError(msg("it is empty"))
    return Document(title, [text], encoding=decoded.encoding, is_guess=decoded.is_guess)


def _decoded(content: bytes, encoding: str) -> Decoded:
    try:
        decoded = decode(content, encoding)
    except UnicodeDecodeError as error:
        cause = msg(
            "it is not {encoding} text, at byte {at}. Name the right encoding with --encoding",
            encoding=encoding,
            at=error.start,
        )
        raise UnreadableError(cause) from None
    if decoded is None or "\0" in decoded.text.rstrip("\0"):
        raise UnreadableError(_NOT_TEXT)
    return decoded


def _tidy(text: str) -> str:
    return _UNSEEN.sub("", re.sub(r"\r+\n|[\r\f]", "\n", text))


def _pdf(content: bytes) -> Document:
    try:
        import pypdfium2
    except ImportError:
        cause = msg(
            "reading PDF needs onebot-hub's pdf extra. "
            'In the folder that it was installed from, run: uv tool install --reinstall ".[pdf]"'
        )
        raise UnreadableError(cause) from None
    try:
        with pypdfium2.PdfDocument(content) as pdf:
            pages = [_page_text(page.get_textpage().get_text_range()) for page in pdf]
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        cause = msg("it needs a password") if is_locked else msg("it is damaged, or no PDF")
        raise UnreadableError(cause) from None
    if not any(page.strip() for page in pages):
        raise UnreadableError(msg("it has no text, only pictures. Run it through OCR first"))
    return Document("", pages, is_paged=True)


def _page_text(text: str) -> str:
    """Mend a PDF's text, which often has look-alike radicals, and line breaks within Chinese words."""
    return _WRAPPED.sub("", _RADICAL.sub(lambda found: unicodedata.normalize("NFKC", found[0]), _tidy(text)))

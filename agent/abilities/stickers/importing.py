"""Adds the pictures of a folder as stickers."""

import asyncio
import re
from itertools import islice
from pathlib import Path

from agent.abilities.stickers.library import StickerIndex, StickerLibrary, sticker_id
from agent.abilities.stickers.spec import StickersImported
from agent.media.decoding import to_still_jpeg
from agent.media.tables import VisionConfig
from hub.operations import OperationError
from storage.encoding import well_formed
from storage.section import MIB
from storage.translatable import join, msg, text_of

MAX_BYTES = 8 * MIB
MAX_FILES = 10_000

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
_MEANINGLESS = re.compile(
    r"[\W\d_]*(img|image|pic|sticker|qq|qq图片|微信图片)?[\W\d_]*|[0-9a-f{}\-]{16,}|(?=.*\d)[!-,.-^`-~]{16,}",
    re.IGNORECASE,
)
"""Matches the file names that QQ, phones and browsers make up."""


async def import_folder(
    library: StickerLibrary, folder: Path, owner: str, vision: VisionConfig, revives: bool
) -> StickersImported:
    """Add the folder's pictures; with `revives`, also those that somebody deleted. Raises OperationError."""
    result = StickersImported(added=0, known=0, skipped=[])
    for path in await asyncio.to_thread(_pictures_in, folder):
        try:
            content, note = await asyncio.to_thread(_read, path)
            tags = list(path.relative_to(folder).parts[:-1])
            if await library.run(_update, owner, content, note, tags, revives):
                result["known"] += 1
                continue
            await to_still_jpeg(content, vision)
        except OperationError as error:
            if error.code == "unavailable":
                raise
            result["skipped"].append(join(": ", [well_formed(str(path.relative_to(folder))), text_of(error)]))
            continue
        await library.run(_add, owner, content, note or _name_of(path), tags)
        result["added"] += 1
    return result


def _pictures_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise OperationError(msg("{folder} is not a folder", folder=folder), "not_found")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file())
    paths = sorted(islice(found, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        text = msg(
            "{folder} holds over {limit} pictures. Choose a smaller folder", folder=folder, limit=MAX_FILES
        )
        raise OperationError(text)
    return paths


def _read(path: Path) -> tuple[bytes, str]:
    """Return the picture, and the text of the `.txt` file beside it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OperationError(msg("it is over {limit} MiB", limit=MAX_BYTES // MIB))
        note = path.with_suffix(".txt")
        return path.read_bytes(), note.read_text(encoding="utf-8-sig") if note.is_file() else ""
    except UnicodeDecodeError:
        raise OperationError(msg("its .txt is not UTF-8. In Notepad: Save As, encoding UTF-8")) from None
    except OSError as error:
        raise OperationError(str(error.strerror)) from None


def _name_of(path: Path) -> str:
    return "" if _MEANINGLESS.fullmatch(path.stem) else path.stem.replace("_", " ")


def _update(
    index: StickerIndex, owner: str, content: bytes, note: str, tags: list[str], revives: bool
) -> bool:
    """Update the sticker if it is known. Return True if it is known or must stay deleted."""
    key = sticker_id(owner, content)
    if not index.select("id = ?", key):
        return index.was_deleted(key) and not revives
    sticker = index.add(owner, content)  # which puts a lost file back
    if note.strip() not in ("", sticker.description) or not set(tags) <= set(sticker.tags.split()):
        index.label(sticker, note, tags)
    return True


def _add(index: StickerIndex, owner: str, content: bytes, description: str, tags: list[str]) -> None:
    index.label(index.add(owner, content, is_imported=True), description, tags)

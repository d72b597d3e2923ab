"""What the model can do with stickers: search them, collect one, and send one."""

from typing import Literal

from pydantic import Field

from agent.abilities.stickers.importing import MAX_BYTES
from agent.abilities.stickers.library import EVERYWHERE, StickerIndex, StickerLibrary, sticker_id
from agent.core.run import Run
from agent.media.decoding import to_still_jpeg
from agent.reply import media
from agent.reply.parts import Part
from agent.reply.sending import inline
from hub.onebot.codec import Json
from hub.onebot.message import Segment, segment
from hub.operations import Operation, OperationError
from storage.blobs import PREFIX
from storage.section import MIB, Section

MAX_FOUND = 10


class MemesInput(Section):
    op: Literal["search", "save"] = "search"
    text: str = Field(default="", max_length=1000)
    """For search, the mood or words; for save, what it shows and when it fits."""
    source: str = ""
    """For save: a hub-media: id."""
    tags: list[str] = Field(default=[], max_length=20)


MEMES = Operation(
    "memes", MemesInput, Json, "Search your stickers, or save one that was posted here.", "changes"
)


async def use(library: StickerLibrary, run: Run, asked: MemesInput) -> Json:
    if asked.op == "save":
        return await _save(library, run, asked)
    query = " ".join([asked.text, *asked.tags]).strip()
    found = await library.run(StickerIndex.search, query, [run.chat.key], MAX_FOUND) if query else []
    note = {} if found or not query else {"note": "none matches; these are the newest"}
    found = found or await library.run(StickerIndex.visible, run.chat.key, MAX_FOUND)
    return {"items": [{"id": one.id, "shows": one.words} for one in found]} | note


async def send(library: StickerLibrary, run: Run, part: Part) -> Segment:
    most = run.chat.shared.settings.sections.stickers.max_send
    if sum(said.startswith("[sticker] ") for said in run.record.said) >= most:
        raise OperationError(f"you may send {most} in one run")
    content = await library.run(_take, part.id or part.source, run.chat.key)
    # The file's own bytes, so an animation stays one. NapCat and LLOneBot spell the key differently.
    return segment("image", file=await inline(content), sub_type=1, subType=1, summary="[动画表情]")


async def _save(library: StickerLibrary, run: Run, asked: MemesInput) -> Json:
    sections = run.chat.shared.settings.sections
    if not sections.stickers.max_per_chat:
        raise OperationError("collecting is switched off")
    if not asked.source.startswith(PREFIX) or not asked.text.strip():
        raise OperationError("give the picture's hub-media: id as `source`, and describe it in `text`")
    content, user = await media.load(run.chat, asked.source)
    if len(content) > MAX_BYTES:
        raise OperationError(f"a sticker may have {MAX_BYTES // MIB} MiB at most")
    await to_still_jpeg(content, sections.vision)

    def collect(index: StickerIndex) -> str:
        if any(index.was_deleted(sticker_id(owner, content)) for owner in (run.chat.key, EVERYWHERE)):
            raise OperationError("the operator has deleted this sticker")
        sticker = index.add(run.chat.key, content, user)
        if sticker.scope == run.chat.key:  # a shared one's words reach other chats, so they stay as shared
            index.label(sticker, asked.text, asked.tags)
        index.trim(run.chat.key, sections.stickers.max_per_chat)
        return sticker.id

    return {"saved": await library.run(collect)}


def _take(index: StickerIndex, key: str, chat: str) -> bytes:
    sticker = index.get(key, chat)
    index.note_use(sticker)
    return index.content(sticker)

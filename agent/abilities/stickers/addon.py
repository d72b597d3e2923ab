"""Offers each run the stickers that suit what was just said, and decides who may see or change one."""

import contextlib
import re
from functools import partial
from typing import Any

from agent.abilities.stickers import adapters, spec
from agent.abilities.stickers.importing import MAX_BYTES, import_folder
from agent.abilities.stickers.library import (
    EVERYWHERE,
    MIGRATIONS,
    Sticker,
    StickerIndex,
    StickerLibrary,
    sticker_id,
)
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply import media
from agent.core.reply.parts import Part
from agent.core.reply.sending import PartMaker, inline
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.decoding import to_still_jpeg
from agent.media.describing import Vision
from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.context import Context
from hub.commands.command import Command
from hub.inputs import Nothing
from hub.onebot.message import Segment, plain_text, segment
from hub.operations import Caller, OperationError
from storage.blobs import PREFIX
from storage.encoding import encode
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg

log = get_logger(__name__)

MAX_OFFERED = 4
MAX_LOGGED = 10

_DESCRIBING_TASK = (
    "This is a chat sticker. On one line, say in at most 30 words what it shows and says. On a second line, "
    "list up to 6 single words, with commas between, for the moods and occasions that it suits. "
)


class Stickers(Ability[spec.StickersTables]):
    def __init__(self, ctx: Context, config: spec.StickersTables) -> None:
        super().__init__(ctx, config)
        self._library = StickerLibrary(ctx.db(spec.INDEX_FILE, MIGRATIONS))
        self._vision = Vision(ctx, self.agent, lambda: self.config.vision)
        self._imported_folder = ""
        self._tried: set[str] = set()
        """The stickers given to the vision model, so that one which fails is not paid for again."""

    async def configure(self, config: spec.StickersTables) -> None:
        if self.ctx.is_on and self._imported_folder != config.stickers.folder:
            self._start_import()

    async def start(self) -> None:
        self._start_import()

    def handlers(self) -> list[Handling]:
        return [
            handle(spec.STICKERS, self._list),
            handle(spec.IMPORT, self._import),
            handle(spec.SHARE, self._share),
            handle(spec.DELETE, self._delete),
            handle(spec.SAVE, self._save),
            handle(spec.RELOAD, self._reload),
        ]

    def commands(self) -> list[Command]:
        return adapters.commands(self.ctx)

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, adapters.MEMES, partial(adapters.use_tool, self.ctx))]

    def parts(self) -> dict[str, PartMaker]:
        return {"sticker": self._make}

    def instructions(self, chat: Chat) -> str:
        return (
            "Now and then, reply with a sticker part, by an id that you were given. Save a posted sticker "
            "that you would like to use, but never a personal photo."
        )

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Name the stickers that match the lines and are new to the transcript; at first, the newest."""
        if not self._library.exists:
            return []
        await self._describe_some(run)
        words = (
            " ".join([plain_text(line.segments), *(detail.text[:200] for detail in line.details)])
            for line in reversed(lines)
        )
        found = await self._library.run(StickerIndex.search, " ".join(words), [run.chat.key], MAX_OFFERED)
        shown = run.transcript.shown
        if not found and not any(key.startswith("sticker ") for key in shown):
            found = await self._library.run(
                StickerIndex.newest, [run.chat.key], MAX_OFFERED, "description != ''"
            )
        new = {one.id: one.words for one in found if f"sticker {one.id}" not in shown}
        shown |= {f"sticker {key}": 1 for key in new}
        return [f"Stickers that you may send, by id: {encode(new).decode()}"] if new else []

    async def holdings(self, traces: Traces) -> Holdings:
        theirs = await self._library.run(StickerIndex.of_person, traces.user) if self._library.exists else []
        return Holdings({"stickers": len(theirs)}, is_known=bool(theirs))

    async def forget(self, traces: Traces) -> None:
        if self._library.exists:
            await self._library.run(StickerIndex.forget, traces.user)

    async def _make(self, run: Run, part: Part) -> Segment:
        most = self.config.stickers.max_send
        if sum(said.startswith("[sticker] ") for said in run.record.said) >= most:
            raise OperationError(f"you may send {most} in one run")
        content = await self._library.run(StickerIndex.use, part.id or part.source, run.chat.key)
        # The file's own bytes, so an animation stays one. NapCat and LLOneBot spell the key differently.
        return segment("image", file=await inline(content), sub_type=1, subType=1, summary="[动画表情]")

    def _start_import(self) -> None:
        self._imported_folder = self.config.stickers.folder
        self.ctx.spawn("importing stickers", self._import_and_log())

    async def _import_and_log(self) -> None:
        try:
            if added := (await self._import_configured())["added"]:
                log.info("imported stickers", count=added)
        except OperationError as error:
            log.warning("cannot import stickers.folder", reason=str(error))

    async def _describe_some(self, run: Run) -> None:
        """Start describing a few imported stickers. The run pays, since an import has no chat to charge."""
        chat, most = run.chat, self.config.stickers.describe_per_run
        model = self._vision.model(chat)
        if not model or self._vision.mode(chat) == "off" or chat.is_spent:
            return
        limit = most + len(self._tried)
        for sticker in await self._library.run(StickerIndex.newest, [chat.key], limit, "description = ''"):
            if sticker.id not in self._tried and run.counts["stickers described"] < most:
                run.counts["stickers described"] += 1
                self._tried.add(sticker.id)
                self.agent.spawn_for(run, self._describe(run, model, sticker))

    async def _describe(self, run: Run, model: str, sticker: Sticker) -> None:
        try:
            content = await self._library.run(StickerIndex.content, sticker)
            still = await to_still_jpeg(content, self.config.vision)
        except OperationError as error:
            run.chat.warn(f"the sticker {sticker.id} cannot be described: {error}")
            return
        with contextlib.suppress(OperationError):  # the run's record has the reason
            answer = await self._vision.describe(run, model, still, _DESCRIBING_TASK)
            description, _, tags = answer.partition("\n")
            await self._library.run(StickerIndex.label, sticker, description, re.split("[,，、]", tags))
            self._tried.discard(sticker.id)

    async def _import_configured(self) -> spec.StickersImported:
        """Import `stickers.folder` for all chats, without the stickers that somebody has deleted."""
        if not self.config.stickers.folder:
            return {"added": 0, "known": 0, "skipped": []}
        folder = self.ctx.config_folder / self.config.stickers.folder
        result = await import_folder(self._library, folder, EVERYWHERE, self.config.vision, revives=False)
        for problem in result["skipped"][:MAX_LOGGED]:
            log.warning("a file is not imported as a sticker", reason=problem)
        return result

    async def _list(self, caller: Caller, asked: spec.StickersQuery) -> spec.StickerPage:
        """List or search the stickers. A chat gets only those that it may send, whatever it asks for."""
        own = None if caller.is_operator else [self._chat_of(caller).key]

        def find(index: StickerIndex) -> tuple[list[Sticker], bool]:
            chats = own or (index.keys_of(asked.chat) if asked.chat else None)
            if asked.query.strip():
                return index.search(asked.query, chats, asked.limit), False
            older = f"number < {asked.before:d}" if asked.before else "1"
            found = index.newest(chats, asked.limit + 1, older)
            return found[: asked.limit][::-1], len(found) > asked.limit

        found, has_more = await self._library.run(find) if self._library.exists else ([], False)
        items = [self._item(caller, sticker) for sticker in found]
        return {"items": items, "next_before": found[0].number if has_more else None}

    async def _import(self, caller: Caller, asked: spec.ImportInput) -> spec.StickersImported:
        owner = EVERYWHERE
        if asked.chat:
            chats = (self.agent.chats.get(account.self_id, asked.chat) for account in self.ctx.accounts())
            if (chat := next(filter(None, chats), None)) is None:
                text = msg("{chat} is not whitelisted, or upstream is not up yet", chat=asked.chat)
                raise OperationError(text, "not_found", field="chat")
            owner = chat.key
        folder = self.ctx.config_folder / asked.folder
        return await import_folder(self._library, folder, owner, self.config.vision, revives=True)

    async def _reload(self, caller: Caller, nothing: Nothing) -> spec.StickersReloaded:
        result = await self._import_configured()
        return {**result, "removed": await self._library.run(StickerIndex.drop_missing)}

    async def _share(self, caller: Caller, asked: spec.ShareInput) -> spec.StickerItem:
        return self._item(caller, await self._library.run(StickerIndex.share, asked.id, asked.undo))

    async def _delete(self, caller: Caller, asked: spec.StickerId) -> spec.StickerDeleted:
        chat_key = "" if caller.is_operator else self._chat_of(caller).key
        await self._library.run(StickerIndex.delete, asked.id, chat_key)
        return {"deleted": asked.id}

    async def _save(self, caller: Caller, asked: spec.SaveInput) -> spec.StickerSaved:
        chat, tables = self._chat_of(caller), self.config
        if not tables.stickers.max_per_chat:
            raise OperationError("collecting is switched off")
        if not asked.source.startswith(PREFIX) or not asked.text.strip():
            raise OperationError("give the picture's hub-media: id as `source`, and describe it in `text`")
        content, user = await media.load(chat, asked.source)
        if len(content) > MAX_BYTES:
            raise OperationError(f"a sticker may have {MAX_BYTES // MIB} MiB at most")
        await to_still_jpeg(content, tables.vision)  # to refuse what is no picture

        def collect(index: StickerIndex) -> str:
            if any(index.was_deleted(sticker_id(owner, content)) for owner in (chat.key, EVERYWHERE)):
                raise OperationError("the operator has deleted this sticker")
            sticker = index.add(chat.key, content, user)
            if sticker.scope == chat.key:  # a shared one's words reach other chats, so they stay as shared
                index.label(sticker, asked.text, asked.tags)
            index.trim(chat.key, tables.stickers.max_per_chat)
            return sticker.id

        return {"saved": await self._library.run(collect)}

    def _chat_of(self, caller: Caller) -> Chat:
        """Return the one chat whose stickers the caller may use. Trust does not widen that."""
        chat = self.agent.chats.get(caller.account, caller.chat) if self.ctx.is_on else None
        if chat is None:
            raise OperationError(msg("Stickers are not switched on in this chat."), "forbidden")
        return chat

    def _item(self, caller: Caller, sticker: Sticker) -> spec.StickerItem:
        """Describe a sticker. Only the operator learns where it came from and where its file is."""
        account, _, chat = sticker.owner.partition("/") if caller.is_operator else ("", "", "")
        return {
            "id": sticker.id,
            "account": account if chat else "",
            "chat": chat,
            "shared": sticker.scope == EVERYWHERE,
            "description": sticker.description,
            "tags": sticker.tags.split(),
            "user": sticker.user if caller.is_operator else "",
            "imported": bool(sticker.is_imported),
            "time": sticker.added,
            "uses": sticker.uses,
            "path": str(self._library.files.path(sticker.blob)) if caller.is_operator else "",
        }

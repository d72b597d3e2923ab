"""Answers the operations on stickers. All rules on who may see or change one stand here."""

from agent.abilities.stickers import spec
from agent.abilities.stickers.importing import MAX_BYTES, import_folder
from agent.abilities.stickers.library import EVERYWHERE, Sticker, StickerIndex, StickerLibrary, sticker_id
from agent.core.ability import AgentApi
from agent.core.chat import Chat
from agent.core.reply import media
from agent.media.decoding import to_still_jpeg
from hub.addons.addon import Handling, handle
from hub.addons.context import Context
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.blobs import PREFIX
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg

log = get_logger(__name__)

MAX_LOGGED = 10


class StickerHandlers:
    def __init__(self, ctx: Context, agent: AgentApi, library: StickerLibrary) -> None:
        self._ctx, self._agent, self._library = ctx, agent, library

    def all(self) -> list[Handling]:
        return [
            handle(spec.STICKERS, self._list),
            handle(spec.IMPORT, self._import),
            handle(spec.SHARE, self._share),
            handle(spec.DELETE, self._delete),
            handle(spec.SAVE, self._save),
            handle(spec.RELOAD, self._reload),
        ]

    async def import_configured(self) -> spec.StickersImported:
        """Import `stickers.folder` for all chats, without the stickers that somebody has deleted."""
        tables = self._ctx.read(spec.StickersTables)
        if not tables.stickers.folder:
            return {"added": 0, "known": 0, "skipped": []}
        folder = self._ctx.config_folder / tables.stickers.folder
        result = await import_folder(self._library, folder, EVERYWHERE, tables.vision, revives=False)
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
            chats = (self._agent.chats.get(account.self_id, asked.chat) for account in self._ctx.accounts())
            if (chat := next(filter(None, chats), None)) is None:
                text = msg("{chat} is not whitelisted, or upstream is not up yet", chat=asked.chat)
                raise OperationError(text, "not_found", field="chat")
            owner = chat.key
        folder, vision = self._ctx.config_folder / asked.folder, self._ctx.read(spec.StickersTables).vision
        return await import_folder(self._library, folder, owner, vision, revives=True)

    async def _reload(self, caller: Caller, nothing: Nothing) -> spec.StickersReloaded:
        result = await self.import_configured()
        return {**result, "removed": await self._library.run(StickerIndex.drop_missing)}

    async def _share(self, caller: Caller, asked: spec.ShareInput) -> spec.StickerItem:
        return self._item(caller, await self._library.run(StickerIndex.share, asked.id, asked.undo))

    async def _delete(self, caller: Caller, asked: spec.StickerId) -> spec.StickerDeleted:
        chat_key = "" if caller.is_operator else self._chat_of(caller).key
        await self._library.run(StickerIndex.delete, asked.id, chat_key)
        return {"deleted": asked.id}

    async def _save(self, caller: Caller, asked: spec.SaveInput) -> spec.StickerSaved:
        chat, tables = self._chat_of(caller), self._ctx.read(spec.StickersTables)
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
        chat = self._agent.chats.get(caller.account, caller.chat) if self._ctx.is_on else None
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

"""What the operator and superusers can do with stickers."""

from typing import TYPE_CHECKING, Any

from agent.abilities.stickers import spec
from agent.abilities.stickers.importing import import_folder
from agent.abilities.stickers.library import EVERYWHERE, Sticker, StickerIndex, StickerLibrary
from hub.commands.registry import Command, Invocation
from hub.onebot.message import plain_text
from hub.operations import Caller, Handler, OperationError
from storage.log import get_logger

if TYPE_CHECKING:
    from agent.core.agent import Agent

log = get_logger(__name__)

MAX_LISTED = 10


class Managing:
    def __init__(self, agent: "Agent", library: StickerLibrary) -> None:
        self._agent, self._shared, self._library = agent, agent.shared, library

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {
            spec.STICKERS.name: self._list,
            spec.IMPORT.name: self._import,
            spec.SHARE.name: self._share,
            spec.DELETE.name: self._delete,
        }

    def commands(self) -> list[Command]:
        listing = "查看或删除表情包", "list the newest stickers, or delete one"
        reloading = "重读表情包文件夹", "read the sticker folder again"
        return [
            Command("memes", ("表情包", "meme"), "[del <id>]", listing, self._memes),
            Command("reload_meme", ("重载表情包",), "", reloading, self._reload_meme),
        ]

    async def import_configured(self) -> spec.StickersImported:
        settings = self._shared.settings
        if not settings.sections.stickers.folder:
            return {"added": 0, "known": 0, "skipped": []}
        folder = settings.config_folder / settings.sections.stickers.folder
        result = await import_folder(
            self._library, folder, EVERYWHERE, settings.sections.vision, revives=False
        )
        for problem in result["skipped"][:MAX_LISTED]:
            log.warning(f"[agent] not imported as a sticker: {problem}")
        return result

    async def _list(self, caller: Caller, query: spec.StickersQuery) -> spec.StickerPage:
        def find(index: StickerIndex) -> tuple[list[Sticker], bool]:
            every = index.select("number < ?", query.before or float("inf"))
            owners = list({one.scope for one in every if one.scope.endswith(f"/{query.chat}")})
            if query.query.strip():
                return index.search(query.query, owners if query.chat else None, query.limit), False
            found = [one for one in every if not query.chat or one.scope in (*owners, EVERYWHERE)]
            return found[: query.limit][::-1], len(found) > query.limit

        found, has_more = await self._library.run(find)
        return {"items": list(map(self._item, found)), "next_before": found[0].number if has_more else None}

    async def _import(self, caller: Caller, asked: spec.ImportInput) -> spec.StickersImported:
        settings, owner = self._shared.settings, EVERYWHERE
        if asked.chat:
            accounts = self._shared.relay.accounts.values()
            chat = next(
                filter(None, (self._agent.chats.get(one.self_id, asked.chat) for one in accounts)), None
            )
            if chat is None:
                raise OperationError(
                    f"{asked.chat} is not whitelisted, or upstream is not up yet", "not_found"
                )
            owner = chat.key
        folder = settings.config_folder / asked.folder
        return await import_folder(self._library, folder, owner, settings.sections.vision, revives=True)

    async def _share(self, caller: Caller, asked: spec.ShareInput) -> spec.StickerItem:
        return self._item(await self._library.run(StickerIndex.share, asked.id, asked.undo))

    async def _delete(self, caller: Caller, asked: spec.StickerId) -> spec.StickerDeleted:
        await self._library.run(StickerIndex.delete, asked.id)
        return {"deleted": asked.id}

    def _item(self, sticker: Sticker) -> spec.StickerItem:
        account, _, chat = sticker.owner.partition("/")
        return {
            "id": sticker.id,
            "account": account if chat else "",
            "chat": chat,
            "shared": sticker.scope == EVERYWHERE,
            "description": sticker.description,
            "tags": sticker.tags.split(),
            "user": sticker.user,
            "imported": bool(sticker.is_imported),
            "time": sticker.added,
            "uses": sticker.uses,
            "path": str(self._library.files.path(sticker.blob)),
        }

    async def _memes(self, call: Invocation) -> str:
        chat = self._agent.chats.get(call.record.account, call.event.chat)
        if chat is None or not self._shared.settings.sections.stickers.enabled:
            return call.tr("表情包没有在本会话启用。", "Stickers are not switched on in this chat.")
        match plain_text(call.arguments).split():
            case []:
                found = await self._library.run(StickerIndex.visible, chat.key, MAX_LISTED)
                shared = call.tr("（共享）", " (shared)")
                lines = [f"{one.id} {one.words[:60]}{shared * (one.scope == EVERYWHERE)}" for one in found]
                return "\n".join(lines) or call.tr("还没有表情包。", "There are no stickers yet.")
            case ["del" | "删除", key]:
                try:
                    await self._library.run(StickerIndex.delete, key, chat.key)
                except OperationError as error:
                    if error.status != 404:
                        raise
                    return call.tr("本会话没有这个表情包。", "This chat has no such sticker.")
                return call.tr(f"已删除 {key}。", f"Deleted {key}.")
        return call.tr("用法：", "Usage: ") + f"{call.prefix}memes [del <id>]"

    async def _reload_meme(self, call: Invocation) -> str:
        result = await self.import_configured()
        gone, skipped = await self._library.run(StickerIndex.drop_missing), len(result["skipped"])
        return call.tr(
            f"新增 {result['added']} 个，跳过 {skipped} 个，移除 {gone} 个文件已丢失的。",
            f"Added {result['added']}, skipped {skipped}, and removed {gone} whose file is gone.",
        )

"""The stickers that the agent may send."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from agent.abilities.stickers.spec import DELETE, IMPORT, SHARE, STICKERS, StickerItem, StickersImported
from hub.i18n import tr
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import SearchedListing
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg, msg_in


class StickersView(SearchedListing[StickerItem]):
    BINDINGS = keys.STICKERS
    EMPTY, PANE = msg("No stickers yet. Import a folder with a."), msg("Sticker")
    COLUMNS = (
        Column(msg("description"), 16, share=6),
        Column(msg("tags"), 10, share=2),
        CHAT,
        Column("", 6),
        Column(msg_in("sticker", "uses"), 4, right=True),
    )

    async def search(self, **arguments: Any) -> list[StickerItem]:
        return (await self.session.client.run(STICKERS, **arguments))["items"]

    def identity(self, item: StickerItem) -> str:
        return item["id"]

    def cells(self, item: StickerItem) -> list[Text]:
        return [
            plain(item["description"], look.BRIGHT) or plain(item["id"], look.FAINT),
            plain(" ".join(item["tags"]), look.VIOLET),
            plain(self.session.name_of(item["chat"]) or tr("every chat"), look.MUTED),
            plain(tr("shared") if item["shared"] and item["chat"] else "", look.GOOD),
            plain(look.count(item["uses"]), "" if item["uses"] else look.FAINT),
        ]

    def facts(self, item: StickerItem, width: int) -> Iterator[Text]:
        yield paragraph(item["description"], look.BRIGHT)
        when = look.minute(item["time"])
        if item["imported"]:
            origin = tr("imported {when}", when=when)
        else:
            origin = tr("sent by {user}, {when}", user=item["user"], when=when)
        yield dotted(plain(item["id"], look.FAINT), origin, plain(" ".join(item["tags"]), look.VIOLET))
        yield plain(item["path"], look.MUTED)

    def action_import(self) -> None:
        async def read(values: Values) -> StickersImported:
            # Explorer's "copy as path" puts quotes around it.
            folder = values["folder"].strip().strip('"')
            result = await self.session.client.run(IMPORT, folder=folder, chat=values["chat"] or None)
            added, known = result["added"], result["known"]
            self.notify(tr("Added {added}; {known} were there already", added=added, known=known))
            if skipped := result["skipped"]:
                text = tr("Skipped {count}: {first}", count=len(skipped), first="; ".join(skipped[:3]))
                self.notify(text, severity="warning", timeout=15)
            return result

        chats = {"": tr("every chat"), **self.session.chat_names()}
        fields = {
            "folder": Field(tr("folder"), hint=tr("on the hub's machine; may be relative to its config")),
            "chat": Field(tr("chat"), self.chat, choices=chats),
        }
        about = tr("Sub-folders give tags, and a file's name or its .txt the description.")
        self.open_form(FormDialog(tr("Import stickers"), fields, read, tr("Import"), about))

    def action_share(self) -> None:
        item = self.current
        if item and not item["chat"]:
            self.notify(tr("It was imported for every chat"))
        elif item and item["shared"]:
            self.change(SHARE, id=item["id"], undo=True)
        elif item:
            chat = self.session.name_of(item["chat"])
            question = tr("Let every chat send “{name}”, from {chat}?", name=_name(item), chat=chat)
            self.confirm(tr("Share"), question, SHARE, id=item["id"])

    def action_delete(self) -> None:
        if item := self.current:
            question = tr("Delete the sticker “{name}”?", name=_name(item))
            self.confirm(tr("Delete"), question, DELETE, id=item["id"])


def _name(item: StickerItem) -> str:
    return look.clipped(item["description"] or item["id"])

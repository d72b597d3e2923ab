"""The stickers that the agent may send."""

from collections.abc import Iterator

from rich.text import Text

from hub.onebot.codec import Json
from onebot_hub.tui import look
from onebot_hub.tui import words as common
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.listing import SearchedListing
from onebot_hub.tui.managing import keys, words
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import Session


class Stickers(SearchedListing):
    BINDINGS = keys.STICKERS
    OPERATION, EMPTY, PANE = "stickers", words.NO_STICKERS, words.STICKER
    COLUMNS = (
        Column(Phrase("描述", "description"), 16, share=6),
        Column(Phrase("标签", "tags"), 10, share=2),
        CHAT,
        Column("", 6),
        Column(Phrase("发过", "uses"), 4, right=True),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "stickers")

    def cells(self, item: Json) -> list[Text]:
        return [
            plain(item["description"], look.BRIGHT) or plain(item["id"], look.FAINT),
            plain(" ".join(item["tags"]), look.VIOLET),
            plain(self.session.name_of(item["chat"]) or words.EVERY_CHAT, look.MUTED),
            plain(words.SHARED if item["shared"] and item["chat"] else "", look.GOOD),
            plain(look.count(item["uses"]), "" if item["uses"] else look.FAINT),
        ]

    def facts(self, item: Json, width: int) -> Iterator[Text]:
        yield paragraph(item["description"], look.BRIGHT)
        origin = (words.IMPORTED_AT if item["imported"] else words.SENT_BY).format(
            user=item["user"], when=look.minute(item["time"])
        )
        yield dotted(
            plain(item["id"], look.FAINT),
            plain(origin, look.MUTED),
            plain(" ".join(item["tags"]), look.VIOLET),
        )
        yield plain(item["path"], look.MUTED)

    def action_import(self) -> None:
        async def read(values: Values) -> Json:
            # Explorer's "copy as path" puts quotes around it.
            folder = values["folder"].strip().strip('"')
            result = await self.session.client.call(
                "sticker_import", folder=folder, chat=values["chat"] or None
            )
            self.notify(words.IMPORT_DONE.format(**result))
            if skipped := result["skipped"]:
                told = words.IMPORT_SKIPPED.format(count=len(skipped), first="; ".join(skipped[:3]))
                self.notify(told, severity="warning", timeout=15)
            return result

        chats = {chat: self.session.name_of(chat) for chat in self.session.chats}
        fields = {
            "folder": Field(words.FOLDER, hint=words.FOLDER_HINT),
            "chat": Field(words.CHAT, self.chat, choices={"": words.EVERY_CHAT, **chats}),
        }
        self.app.push_screen(
            Form(words.IMPORT_TITLE, fields, read, words.IMPORT, words.IMPORT_ABOUT), self.changed
        )

    def action_share(self) -> None:
        item = self.current
        if item and not item["chat"]:
            self.notify(str(words.FOR_ALL_ALREADY))
        elif item and item["shared"]:
            self.change("sticker_share", id=item["id"], undo=True)
        elif item:
            question = words.SHARE_QUESTION.format(name=_name(item), chat=self.session.name_of(item["chat"]))
            self.confirm(words.SHARE, question, "sticker_share", id=item["id"])

    def action_delete(self) -> None:
        if item := self.current:
            self.confirm(
                common.DELETE, words.DELETE_STICKER.format(name=_name(item)), "sticker_delete", id=item["id"]
            )


def _name(item: Json) -> str:
    return look.clipped(item["description"] or item["id"])

"""The rules that were set for single chats, and the journal of changes."""

from collections.abc import Iterator

from rich.text import Text

from hub.governing.operations import (
    CHANGES,
    CHAT_RULE_ADD,
    CHAT_RULE_REMOVE,
    CHAT_RULES,
    UNDO,
    Changed,
    ChangeItem,
    ChatRuleItem,
)
from hub.i18n import tr
from onebot_hub.terms import author
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg

MAX_CHANGES = 500
_KINDS = {
    "command": msg("switch a command off"),
    "alias": msg("add an alias"),
    "ignore": msg("ignore a member"),
    "block": msg("block a word"),
    "bot": msg("switch a bot off"),
}


class ChatRulesView(Listing[ChatRuleItem]):
    BINDINGS = keys.CHAT_RULES
    EMPTY, PANE = msg("No chat has a rule of its own. Add one with a."), msg("Rule")
    COLUMNS = (CHAT._replace(share=1), Column(msg("Rule"), 20, share=4), Column(msg("set by"), 18))

    async def fetch(self) -> list[ChatRuleItem]:
        return (await self.session.client.run(CHAT_RULES, chat=self.chat or None))["items"]

    def identity(self, item: ChatRuleItem) -> tuple[str, ...]:
        return item["account"], item["chat"], item["kind"], item["subject"], item["bot"]

    def cells(self, item: ChatRuleItem) -> list[Text]:
        chat = plain(self.session.name_of(item["chat"]), look.MUTED)
        return [chat, plain(item["text"], look.BRIGHT), plain(author(item), look.MUTED)]

    def facts(self, item: ChatRuleItem, width: int) -> Iterator[Text]:
        yield paragraph(item["text"], look.BRIGHT)
        when = look.minute(item["time"]) if item["time"] else ""
        yield dotted(plain(item["chat"], look.ACCENT), item["account"], author(item), when)

    def action_add(self) -> None:
        async def add(values: Values) -> Changed:
            return await self.session.client.run(CHAT_RULE_ADD, **values)

        status = self.session.status
        upstreams = [row["name"] for row in status["upstreams"]] if status else []
        bots = {"": tr("all bots")} | {row["bot"]: row["bot"] for row in (status["links"] if status else ())}
        fields = {
            "chat": Field(tr("chat"), self.chat, "group:20001"),
            "kind": Field(tr("Rule"), choices=_KINDS),
            "subject": Field(tr("subject"), hint=tr("the command, the alias, the QQ number or the word")),
            "to": Field(tr("stands for"), hint=tr("only for an alias")),
            "bot": Field(tr("bot"), choices=bots),
        }
        if len(upstreams) > 1:
            fields["upstream"] = Field(tr("upstream"), choices={name: name for name in upstreams})
        self.open_form(FormDialog(tr("New rule for a chat"), fields, add))

    def action_delete(self) -> None:
        if item := self.current:
            question = tr(
                "Lift this rule in {chat}: {rule}?",
                chat=self.session.name_of(item["chat"]),
                rule=item["text"],
            )
            named = {key: value for key, value in item.items() if key in CHAT_RULE_REMOVE.input.model_fields}
            self.confirm(tr("Delete"), question, CHAT_RULE_REMOVE, **named)


class ChangesView(Listing[ChangeItem]):
    BINDINGS = keys.CHANGES
    EMPTY, PANE = msg("Nothing was changed."), msg("Change")
    COLUMNS = (
        Column("#", 4, right=True),
        Column(msg("time"), 16, needs=70),
        Column(msg("set by"), 16),
        Column(msg("Change"), 20, share=1),
    )

    async def fetch(self) -> list[ChangeItem]:
        return (await self.session.client.run(CHANGES, chat=self.chat or None, limit=MAX_CHANGES))["items"]

    def identity(self, item: ChangeItem) -> int:
        return item["id"]

    def cells(self, item: ChangeItem) -> list[Text]:
        return [
            plain(str(item["id"]), look.FAINT),
            plain(look.minute(item["time"]), look.MUTED),
            plain(author(item), look.MUTED),
            plain(item["text"], f"strike {look.FAINT}" if item["undone_by"] else look.BRIGHT),
        ]

    def facts(self, item: ChangeItem, width: int) -> Iterator[Text]:
        yield paragraph(item["text"], look.BRIGHT)
        yield dotted(
            plain(self.session.name_of(item["chat"]), look.ACCENT),
            author(item),
            look.minute(item["time"]),
            tr("undoes change {id}", id=item["undoes"]) if item["undoes"] else "",
            tr("undone by change {id}", id=item["undone_by"]) if item["undone_by"] else "",
        )

    def action_undo(self) -> None:
        if item := self.current:
            self.confirm(tr("Undo"), tr("Undo this: {text}?", text=item["text"]), UNDO, id=item["id"])

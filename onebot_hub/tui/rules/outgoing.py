"""The outgoing rules, and the form that tries a message on them."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from hub.rules.outgoing.spec import OUTGOING, OUTGOING_TRY, OutgoingItem
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.rules.trial import open_trial
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg, msg_in


class OutgoingView(Listing[OutgoingItem]):
    BINDINGS = keys.OUTGOING
    EMPTY = msg("There are no outgoing rules. Add an [[outgoing]] table to the config.")
    PANE = msg("Rule")
    COLUMNS = (
        Column(msg("Rule"), 14, share=2),
        Column(msg("holds for"), 14, share=3),
        Column(msg_in("term", "blocked"), 8, right=True),
        Column(msg_in("term", "rewritten"), 10, right=True),
    )

    async def fetch(self) -> list[OutgoingItem]:
        return (await self.session.client.run(OUTGOING))["items"]

    def identity(self, item: OutgoingItem) -> str:
        return item["source"]

    def cells(self, item: OutgoingItem) -> list[Text]:
        counts = (
            plain(str(count), "" if count else look.MUTED) for count in (item["blocked"], item["rewritten"])
        )
        return [plain(item["source"], look.BRIGHT), self._scope(item), *counts]

    def facts(self, item: OutgoingItem, width: int) -> Iterator[Text]:
        yield dotted(plain(item["source"], look.ACCENT), self._scope(item))
        for key, entries in item["keys"].items():
            yield plain(f"{key}  ", look.MUTED) + plain("   ".join(entries), look.BRIGHT)

    def action_try(self) -> None:
        async def try_out(values: Values) -> list[Text]:
            given = {key: value.strip() or None for key, value in values.items()}
            fate = await self.session.client.run(OUTGOING_TRY, **given | {"text": values["text"]})
            verdict = plain(term(fate["fate"]), look.BAD if fate["fate"] == "blocked" else look.GOOD)
            reasons = (plain(reason, look.MUTED) for reason in fate["reasons"])
            return [verdict, *reasons, paragraph(fate["text"])]

        fields = {"text": Field(tr("text")), "bot": Field(tr("bot")), "chat": Field(tr("chat"), self.chat)}
        fields["upstream"] = Field(tr("upstream"), hint=tr("Which account, when there are several."))
        open_trial(self.app, tr("Try a post"), fields, try_out)

    def _scope(self, item: OutgoingItem) -> Text:
        return plain(" ".join(item["scope"]) or tr("all"))

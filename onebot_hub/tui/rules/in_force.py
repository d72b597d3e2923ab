"""The filters and command rules in force, and the form that tries a new one on recorded traffic."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from observe.routes.spec import RULES, RuleItem
from observe.routes.wording import KEY_LABELS, scope_of
from onebot_hub.settings.spec import RULES_PREVIEW
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.routes import preview_lines
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings.dialogs import ReportDialog
from storage.translatable import msg, msg_in

MAX_ENTRIES = 500
_ABOUT = msg("Write it as in the config file. It is tried on recorded messages, and nothing is saved.")


class InForceView(Listing[RuleItem]):
    BINDINGS = keys.IN_FORCE
    EMPTY = msg("There are no filters or command rules: every bot gets every message.")
    PANE = msg("Rule")
    COLUMNS = (
        Column(msg_in("rule", "kind"), 16),
        Column(msg("holds for"), 14, share=2),
        Column(msg_in("rule", "says"), 14, share=3),
    )

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._draft = "[[rules]]\n"

    async def fetch(self) -> list[RuleItem]:
        return (await self.session.client.run(RULES, chat=self.chat or None))["items"]

    def identity(self, item: RuleItem) -> str:
        return item["source"]

    def cells(self, item: RuleItem) -> list[Text]:
        entries = plain("   ".join(item["entries"][:20]), look.BRIGHT)
        return [plain(KEY_LABELS[item["key"]], look.MUTED), plain(scope_of(item)), entries]

    def facts(self, item: RuleItem, width: int) -> Iterator[Text]:
        yield dotted(plain(item["source"], look.ACCENT), scope_of(item))
        yield from (plain(entry, look.BRIGHT) for entry in item["entries"][:MAX_ENTRIES])
        if len(item["entries"]) > MAX_ENTRIES:
            yield plain("…", look.MUTED)

    def action_preview(self) -> None:
        async def try_out(values: Values) -> list[Text]:
            self._draft = values["toml"]
            preview = await self.session.client.run(RULES_PREVIEW, **values, chat=self.chat or None)
            return list(preview_lines(preview))

        fields = {"toml": Field(msg("Rule"), self._draft, lines=8), "since": Field(tr("since"), "2d")}
        form = FormDialog(tr("Try a rule"), fields, try_out, tr("Preview"), about=_ABOUT)
        self.app.push_screen(form, self._report)

    def _report(self, lines: list[Text] | None) -> None:
        async def ready() -> list[Text]:
            return lines or []

        if lines:
            self.app.push_screen(ReportDialog(tr("What it would have changed"), ready))

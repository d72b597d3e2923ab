"""A recorded message sent again as a probe, with the old and the new answers side by side."""

from functools import partial

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from hub.i18n import tr
from hub.operations import OperationError
from observe.operations.catalog import TURNS
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.history.rows import HistoryItem, head_seq, said, speaker, turn_filter
from onebot_hub.tui.probing import results
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import FittedText, Footer, FooterScreen, ScrollPane
from probes.catalog import PROBE


class AgainScreen(FooterScreen):
    BINDINGS = [*keys.BACK, *keys.AGAIN]
    AUTO_FOCUS = "#now"

    def __init__(self, session: InspectorSession, item: HistoryItem) -> None:
        super().__init__(session)
        self._item = item
        self._top, self._asked = Static(classes="top"), Static(id="asked")
        self._then, self._now = Static(), Static()
        self._caveats = FittedText(lambda _: ())
        self._is_busy = False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._asked)
        with Horizontal():
            for name, title, text in (("then", tr("Then"), self._then), ("now", tr("Now"), self._now)):
                with ScrollPane(id=name, classes="pane") as pane:
                    pane.border_title = title
                    yield text
        yield ScrollPane(self._caveats, id="notes")
        yield Footer()

    def on_mount(self) -> None:
        self.action_send()

    def _update_title(self, verdict: Text) -> None:
        self._top.update(dotted(plain(tr("Again, as a probe"), f"bold {look.BRIGHT}"), verdict))

    @work
    async def action_send(self) -> None:
        if self._is_busy:
            return
        self._is_busy = True
        self._update_title(Text())
        self._now.update(plain(tr("Waiting for the bots to go quiet…"), look.MUTED))
        client, seq = self.session.client, head_seq(self._item)
        try:
            # The row may be an answer or a frame; what is sent again is the message behind it.
            for turn in (await client.run(TURNS, filter=turn_filter(self._item), limit=1))["items"]:
                seq = turn["seq"]
                self._asked.update(speaker(turn) + "  " + said(turn))
                self._then.update(Text("\n").join(results.answers(turn["responses"])))
            result = await client.run(PROBE, again=seq)
        except OperationError as error:
            self._now.update(plain(error, look.BAD))
        else:
            self._then.update(Text("\n").join(results.answers(result["previous"])))
            self._now.update(Text("\n").join(results.bot_actions(result)))
            self._update_title(results.verdict(result))
            self._caveats.redraw(partial(results.caveats, result))
        self._is_busy = False

"""The screen that tells what each bot got of a recorded message."""

from collections.abc import Iterable

from rich.text import Text
from textual import work

from hub.i18n import tr
from hub.operations import OperationError
from observe.admin.client import HubDownError
from observe.routes.spec import ROUTE
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.routes import route_lines
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import TextScreen


class WhyScreen(TextScreen):
    BINDINGS = keys.BACK

    def __init__(self, session: InspectorSession, seq: int) -> None:
        super().__init__(session)
        self._seq, self._lines = seq, [plain(tr("One moment…"), look.MUTED)]

    def lines(self, width: int) -> Iterable[Text]:
        return self._lines

    @work
    async def on_mount(self) -> None:
        title = plain(tr("What the rules decided then"), f"bold {look.BRIGHT}")
        self.top.update(title)
        try:
            route = await self.session.client.run(ROUTE, seq=self._seq)
        except HubDownError:
            self._lines = [plain(tr("This needs a running hub."), look.MUTED)]
        except OperationError as error:
            self._lines = [plain(error, look.BAD)]
        else:
            self._lines = list(route_lines(route))
            self.top.update(dotted(title, self.session.name_of(route["chat"]), look.stamp(route["time"])))
        self.text.redraw()

"""The route tester: a typed message, and what each bot would get of it."""

from textual import work
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.widgets import Input, Select, Static

from hub.i18n import tr
from hub.operations import OperationError
from observe.routes.spec import ROUTE
from onebot_hub.tui import keys, look
from onebot_hub.tui.routes import route_lines
from onebot_hub.tui.safe import paragraph, plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, FittedText, ScrollPane
from storage.translatable import msg, msg_in

_INTRO = msg(
    "Press enter and type a message, to see what each bot would get of it. Nothing is delivered.\n"
    "For a real message, open its row in the timeline and press w."
)


class TesterView(BaseView):
    BINDINGS = keys.ROUTE

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._text = Input(placeholder=tr("such as /help"), compact=True, select_on_focus=False)
        self._chat = Input(placeholder=tr("made up; or group:20001"), compact=True)
        self._user = Input(placeholder=tr("made up; or 30001"), compact=True)
        self._upstream: Select[str] = Select([], prompt=tr("account"), compact=True)
        self._upstreams: list[str] = []
        self._result = FittedText(lambda _: [paragraph(_INTRO, look.MUTED)])

    def compose(self) -> ComposeResult:
        self._upstream.display = False
        with VerticalGroup(id="form"):
            yield HorizontalGroup(_label(msg_in("probe", "say")), self._text)
            yield HorizontalGroup(
                _label(msg("chat")), self._chat, _label(msg("user")), self._user, self._upstream
            )
        yield ScrollPane(self._result)

    def enter(self) -> None:
        self._chat.value = self.chat or self._chat.value
        self._ask()  # the rules may have changed meanwhile

    def focus_content(self) -> None:
        self.query_one(ScrollPane).focus()

    def hub_changed(self) -> None:
        names = [upstream["name"] for upstream in self.session.upstreams]
        if names and names != self._upstreams:
            self._upstreams, self._upstream.display = names, len(names) > 1
            self._upstream.set_options((plain(name), name) for name in names)
            self._upstream.value = names[0]

    def action_type(self) -> None:
        self._text.focus()

    def on_input_submitted(self) -> None:
        self._ask()

    @work(exclusive=True)
    async def _ask(self) -> None:
        if not self._text.value.strip():
            return
        given = {"chat": self._chat.value.strip(), "user": self._user.value.strip()}
        arguments = {key: value for key, value in given.items() if value}
        try:
            route = await self.session.client.run(
                ROUTE, text=self._text.value, upstream=self._upstream.selection, **arguments
            )
            lines = list(route_lines(route))
        except OperationError as error:
            lines = [self.error_line(error)]
        self._result.redraw(lambda _: lines)


def _label(text: str) -> Static:
    return Static(plain(text), classes="label")

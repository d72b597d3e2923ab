"""The probe panel: a made-up message, and what the bots would send."""

from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.widgets import Button, Input, Select, Static

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.probing import results
from onebot_hub.tui.safe import one_line, paragraph, plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, FittedText, ScrollPane
from probes.catalog import PROBE
from storage.translatable import msg, msg_in

# `off` really posts, so it is not on offer.
ISOLATIONS = ("auto", "link", "virtual", "time")
ROLES = ("member", "admin", "owner")
_LABELS = {
    "text": msg_in("probe", "say"),
    "bot": msg_in("probe", "bot"),
    "isolation": msg("isolation"),
    "role": msg("role"),
    "chat": msg("chat"),
    "user": msg("user"),
}
_INTRO = msg(
    "Enter gives the message to the bots and captures what they would send.\n"
    "Ctrl+Y only predicts who would answer, and delivers nothing."
)


class ProbeView(BaseView):
    BINDINGS = keys.PROBE

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._text = Input(placeholder=tr("such as /roll 2d6"), compact=True, select_on_focus=False)
        self._bots: list[str] = []
        self._choices: dict[str, Select[str]] = {
            "bot": Select([], prompt=tr("all"), compact=True),
            "role": Select([(term(role), role) for role in ROLES], allow_blank=False, compact=True),
            "isolation": Select(
                [(term(one), one) for one in ISOLATIONS], prompt=tr("as configured"), compact=True
            ),
        }
        self._blanks = {
            "chat": Input(placeholder=tr("made up; or group:20001"), compact=True),
            "user": Input(placeholder=tr("made up; or 30001"), compact=True),
        }
        self._result = FittedText(lambda _: [paragraph(_INTRO, look.MUTED)])
        self._is_busy = False

    def compose(self) -> ComposeResult:
        with VerticalGroup(id="form"):
            with HorizontalGroup():
                yield from (Static(translate(_LABELS["text"]), classes="label"), self._text)
                yield Button(tr("Send"), compact=True, name="send")
                yield Button(tr("Predict"), compact=True, name="predict")
            for fields in (self._choices, self._blanks):
                with HorizontalGroup():
                    for key, field in fields.items():
                        yield from (Static(translate(_LABELS[key]), classes="label"), field)
        yield ScrollPane(self._result)

    def enter(self) -> None:
        self._text.focus()

    def leave(self) -> None:
        """Keep the workers running, so that a probe under way finishes and its result is kept."""

    def focus_content(self) -> None:
        self.query_one(ScrollPane).focus()

    def hub_changed(self) -> None:
        status, choice = self.session.status, self._choices["bot"]
        bots = sorted({link["bot"] for link in status["links"]}) if status else self._bots
        if bots != self._bots:
            self._bots, chosen = bots, choice.selection
            choice.set_options((plain(bot), bot) for bot in bots)
            choice.value = chosen if chosen and chosen in bots else Select.NULL

    def prepare(self, text: str, bot: str) -> None:
        self._text.value = one_line(text)
        self._text.action_end()
        self._choices["bot"].value = bot if bot in self._bots else Select.NULL

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_send(event.button.name == "predict")

    def on_input_submitted(self) -> None:
        self.action_send(False)

    def action_send(self, predict: bool) -> None:
        if not self._text.value.strip():
            self._text.focus()
        elif not self._is_busy:
            given = {key: choice.selection for key, choice in self._choices.items()}
            given |= {key: blank.value.strip() for key, blank in self._blanks.items()}
            self._is_busy = True
            self._result.redraw(lambda _: [plain(tr("Waiting for the bots to go quiet…"), look.MUTED)])
            self._send({key: value for key, value in given.items() if value}, predict)

    @work
    async def _send(self, given: Json, predict: bool) -> None:
        try:
            result = await self.session.client.run(PROBE, text=self._text.value, predict=predict, **given)
            self._result.redraw(partial(results.prediction if predict else results.outcome, result))
        except OperationError as error:
            problem = plain(error, look.BAD)
            self._result.redraw(lambda _: [problem])
        self._is_busy = False

"""Calls that wait for approval: a line for each, and the box in which one is read and answered."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Button, Static

from agent.abilities.approval.spec import WaitingCall
from hub.i18n import tr, translate
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.dialogs import Dialog
from onebot_hub.tui.history.rows import ChatNamer
from onebot_hub.tui.safe import plain
from onebot_hub.tui.view import ScrollPane
from storage.translatable import msg

_ANSWERS = {"approve": msg("Approve (y)"), "deny": msg("Deny (n)")}


def waiting_line(request: WaitingCall, name_of: ChatNamer, width: int) -> Text:
    lead = tr("A call in {chat} waits for approval; A opens it: ", chat=name_of(request["chat"]))
    line = plain(lead, f"bold {look.WARN}") + plain(request["call"])
    line.truncate(width, overflow="ellipsis")
    return line


class ApprovalDialog(Dialog[str]):
    """Shows one waiting call, and closes with `approve` or `deny`. Enter presses neither button."""

    BINDINGS = [
        keys.key("y", "dismiss('approve')", _ANSWERS["approve"]),
        keys.key("n", "dismiss('deny')", _ANSWERS["deny"]),
    ]

    def __init__(self, request: WaitingCall, name_of: ChatNamer) -> None:
        super().__init__(tr("Call {code}", code=request["code"]))
        self._request, self._chat = request, name_of(request["chat"])

    def fields(self) -> ComposeResult:
        request = self._request
        facts = (
            plain(self._chat),
            plain(tr("run {id}", id=request["run"])),
            tr("for {askers}", askers=", ".join(request["askers"])),
            tr("expires {until}", until=look.stamp(request["expires"])),
            tr("{length:,} characters", length=len(request["call"])),
        )
        yield Static(dotted(*facts))
        yield ScrollPane(Static(plain(request["call"], look.BRIGHT)))
        with HorizontalGroup():
            for operation, label in _ANSWERS.items():
                button = Button(translate(label), id=operation, compact=True)
                button.can_focus = False
                yield button

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id)

"""Calls that wait for approval: a line for each, and the box in which one is read and answered."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Button, Static

from hub.onebot.codec import Json
from onebot_hub.tui import keys, look, words
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.dialogs import Dialog
from onebot_hub.tui.history.rows import Namer
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.safe import plain
from onebot_hub.tui.view import Page

NONE_WAITING = Phrase("没有调用在等待批准。", "No call is waiting for approval.")
_WAITS = Phrase("{chat} 的调用等待批准，按 A 查看：", "A call in {chat} waits for approval; A opens it: ")
_TITLE = Phrase("调用 {code}", "Call {code}")
_FACTS = (
    Phrase("来自 {askers}", "for {askers}"),
    Phrase("{until} 过期", "expires {until}"),
    Phrase("共 {length:,} 个字符", "{length:,} characters"),
)
_ANSWERS = {"approve": Phrase("批准 (y)", "Approve (y)"), "deny": Phrase("拒绝 (n)", "Deny (n)")}


def waiting_line(request: Json, name_of: Namer, width: int) -> Text:
    line = plain(_WAITS.format(chat=name_of(request["chat"])), f"bold {look.WARN}") + plain(request["call"])
    line.truncate(width, overflow="ellipsis")
    return line


class Approval(Dialog[str]):
    """Ends with the operation that answers it. Enter presses neither button."""

    BINDINGS = [
        keys.key("y", "dismiss('approve')", _ANSWERS["approve"]),
        keys.key("n", "dismiss('deny')", _ANSWERS["deny"]),
    ]

    def __init__(self, request: Json, name_of: Namer) -> None:
        super().__init__(_TITLE.format(**request))
        self._request, self._chat = request, name_of(request["chat"])

    def fields(self) -> ComposeResult:
        request = self._request
        values = {"askers": ", ".join(request["askers"]), "until": look.stamp(request["expires"])}
        facts = (plain(fact.format(**values, length=len(request["call"])), look.MUTED) for fact in _FACTS)
        yield Static(dotted(plain(self._chat), plain(words.RUN.format(id=request["run"])), *facts))
        yield Page(Static(plain(request["call"], look.BRIGHT)))
        with HorizontalGroup():
            for operation, label in _ANSWERS.items():
                button = Button(str(label), id=operation, compact=True)
                button.can_focus = False
                yield button

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id)

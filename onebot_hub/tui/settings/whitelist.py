"""Lets the operator choose the agent's chats from those that the hub has seen."""

from dataclasses import dataclass
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Button, OptionList

from hub.i18n import tr
from observe.operations.results import ChatItem, UpstreamStatus
from onebot_hub.settings.spec import Node
from onebot_hub.tui import look
from onebot_hub.tui.columns import fit
from onebot_hub.tui.dialogs import Dialog
from onebot_hub.tui.safe import plain
from onebot_hub.tui.settings.dialogs import Choices
from onebot_hub.tui.settings.staging import KeyPath, Staging, path_of
from storage.translatable import msg

KINDS = ("group", "private")
_EVERY = {"group": msg("every other group"), "private": msg("everyone else")}


@dataclass(frozen=True)
class Candidate:
    upstream: str
    kind: str
    number: str
    name: str
    row: Node | None
    """Its row in the file, which may be staged for removal."""

    @property
    def is_listed(self) -> bool:
        return bool(self.row and self.row["is_set"])


def candidates(staging: Staging, seen: list[ChatItem], upstreams: list[UpstreamStatus]) -> list[Candidate]:
    """Return the chats that the config lists, and then the others, the most recently active first."""
    usual = _usual_upstream(staging)
    by_account = {upstream["account"]: upstream["name"] for upstream in upstreams}
    names: dict[tuple[str, str, str], str] = {}
    for chat in seen:
        kind, _, number = chat["chat"].partition(":")
        upstream = by_account.get(chat["account"], usual if len(upstreams) == 1 else "")
        if upstream and kind in KINDS:
            names[upstream, kind, number] = chat["name"]
    listed: dict[tuple[str, str, str], Node] = {
        (staging.value(*path_of(row), "upstream") or usual, kind, row["name"]): row
        for kind in KINDS
        for row in staging.nodes["agent", f"{kind}s"]["children"]
    }
    return [Candidate(*chat, names.get(chat, ""), listed.get(chat)) for chat in listed | names]


def edits_for(staging: Staging, chosen: list[Candidate]) -> dict[KeyPath, Any]:
    """Return the edits that remove each chosen chat that has a row, and add each that has none."""
    edits: dict[KeyPath, Any] = {}
    for kind in KINDS:
        table = ("agent", f"{kind}s")
        free = staging.free_row(table)
        for chat in (one for one in chosen if one.kind == kind):
            if chat.row:
                edits[path_of(chat.row)] = None
                continue
            is_usual = chat.upstream == _usual_upstream(staging)
            edits[*table, free] = {"id": chat.number} | ({} if is_usual else {"upstream": chat.upstream})
            free += 1
    return edits


def _usual_upstream(staging: Staging) -> str:
    return staging.value("agent", "upstream") or staging.value("upstream", 0, "name")


class WhitelistDialog(Dialog[list[Candidate]]):
    """Closes with the chats whose tick was changed."""

    AUTO_FOCUS = "Choices"
    BINDINGS = [Binding("space", "tick"), Binding("enter", "accept", priority=True)]

    def __init__(self, chats: list[Candidate]) -> None:
        super().__init__(tr("Chats where the agent may speak"))
        self._chats, self._flipped = chats, set[int]()
        self._names_upstreams = len({chat.upstream for chat in chats}) > 1
        self._list = Choices(*map(self._line, range(len(chats))), compact=True)

    def fields(self) -> ComposeResult:
        yield self._list
        yield Button(tr("Stage"), compact=True)

    def on_mount(self) -> None:
        self.query_one(".box").border_subtitle = tr("space: tick   enter: stage") + "   " + tr("esc closes")

    def _line(self, at: int) -> Text:
        chat = self._chats[at]
        is_on = chat.is_listed != (at in self._flipped)
        own = [key for key in chat.row["children"] if key["is_set"]][1:] if chat.row else []
        cells = [
            plain("[✓]", look.GOOD) if is_on else plain("[ ]", look.FAINT),
            fit(plain(f"{'#' if chat.kind == 'group' else '@'} {chat.number}", look.MUTED), 14),
            plain(_EVERY[chat.kind] if chat.number == "all" else chat.name, look.BRIGHT),
            plain(chat.upstream if self._names_upstreams else "", look.MUTED),
            plain(tr("has its own keys") if own else "", look.FAINT),
        ]
        return Text("  ").join(cells)

    @on(OptionList.OptionSelected)
    def action_tick(self) -> None:
        if (at := self._list.highlighted) is not None:
            self._flipped ^= {at}
            self._list.replace_option_prompt_at_index(at, self._line(at))

    @on(Button.Pressed)
    def action_accept(self) -> None:
        self.dismiss([self._chats[at] for at in sorted(self._flipped)])

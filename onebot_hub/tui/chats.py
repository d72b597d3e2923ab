"""The list of chats beside the history views."""

from rich.text import Text
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from hub.i18n import tr
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import fit
from onebot_hub.tui.safe import plain

WIDTH = 20


class ChatSidebar(OptionList):
    """Lists the chats. An option's id is its chat, or None for "All chats"."""

    BINDINGS = keys.UP_DOWN

    def __init__(self) -> None:
        super().__init__(compact=True)
        self._shown: tuple[dict[str, str], str] | None = None

    def show(self, chats: dict[str, str], chosen: str) -> None:
        if self._shown == (chats, chosen):
            return
        self._shown, highlighted = (dict(chats), chosen), self.highlighted or 0
        options = [Option(_label("", tr("All chats"), not chosen))]
        options += [Option(_label(chat, name, chat == chosen), chat) for chat, name in chats.items()]
        self.set_options(options)
        self.highlighted = highlighted


def _label(chat: str, name: str, is_chosen: bool) -> Text:
    kind, _, number = chat.partition(":")
    sign = plain({"group": "# ", "private": "@ "}.get(kind, "  "), look.ACCENT if is_chosen else look.FAINT)
    return fit(sign + plain(name or number, f"bold {look.ACCENT}" if is_chosen else look.NORMAL), WIDTH)

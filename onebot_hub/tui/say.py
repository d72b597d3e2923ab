"""The input line for chatting in the sandbox."""

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Input, Select, Static

from hub.i18n import tr, translate
from observe.operations.catalog import SAY
from observe.operations.results import SandboxStatus
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import reported
from storage.translatable import msg_in

Place = tuple[str, str]
"""An upstream and one of its chats."""


class SayLine(HorizontalGroup):
    BINDINGS = [Binding("up", "member(-1)", show=False), Binding("down", "member(1)", show=False)]

    def __init__(self, session: InspectorSession) -> None:
        super().__init__()
        self._session = session
        self._worlds: dict[str, SandboxStatus] = {}
        self._members: dict[Place, list[str]] = {}
        self._who: Select[str] = Select([("", "")], allow_blank=False, compact=True, id="who")
        self._where: Select[Place] = Select([("", ("", ""))], allow_blank=False, compact=True, id="where")
        self.input = Input(
            placeholder=tr("i to chat; ↑ ↓ change who speaks"), compact=True, select_on_focus=False
        )

    def compose(self) -> ComposeResult:
        label = Static(translate(msg_in("place", "in")), classes="label")
        yield from (self._who, label, self._where, self.input)

    def hub_changed(self) -> None:
        worlds = self._session.sandboxes
        if not worlds or worlds == self._worlds:
            return
        self._worlds, self._members, options = worlds, {}, []
        for upstream, world in worlds.items():
            chats = {
                chat: (f"# {group['name']}", group["members"]) for chat, group in world["groups"].items()
            }
            chats |= {f"private:{user}": (f"@ {name}", [user]) for user, name in world["people"].items()}
            for chat, (name, members) in chats.items():
                if members:
                    self._members[upstream, chat] = members
                    label = f"{name} ({upstream})" if len(worlds) > 1 else name
                    options.append((plain(label), (upstream, chat)))
        before = self._where.selection
        self._where.set_options(options)
        if before in self._members:
            self._where.value = before
        self._offer_members()

    def move_to(self, chat: str) -> None:
        if place := next((place for place in self._members if place[1] == chat), None):
            self._where.value = place

    @on(Select.Changed, "#where")
    def _offer_members(self) -> None:
        place, before = self._where.selection, self._who.selection
        if place in self._members:
            people = self._worlds[place[0]]["people"]
            self._who.set_options((plain(people[user]), user) for user in self._members[place])
            if before in self._members[place]:
                self._who.value = before

    def action_member(self, step: int) -> None:
        place, user = self._where.selection, self._who.selection
        if place in self._members and user in (members := self._members[place]):
            self._who.value = members[(members.index(user) + step) % len(members)]

    @on(Input.Submitted)
    def _submit(self) -> None:
        text, place = self.input.value, self._where.selection
        if text.strip() and place:
            self.input.clear()
            self._say(text, place, self._who.selection)

    @work
    async def _say(self, text: str, place: Place, user: str | None) -> None:
        call = self._session.client.run(SAY, text=text, upstream=place[0], chat=place[1], user=user)
        if not await reported(self.app, call):
            self.input.value = self.input.value or text

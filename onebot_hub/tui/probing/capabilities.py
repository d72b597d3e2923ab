"""The commands that each bot is known to answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text
from textual import work
from textual.message import Message

from hub.i18n import tr
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column
from onebot_hub.tui.dialogs import Prompt
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from probes.catalog import CAPABILITIES, CAPABILITY, Capability
from storage.translatable import msg


class CapabilitiesView(Listing[Capability]):
    BINDINGS = keys.CAPABILITIES
    EMPTY = msg("No commands are known yet. They are learned from real turns and from probes.")
    PANE = msg("Examples")
    COLUMNS = (
        Column(msg("bot"), 9, share=1),
        Column(msg("command"), 12, share=2),
        Column(msg("state"), 9),
        Column(msg("hits"), 9, right=True),
        Column(msg("rate"), 4, right=True),
        Column(msg("latency"), 7, right=True),
        Column(msg("description"), 11, share=6),
    )

    @dataclass
    class Tried(Message):
        text: str
        bot: str

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._collisions: dict[str, list[str]] = {}

    async def fetch(self) -> list[Capability]:
        # Removed commands are listed too, so that a removal can be undone.
        result = await self.session.client.run(CAPABILITIES, removed=True)
        self._collisions = {one["command"]: one["bots"] for one in result["collisions"]}
        return result["items"]

    def identity(self, item: Capability) -> tuple[str, str]:
        return item["bot"], item["command"]

    def cells(self, item: Capability) -> list[Text]:
        collides = item["bot"] in self._collisions.get(item["command"], ())
        return [
            look.bot(item["bot"]),
            plain(item["command"], look.BRIGHT) + plain(" !" if collides else "", look.WARN),
            plain(term(item["state"]), look.colour_of(item["state"])),
            plain(f"{look.count(item['hits'])}/{look.count(item['seen'])}"),
            plain("–" if item["hit_rate"] is None else f"{item['hit_rate']:.0%}"),
            plain(look.millis(item["latency_ms"])),
            plain(item["description"], look.MUTED),
        ]

    def facts(self, item: Capability, width: int) -> Iterator[Text]:
        if bots := self._collisions.get(item["command"]):
            shared = tr("{command} is answered by {bots}", bots=", ".join(bots), command=item["command"])
            yield plain(f"! {shared}", look.WARN)
        if item["description"]:
            yield plain(item["description"])
        for example in item["examples"]:
            answer = plain("  ↳ ", look.FAINT) + plain(example["answer"])
            yield plain(example["message"], look.BRIGHT) + answer
        if item["last_hit"]:
            yield plain(tr("last answered {when}", when=look.stamp(item["last_hit"])[:-4]), look.MUTED)

    def action_try(self) -> None:
        if item := self.current:
            text = item["examples"][-1]["message"] if item["examples"] else item["command"]
            self.post_message(self.Tried(text, item["bot"]))

    def action_set(self, verdict: str) -> None:
        if item := self.current:
            self._edit(item, set=verdict)

    @work
    async def action_describe(self) -> None:
        if item := self.current:
            prompt = Prompt(tr("Describe {command}", command=item["command"]), item["description"])
            if (text := await self.app.push_screen_wait(prompt)) is not None:
                self._edit(item, description=text)

    def _edit(self, item: Capability, **change: str) -> None:
        self.change(CAPABILITY, bot=item["bot"], command=item["command"], **change)

"""The replicas of each pool."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from hub.rules.pools.spec import POOL, POOL_BALANCE, POOL_DRAIN, POOL_RESUME, Replica
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.safe import plain
from storage.translatable import msg


class PoolsView(Listing[Replica]):
    BINDINGS = keys.POOLS
    EMPTY, PANE = msg("No link has a pool."), msg("Its latest chats")
    COLUMNS = (
        Column(msg("pool"), 8, share=1),
        Column(msg("link"), 8, share=1),
        Column(msg("state"), 22),
        *(
            Column(title, 7, right=True)
            for title in (msg("chats"), msg("queued"), msg("pending"), msg("idle"))
        ),
    )

    async def fetch(self) -> list[Replica]:
        return (await self.session.client.run(POOL, chat=self.chat or None))["items"]

    def empty(self) -> str:
        return tr("Nothing matches.") if self.chat else self.EMPTY

    def identity(self, item: Replica) -> str:
        return item["link"]

    def cells(self, item: Replica) -> list[Text]:
        state = plain(term(item["state"]), look.colour_of(item["state"]))
        return [
            look.bot(item["pool"]),
            plain(item["link"], look.BRIGHT),
            dotted(state, plain(term("drained") if item["drained"] else "", look.WARN)),
            *(plain(str(count)) for count in (item["chats"], item["queued"], item["pending"])),
            plain("" if item["idle_s"] is None else f"{item['idle_s']:.0f} s", look.MUTED),
        ]

    def facts(self, item: Replica, width: int) -> Iterator[Text]:
        yield dotted(*(plain(self.session.name_of(chat)) for chat in reversed(item["latest_chats"])))

    def action_drain(self) -> None:
        if item := self.current:
            question = tr("Give the events of {link} to the other replicas?", link=item["link"])
            self.confirm(tr("Drain"), question, POOL_DRAIN, link=item["link"])

    def action_resume(self) -> None:
        if item := self.current:
            self.change(POOL_RESUME, link=item["link"])

    def action_balance(self) -> None:
        if item := self.current:
            question = tr(
                "Even out the chats of {pool}? One that moves loses its open dialogues.", pool=item["pool"]
            )
            self.confirm(tr("Balance"), question, POOL_BALANCE, pool=item["pool"])

"""One run, opened: what it cost, which tools it called, and what the model was sent."""

import asyncio
import json
from collections.abc import Iterator

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Static

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import keys, look
from onebot_hub.tui.agent.rows import is_active, state, took
from onebot_hub.tui.columns import Column, Table, dotted
from onebot_hub.tui.dialogs import Confirm
from onebot_hub.tui.safe import as_json, paragraph, plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.terms import term
from onebot_hub.tui.view import Fitted, Footer, FooterScreen, Page, heading
from storage.translatable import msg, msg_in

RELOAD_EVERY_S = 0.5
LONGEST = 10_000
_CALLS = (
    Column(msg("model"), 12, share=1),
    Column(msg_in("purpose", "for"), 10),
    Column(msg_in("tokens", "in"), 7, right=True),
    Column(msg("cached"), 7, right=True),
    Column(msg_in("tokens", "out"), 7, right=True),
    Column(msg("cost"), 7, right=True),
    Column(msg("took"), 7, right=True),
)


def offer_cancel(asker: Widget, session: Session, run: Json) -> None:
    """The question names the run, since a following cursor may just have moved to a newer one."""

    async def answered(yes: bool | None) -> None:
        try:
            if yes:
                await session.client.call("cancel", id=run["id"])
        except OperationError as error:
            asker.notify(translate(error), severity="error")

    question = tr("Cancel run {id} in {chat}?", id=run["id"], chat=session.name_of(run["chat"]))
    asker.app.push_screen(Confirm(tr("Stop it"), question), answered)


class RunScreen(FooterScreen):
    BINDINGS = [*keys.BACK, *keys.CANCEL, *keys.RUN]
    AUTO_FOCUS = "Page"

    def __init__(self, session: Session, run_id: int) -> None:
        super().__init__()
        self._session, self._run_id = session, run_id
        self._run: Json | None = None
        self._top = Static(classes="top")
        self._text = Fitted(lambda width: list(_lines(self._run, width)) if self._run else [])

    def compose(self) -> ComposeResult:
        yield from (self._top, Page(self._text), Footer())

    def on_mount(self) -> None:
        self._follow()

    @work
    async def _follow(self) -> None:
        while self._run is None or is_active(self._run):
            try:
                run = await self._session.client.call("run_detail", id=self._run_id)
            except OperationError as error:
                self._top.update(plain(error, look.BAD))
            else:
                self._describe(run)
                if run != self._run:
                    self._run = run
                    self._text.refresh(layout=True)
                    self.refresh_bindings()
            await asyncio.sleep(RELOAD_EVERY_S)

    def _describe(self, run: Json) -> None:
        title = plain(tr("run {id}", id=run["id"]), f"bold {look.BRIGHT}")
        chat = plain(self._session.name_of(run["chat"]))
        self._top.update(dotted(title, state(run["state"]), chat, look.stamp(run["started"]), took(run)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cancel" or bool(self._run and is_active(self._run))

    def action_cancel(self) -> None:
        if self._run:
            offer_cancel(self, self._session, self._run)

    def action_copy(self) -> None:
        if self._run:
            self.app.copy_to_clipboard(as_json(self._run, indent=2))


def _lines(run: Json, width: int) -> Iterator[Text]:
    yield _clipped(run["asked"], look.BRIGHT)
    yield from (plain("↳ ", look.FAINT) + _clipped(text, look.GOOD) for text in run["said"])
    if run["error"]:
        yield plain(run["error"], look.BAD)
    yield dotted(
        plain(tr("woken by {cause}", cause=term(run["cause"])), look.MUTED),
        plain(run["model"], look.MUTED),
    )
    yield plain(
        tr(
            "{input:,} tokens in, {cached:,} of them cached; {output:,} out; cost {cost:.4f}",
            input=run["input"],
            cached=run["cached"],
            output=run["output"],
            cost=run["cost"],
        ),
        look.MUTED,
    )
    sections = {
        tr("Model calls"): _model_calls(run["calls"], Table(_CALLS, width)),
        tr("Tool calls"): _tool_calls(run["tools"]),
        tr("Messages"): _messages(run),
        tr("System prompt"): iter([_clipped(run["system"], look.MUTED)] if run["system"] else []),
    }
    for title, section in sections.items():
        if lines := list(section):
            yield from (Text(), heading(title, width), *lines)


def _model_calls(calls: list[Json], table: Table) -> Iterator[Text]:
    if calls:
        yield table.heading()
    for call in calls:
        tokens = [look.count(call[key]) for key in ("input", "cached", "output")]
        cells = [
            call["model"],
            term(call["purpose"]),
            *tokens,
            f"{call['cost']:.4f}",
            look.millis(call["took_ms"]),
        ]
        yield table.line([plain(cell) for cell in cells])
        if call["error"]:
            yield plain("  └ ", look.FAINT) + plain(call["error"], look.BAD)


def _tool_calls(uses: list[Json]) -> Iterator[Text]:
    for use in uses:
        yield dotted(plain(use["name"], look.VIOLET), look.millis(use["took_ms"]))
        yield plain("→ ", look.FAINT) + _clipped(as_json(use["arguments"]))
        yield plain("← ", look.FAINT) + _clipped(_spaced(use["result"]), look.MUTED)


def _spaced(result: str) -> str:
    """Compact JSON has nowhere for a line to break."""
    try:
        return as_json(json.loads(result))
    except (ValueError, RecursionError):
        return result


def _messages(run: Json) -> Iterator[Text]:
    if run["earlier_messages"]:
        yield plain(tr("after {count:,} messages of earlier runs", count=run["earlier_messages"]), look.FAINT)
    for message in run["messages"]:
        if message["role"] == "tool":  # shown with its call, above
            continue
        called = [plain(call["function"]["name"], look.VIOLET) for call in message.get("tool_calls") or ()]
        yield dotted(plain(term(message["role"]), look.ACCENT), *called)
        for key, colour in (("reasoning_content", look.FAINT), ("content", "")):
            if content := message.get(key):
                yield _clipped(content if isinstance(content, str) else as_json(content), colour)


def _clipped(text: str, style: str = "") -> Text:
    shown, more = paragraph(text[:LONGEST], style), len(text) - LONGEST
    return (
        shown + plain(tr("… {count:,} more characters; y copies the whole run", count=more), look.WARN)
        if more > 0
        else shown
    )

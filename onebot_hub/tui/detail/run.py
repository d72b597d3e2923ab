"""One run, opened: what it cost, which tools it called, and what the model was sent."""

import asyncio
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rich.text import Text
from textual import work
from textual.app import App

from agent.core.operations import CANCEL, RUN_DETAIL
from agent.core.run_record import UNDER_WAY, ModelCall, RunDetail, RunSummary, ToolUse
from hub.i18n import tr
from hub.operations import OperationError
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, Table, dotted, remark
from onebot_hub.tui.dialogs import confirm
from onebot_hub.tui.safe import escaped, exact_json, paragraph, plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import TextScreen, reported, sections
from storage.encoding import display_json
from storage.translatable import msg, msg_in

RELOAD_EVERY_S = 0.5
MAX_CHARS = 10_000
_CALLS = (
    Column(msg("model"), 12, share=1),
    Column(msg_in("purpose", "for"), 10),
    Column(msg_in("tokens", "in"), 7, right=True),
    Column(msg("cached"), 7, right=True),
    Column(msg_in("tokens", "out"), 7, right=True),
    Column(msg("cost"), 7, right=True),
    Column(msg("took"), 7, right=True),
)


def state(word: str) -> Text:
    if word == "waiting_approval":  # too long for its column
        return plain(tr("approval?"), look.WARN)
    return plain(term(word), look.colour_of(word))


def is_active(run: RunSummary) -> bool:
    return run["state"] in UNDER_WAY


def took(run: RunSummary) -> str:
    return look.millis((run["ended"] - run["started"]) * 1000) if run["ended"] else ""


def offer_cancel(app: App[Any], session: InspectorSession, run: RunSummary) -> None:
    """Ask whether to cancel the run. The question names it, since new runs can move the cursor."""
    question = tr("Cancel run {id} in {chat}?", id=run["id"], chat=session.name_of(run["chat"]))
    confirm(app, tr("Stop it"), question, lambda: reported(app, session.client.run(CANCEL, id=run["id"])))


class RunScreen(TextScreen):
    BINDINGS = [*keys.BACK, *keys.CANCEL, *keys.RUN]

    def __init__(self, session: InspectorSession, run_id: int) -> None:
        super().__init__(session)
        self._run_id = run_id
        self._run: RunDetail | None = None

    def lines(self, width: int) -> Iterable[Text]:
        return _lines(self._run, width) if self._run else ()

    @work
    async def on_mount(self) -> None:
        """Load the run, again and again while it is under way."""
        while self._run is None or is_active(self._run):
            try:
                run = await self.session.client.run(RUN_DETAIL, id=self._run_id)
            except OperationError as error:
                self.top.update(plain(error, look.BAD))
            else:
                self._update_title(run)
                if run != self._run:
                    self._run = run
                    self.text.redraw()
                    self.refresh_bindings()
            await asyncio.sleep(RELOAD_EVERY_S)

    def _update_title(self, run: RunDetail) -> None:
        title = plain(tr("run {id}", id=run["id"]), f"bold {look.BRIGHT}")
        chat = plain(self.session.name_of(run["chat"]))
        self.top.update(dotted(title, state(run["state"]), chat, look.stamp(run["started"]), took(run)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cancel" or bool(self._run and is_active(self._run))

    def action_cancel(self) -> None:
        if self._run:
            offer_cancel(self.app, self.session, self._run)

    def action_copy(self) -> None:
        if self._run:
            self.app.copy_to_clipboard(exact_json(self._run, indent=2))


def _lines(run: RunDetail, width: int) -> Iterator[Text]:
    yield _clipped(run["asked"], look.BRIGHT)
    yield from (plain("↳ ", look.FAINT) + _clipped(text, look.GOOD) for text in run["said"])
    if run["error"]:
        yield plain(run["error"], look.BAD)
    yield dotted(tr("woken by {cause}", cause=term(run["cause"])), run["model"])
    usage = tr(
        "{input:,} tokens in, {cached:,} of them cached; {output:,} out; cost {cost:.4f}",
        input=run["input"],
        cached=run["cached"],
        output=run["output"],
        cost=run["cost"],
    )
    yield plain(usage, look.MUTED)
    parts: dict[str, Iterable[Text]] = {
        tr("Model calls"): _model_calls(run["calls"], Table(_CALLS, width)),
        tr("Tool calls"): _tool_calls(run["tools"]),
        tr("Messages"): _messages(run),
        tr("System prompt"): [_clipped(run["system"], look.MUTED)] if run["system"] else [],
    }
    yield from sections(parts, width)


def _model_calls(calls: list[ModelCall], table: Table) -> Iterator[Text]:
    if calls:
        yield table.heading()
    for call in calls:
        tokens = map(look.count, (call["input"], call["cached"], call["output"]))
        cost, time = f"{call['cost']:.4f}", look.millis(call["took_ms"])
        yield table.line(
            [plain(cell) for cell in (call["model"], term(call["purpose"]), *tokens, cost, time)]
        )
        if call["error"]:
            yield remark(call["error"], look.BAD)


def _tool_calls(uses: list[ToolUse]) -> Iterator[Text]:
    for use in uses:
        yield dotted(plain(use["name"], look.VIOLET), look.millis(use["took_ms"]))
        yield plain("→ ", look.FAINT) + _clipped(_as_line(use["arguments"]))
        yield plain("← ", look.FAINT) + _clipped(_result_as_line(use["result"]), look.MUTED)


def _as_line(value: object) -> str:
    """Return JSON on one line, with spaces at which the line can break."""
    return escaped(re.sub(r"\n *", "", display_json(value, indent=True).replace(",\n", ", \n")))


def _result_as_line(result: str) -> str:
    try:
        return _as_line(json.loads(result))
    except (ValueError, RecursionError):
        return result


def _messages(run: RunDetail) -> Iterator[Text]:
    if run["earlier_messages"]:
        yield plain(tr("after {count:,} messages of earlier runs", count=run["earlier_messages"]), look.FAINT)
    for message in run["messages"]:
        if message["role"] == "tool":  # shown with its call, above
            continue
        called = [plain(call["function"]["name"], look.VIOLET) for call in message.get("tool_calls") or ()]
        yield dotted(plain(term(message["role"]), look.ACCENT), *called)
        for key, colour in (("reasoning_content", look.FAINT), ("content", "")):
            if content := message.get(key):
                yield _clipped(content if isinstance(content, str) else _as_line(content), colour)


def _clipped(text: str, style: str = "") -> Text:
    shown, more = paragraph(text[:MAX_CHARS], style), len(text) - MAX_CHARS
    if more > 0:
        shown += plain(tr("… {count:,} more characters; y copies the whole run", count=more), look.WARN)
    return shown

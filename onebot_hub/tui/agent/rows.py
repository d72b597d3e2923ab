"""The agent's chats, runs and decisions as lines."""

from collections.abc import Iterator

from rich.text import Text

from agent.core.operations import AgentChat
from agent.core.run_record import RunSummary
from hub.i18n import tr
from observe.operations.results import TurnItem
from onebot_hub.terms import silence, term
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column, Table
from onebot_hub.tui.detail.run import state, took
from onebot_hub.tui.history.rows import CHAT, TIME, TURN_HEAD, ChatNamer, RowLayout, place, said, speaker
from onebot_hub.tui.managing.standing import nearest
from onebot_hub.tui.safe import plain
from storage.translatable import msg, msg_in

_CHATS = (
    Column(msg("chat"), 10, share=1),
    Column(msg("state"), 10),
    Column(msg("mode"), 8, needs=90),
    Column(msg("model"), 14, share=2),
    Column(msg("persona"), 8, share=1, needs=100),
    Column(msg("today"), 14, right=True),
    Column(msg("this month"), 14, right=True),
)


class RunRow(RunSummary):
    """A run with the two keys by which a paged list orders and dates its rows."""

    seq: int
    time: float


def chats(items: list[AgentChat], name_of: ChatNamer, width: int) -> Iterator[Text]:
    table = Table(_CHATS, width)
    yield table.heading()
    for chat in items:
        doing = term(chat["state"]) + (f" +{chat['waiting']}" if chat["waiting"] else "")
        cells = [
            plain(name_of(chat["chat"]), look.BRIGHT),
            plain(doing, look.colour_of(chat["state"])),
            plain(term(chat["mode"]), look.MUTED),
            plain(chat["model"]),
            plain(chat["persona"], look.MUTED),
            nearest(chat, "day").brief(),
            nearest(chat, "month").brief(),
        ]
        yield table.line(cells)


def _run(run: RunRow, name_of: ChatNamer) -> list[Text]:
    outcome = plain(run["error"], look.BAD) or plain(" ".join(run["said"]), look.BRIGHT)
    return [
        plain(run["id"], look.FAINT),
        *place(run["started"], run["chat"], name_of),
        plain(term(run["cause"]), look.MUTED),
        state(run["state"]),
        plain(look.short_quote(run["asked"])),
        outcome,
        plain(look.count(run["input"] + run["output"]), look.MUTED),
        plain(f"{run['cached'] / run['input']:.0%}" if run["input"] else "", look.MUTED),
        plain(f"{run['cost']:.4f}" if run["cost"] else "", look.MUTED),
        plain(took(run), look.MUTED),
    ]


def _decision(turn: TurnItem, name_of: ChatNamer) -> list[Text]:
    why = turn["silent"].get("agent")
    spoken = " ".join(look.short_quote(one["text"]) for one in turn["responses"] if one["bot"] == "agent")
    decision = plain(silence(why), look.colour_of(why)) if why else plain(spoken, look.BRIGHT)
    woke = plain(tr("run {id}", id=turn["run"]) + "  ", look.ACCENT) if turn.get("run") else Text()
    return [*place(turn["time"], turn["chat"], name_of), speaker(turn), said(turn), woke + decision]


RUNS = RowLayout(
    (
        Column(msg("run"), 7, right=True, needs=120),
        TIME,
        CHAT._replace(width=8),
        Column(msg("cause"), 7, needs=70),
        Column(msg("state"), 9),
        Column(msg("asked"), 8, share=4),
        Column(msg("outcome"), 8, share=5),
        Column(msg_in("column", "tokens"), 6, right=True, needs=70),
        Column(msg("cached"), 6, right=True, needs=100),
        Column(msg("cost"), 6, right=True, needs=100),
        Column(msg("took"), 6, right=True, needs=90),
    ),
    _run,
)
DECISIONS = RowLayout(
    (*TURN_HEAD, Column(msg("message"), 14, share=5), Column(msg("decision"), 24, share=5)), _decision
)

"""Every key. The footer, the help page and the command palette are all made from these lists."""

from dataclasses import replace

from textual.binding import Binding, BindingType

from storage.translatable import Translatable, edited, msg, msg_in

VIEWS = {
    "overview": msg("Overview"),
    "timeline": msg("Timeline"),
    "turns": msg("Turns"),
    "raw": msg("Raw"),
    "probe": msg("Probe"),
    "capabilities": msg("Capabilities"),
    "agent": msg("Agent"),
    "memory": msg("Memory"),
    "manage": msg("Manage"),
    "settings": msg("Settings"),
}
DIGITS = dict(zip(VIEWS, "1234567890", strict=True))


def key(keys: str, action: str, label: str, explanation: str = "", show: bool = False) -> Binding:
    """Return a binding. With an `explanation`, the help page and the command palette list it."""
    return Binding(keys, action, label, show=show, tooltip=explanation)


APP: list[BindingType] = [
    key("question_mark,f1", "app.help", msg("Help"), msg("Keys and filters"), show=True),
    key("colon", "app.command_palette", msg("Commands"), msg("The command palette; also ctrl+p")),
    key("Q,ctrl+c", "app.quit", msg("Quit now"), msg("Close the inspector without a question")),
]
MAIN: list[BindingType] = [
    *(
        key(
            DIGITS[view],
            f"view('{view}')",
            title,
            msg("Go to the {view} view", view=edited(title, str.lower)),
        )
        for view, title in VIEWS.items()
    ),
    key("c", "chats", msg("Chats"), msg("Choose a chat, or put the list away"), show=True),
    key("i", "say", msg("Say"), msg("Chat as a member of the sandbox"), show=True),
    key("q", "leave", msg("Quit"), msg("Close the inspector"), show=True),
    key("escape", "focus_view", msg("Leave"), show=True),
]
BACK: list[BindingType] = [replace(key("escape,q", "dismiss", msg("Back"), show=True), key_display="q")]
ROWS: list[BindingType] = [
    key("enter", "open", msg("Open"), msg("Open the row: its turn and its frames"), show=True),
    key("j,down", "move(1)", msg("Down"), msg("The next row")),
    key("k,up", "move(-1)", msg("Up"), msg("The row before; older history loads as you go")),
    key("space,pagedown,ctrl+f", "page(1)", msg("Page down"), msg("A page on")),
    key("pageup,ctrl+b", "page(-1)", msg("Page up"), msg("A page back")),
    key("g,home", "oldest", msg("Top"), msg("The oldest row loaded; again for older ones")),
    key("G,end", "newest", msg("Newest"), msg("The newest row, and follow")),
    key("F", "follow", msg("Follow"), msg("Pause, or follow again")),
]
SEARCH: list[BindingType] = [
    key("slash", "search", msg("Search"), msg("Find text among the rows"), show=True),
    key("n", "find(-1)", msg("Older match"), msg("The next match further back")),
    key("N", "find(1)", msg("Newer match"), msg("The next match further on")),
    key("z", "clear", msg("Clear"), msg("Drop the filter and the search")),
]
HISTORY: list[BindingType] = [
    key("f", "filter", msg("Filter"), msg("Show only what matches; tab completes"), show=True),
    key("r", "again", msg("Probe"), msg("Send this message again as a probe"), show=True),
    key("y", "copy(False)", msg("Copy"), msg("Copy the text, or the frame")),
    key("Y", "copy(True)", msg("Copy record"), msg("Copy the whole record as JSON")),
    key("x", "export", msg("Export"), msg("Write what matches to a JSONL file"), show=True),
]
TREE: list[BindingType] = [
    Binding("j", "cursor_down", show=False),
    Binding("k", "cursor_up", show=False),
    Binding("g", "scroll_home", show=False),
    Binding("G", "scroll_end", show=False),
    key("space", "toggle_node", msg("Fold"), msg("Fold or unfold"), show=True),
    key("h,left", "fold", msg_in("tree", "Close"), msg("Fold, or go to the parent")),
    key("l,right", "unfold", msg("Unfold"), msg("Unfold")),
]
FRAMES: list[BindingType] = [key("e", "unfold_all", msg("Unfold all"), msg("Unfold all below the cursor"))]
DETAIL: list[BindingType] = [
    key("tab", "app.focus_next", msg("Pane"), msg("Between the turn and its frames"), show=True),
    key("J", "neighbour(1)", msg("Next"), msg("Open the next row"), show=True),
    key("K", "neighbour(-1)", msg("Previous"), msg("Open the row before")),
    key("a", "run", msg("Run"), msg("Open the agent's run that read this message")),
    key("y", "copy", msg("Copy"), msg("Copy the text, frame or value under the cursor"), show=True),
    key("x", "export", msg("Export"), msg("Write this turn and its frames to a JSONL file"), show=True),
    key("r", "again", msg("Probe"), msg("Send this message again as a probe"), show=True),
]
PROBE: list[BindingType] = [
    key("ctrl+r", "send(False)", msg("Send probe"), msg("Send the probe; also enter"), show=True),
    key("ctrl+y", "send(True)", msg("Predict"), msg("Say who would answer, delivering nothing"), show=True),
]
AGAIN: list[BindingType] = [key("r", "send", msg("Once more"), msg("Send the probe once more"), show=True)]
CAPABILITIES: list[BindingType] = [
    key("r", "try", msg("Probe"), msg("Put its example in the probe panel"), show=True),
    key("a", "set('confirm')", msg("Confirm"), msg("Confirm that the bot has this command"), show=True),
    key("d", "set('remove')", msg("Remove"), msg("Strike it from what the bot answers"), show=True),
    key("u", "set('reset')", msg("Reset"), msg("Let the evidence decide again"), show=True),
    key("e", "describe", msg("Describe"), msg("Write what it does"), show=True),
]
AGENT: list[BindingType] = [
    key(
        "w",
        "swap",
        msg("Runs/decisions"),
        msg("Between the runs, and what it decided on each message"),
        show=True,
    ),
    key("A", "answer", msg("Approval"), msg("Read a waiting call, and approve or deny it")),
]
DECISIONS: list[BindingType] = [  # the footer has no room for these two
    Binding("r", "again", show=False),
    Binding("x", "export", show=False),
]
CANCEL: list[BindingType] = [
    key("X", "cancel", msg("Cancel"), msg("Stop a queued or running run"), show=True)
]
RUN: list[BindingType] = [key("y", "copy", msg("Copy"), msg("Copy the opened run as JSON"), show=True)]
UP_DOWN: list[BindingType] = [Binding("j", "cursor_down", show=False), Binding("k", "cursor_up", show=False)]
CHOICES: list[BindingType] = [
    *UP_DOWN,
    Binding("space", "page_down", show=False),
    Binding("g", "first", show=False),
    Binding("G", "last", show=False),
]
QUERY: list[BindingType] = [
    key("slash", "search", msg("Search"), msg("By words, or by a question"), show=True),
    key("z", "clear", msg("Clear"), msg("Drop the filter and the search")),
]
FORM: list[BindingType] = [
    Binding("escape", "close"),
    Binding("ctrl+s", "submit"),
    Binding("tab,down", "app.focus_next"),
    Binding("shift+tab,up", "app.focus_previous"),
]
SCROLL: list[BindingType] = [
    Binding("j", "scroll_down", show=False),
    Binding("k", "scroll_up", show=False),
    Binding("space", "page_down", show=False),
    Binding("g", "scroll_home", show=False),
    Binding("G", "scroll_end", show=False),
]

SECTIONS: dict[str, list[BindingType]] = {
    msg("Anywhere"): [
        key(
            f"1…{[*DIGITS.values()][-1]}",
            "",
            msg("Views"),
            msg("Overview, Timeline, Turns, Raw, Probe, Capabilities, Agent, Memory, Manage, Settings"),
        ),
        *MAIN[len(VIEWS) :],
        *APP,
    ],
    msg("Timeline, turns and raw"): [*ROWS, *HISTORY, *SEARCH],
    msg("An opened row (q goes back)"): [*DETAIL, *TREE, *FRAMES],
    msg("Probe (esc leaves the form)"): PROBE,
    msg("Capabilities"): CAPABILITIES,
    msg("Agent"): [*AGENT, *CANCEL, *RUN],
}


def explained(bindings: list[BindingType]) -> list[Binding]:
    """Return the bindings that `key` gave an explanation. Textual's own are in English only."""
    return [one for one in bindings if isinstance(one, Binding) and isinstance(one.tooltip, Translatable)]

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
    "rules": msg("Rules"),
}
DIGITS = dict(zip(VIEWS, "1234567890R", strict=True))


def key(keys: str, action: str, label: str, explanation: str = "") -> Binding:
    """Return a binding. With an `explanation`, the help page and the command palette list it."""
    return Binding(keys, action, label, show=False, tooltip=explanation)


def shown(keys: str, action: str, label: str, explanation: str = "") -> Binding:
    """Return what `key` does, for a binding that the footer shows too."""
    return Binding(keys, action, label, tooltip=explanation)


def _go_to(view: str) -> Binding:
    explanation = msg("Go to the {view} view", view=edited(VIEWS[view], str.lower))
    return key(DIGITS[view], f"view('{view}')", VIEWS[view], explanation)


APP: list[BindingType] = [
    shown("question_mark,f1", "app.help", msg("Help"), msg("Keys and filters")),
    key("colon", "app.command_palette", msg("Commands"), msg("The command palette; also ctrl+p")),
    key("Q,ctrl+c", "app.quit", msg("Quit now"), msg("Close the inspector without a question")),
]
MAIN: list[BindingType] = [
    *map(_go_to, VIEWS),
    shown("c", "chats", msg("Chats"), msg("Choose a chat, or put the list away")),
    shown("i", "say", msg("Say"), msg("Chat as a member of the sandbox")),
    shown("q", "leave", msg("Quit"), msg("Close the inspector")),
    shown("escape", "focus_view", msg("Leave")),
]
BACK: list[BindingType] = [replace(shown("escape,q", "dismiss", msg("Back")), key_display="q")]
ROWS: list[BindingType] = [
    shown("enter", "open", msg("Open"), msg("Open the row: its turn and its frames")),
    key("j,down", "move(1)", msg("Down"), msg("The next row")),
    key("k,up", "move(-1)", msg("Up"), msg("The row before; older history loads as you go")),
    key("space,pagedown,ctrl+f", "page(1)", msg("Page down"), msg("A page on")),
    key("pageup,ctrl+b", "page(-1)", msg("Page up"), msg("A page back")),
    key("g,home", "oldest", msg("Top"), msg("The oldest row loaded; again for older ones")),
    key("G,end", "newest", msg("Newest"), msg("The newest row, and follow")),
    key("F", "follow", msg("Follow"), msg("Pause, or follow again")),
]
SEARCH: list[BindingType] = [
    shown("slash", "search", msg("Search"), msg("Find text among the rows")),
    key("n", "find(-1)", msg("Older match"), msg("The next match further back")),
    key("N", "find(1)", msg("Newer match"), msg("The next match further on")),
    key("z", "clear", msg("Clear"), msg("Drop the filter and the search")),
]
HISTORY: list[BindingType] = [
    shown("f", "filter", msg("Filter"), msg("Show only what matches; tab completes")),
    shown("r", "again", msg("Probe"), msg("Send this message again as a probe")),
    key("y", "copy(False)", msg("Copy"), msg("Copy the text, or the frame")),
    key("Y", "copy(True)", msg("Copy record"), msg("Copy the whole record as JSON")),
    shown("x", "export", msg("Export"), msg("Write what matches to a JSONL file")),
]
UP_DOWN: list[BindingType] = [Binding("j", "cursor_down", show=False), Binding("k", "cursor_up", show=False)]
TREE: list[BindingType] = [
    *UP_DOWN,
    Binding("g", "scroll_home", show=False),
    Binding("G", "scroll_end", show=False),
    shown("space", "toggle_node", msg("Fold"), msg("Fold or unfold")),
    key("h,left", "fold", msg_in("tree", "Close"), msg("Fold, or go to the parent")),
    key("l,right", "unfold", msg("Unfold"), msg("Unfold")),
]
FRAMES: list[BindingType] = [key("e", "unfold_all", msg("Unfold all"), msg("Unfold all below the cursor"))]
DETAIL: list[BindingType] = [
    shown("tab", "app.focus_next", msg("Pane"), msg("Between the turn and its frames")),
    shown("J", "neighbour(1)", msg("Next"), msg("Open the next row")),
    key("K", "neighbour(-1)", msg("Previous"), msg("Open the row before")),
    shown("w", "why", msg("Why"), msg("What each bot got of this message, and which rule decided it")),
    key("a", "run", msg("Run"), msg("Open the agent's run that read this message")),
    shown("y", "copy", msg("Copy"), msg("Copy the text, frame or value under the cursor")),
    shown("x", "export", msg("Export"), msg("Write this turn and its frames to a JSONL file")),
    shown("r", "again", msg("Probe"), msg("Send this message again as a probe")),
]
PROBE: list[BindingType] = [
    shown("ctrl+r", "send(False)", msg("Send probe"), msg("Send the probe; also enter")),
    shown("ctrl+y", "send(True)", msg("Predict"), msg("Say who would answer, delivering nothing")),
]
AGAIN: list[BindingType] = [shown("r", "send", msg("Once more"), msg("Send the probe once more"))]
CAPABILITIES: list[BindingType] = [
    shown("r", "try", msg("Probe"), msg("Put its example in the probe panel")),
    shown("a", "set('confirm')", msg("Confirm"), msg("Confirm that the bot has this command")),
    shown("d", "set('remove')", msg("Remove"), msg("Strike it from what the bot answers")),
    shown("u", "set('reset')", msg("Reset"), msg("Let the evidence decide again")),
    shown("e", "describe", msg("Describe"), msg("Write what it does")),
]
AGENT: list[BindingType] = [
    shown(
        "w", "step(1)", msg("Runs/decisions"), msg("Between the runs, and what it decided on each message")
    ),
    key("A", "answer", msg("Approval"), msg("Read a waiting call, and approve or deny it")),
]
DECISIONS: list[BindingType] = [  # the footer has no room for these two
    Binding("r", "again", show=False),
    Binding("x", "export", show=False),
]
CANCEL: list[BindingType] = [shown("X", "cancel", msg("Cancel"), msg("Stop a queued or running run"))]
RUN: list[BindingType] = [shown("y", "copy", msg("Copy"), msg("Copy the opened run as JSON"))]
CHOICES: list[BindingType] = [
    *UP_DOWN,
    Binding("space", "page_down", show=False),
    Binding("g", "first", show=False),
    Binding("G", "last", show=False),
]
QUERY: list[BindingType] = [
    shown("slash", "search", msg("Search"), msg("By words, or by a question")),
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
_CHANGE_MEMORY: list[BindingType] = [
    shown("e", "edit", msg("Edit"), msg("Correct its text, tags, expiry or mark")),
    shown("d", "delete", msg("Delete"), msg("Delete it with all its versions")),
]
MEMORY: list[BindingType] = [
    *QUERY,
    shown("f", "filter", msg("Filter"), msg("By kind, by person, or by the chat that may see it")),
    key("enter", "open", msg("Open"), msg("Its versions and sources, and who sees it")),
    *_CHANGE_MEMORY,
    key("x", "export", msg("Export"), msg_in("memory", "Write what matches to a JSONL file")),
    shown("X", "forget", msg("Forget"), msg("Remove a person from memory and history")),
]
_SUPPOSE = shown(
    "v", "suppose", msg("Visible in"), msg("In an opened item: ask whether any chat would see it")
)
MEMORY_ITEM: list[BindingType] = [*BACK, *_CHANGE_MEMORY, _SUPPOSE]
PARTS: list[BindingType] = [
    key("w,right", "step(1)", msg("Next part"), msg("Personas, tasks, quotas, stickers, usage")),
    key("W,left", "step(-1)", msg("Previous part"), msg("The part before")),
]
PERSONAS: list[BindingType] = [
    shown("a", "add", msg("Add"), msg("Add a persona")),
    shown("e", "edit", msg("Edit"), msg("Edit it; the file keeps its comments")),
    shown("d", "delete", msg("Delete"), msg("Delete the persona")),
]
TASKS: list[BindingType] = [
    shown("a", "add", msg("Add"), msg("Schedule a task")),
    shown("e", "edit", msg("Edit"), msg("Change its schedule or its words")),
    shown("r", "fire", msg("Run now"), msg("Run it now, and leave its schedule")),
    shown("d", "delete", msg("Delete"), msg("Delete the task")),
]
QUOTAS: list[BindingType] = [
    shown("e", "limits", msg("Limits"), msg("Change its limits in the config file")),
    shown("a", "grant", msg("Grant"), msg("Allow this chat more")),
    shown("u", "reset", msg_in("quota", "Reset"), msg("Take today's use off its quota")),
]
STICKERS: list[BindingType] = [
    *QUERY,
    shown("a", "import", msg("Import"), msg("Add a folder's pictures")),
    shown("s", "share", msg("Share"), msg("Let every chat send it, or take that back")),
    shown("d", "delete", msg("Delete"), msg("Delete the sticker")),
]
USAGE: list[BindingType] = [
    shown("t", "measure", msg("Tokens/cost"), msg("Between tokens and cost")),
    shown("p", "period", msg("Period"), msg("The last 7, 30 or 60 days")),
]
RULE_PARTS: list[BindingType] = [
    key("w,right", "step(1)", msg("Next part"), msg("The next part")),
    key("W,left", "step(-1)", msg("Previous part"), msg("The part before")),
]
ROUTE: list[BindingType] = [
    shown("enter", "type", msg("Try"), msg("Type a message, and see what each bot would get of it"))
]
IN_FORCE: list[BindingType] = [
    shown("p", "preview", msg("Preview"), msg("Try a new rule on recorded messages, saving nothing"))
]
LISTS: list[BindingType] = [
    shown("slash", "search", msg("Search"), msg("By a list's name, or the start of a number")),
    QUERY[1],
    shown("a", "add", msg("Add"), msg("Put users or groups on a list")),
    shown("d", "delete", msg("Delete"), msg("Take it off its list")),
]
EXPIRY: list[BindingType] = [
    shown("a", "add", msg("Add"), msg("Give a group an end")),
    shown("r", "renew", msg("Renew"), msg("Give this group more days")),
    shown("e", "edit", msg("Edit"), msg("Change its end, or take it away")),
]
CHAT_RULES: list[BindingType] = [
    shown("a", "add", msg("Add"), msg("Set a rule for one chat")),
    shown("d", "delete", msg("Delete"), msg("Lift the rule")),
]
CHANGES: list[BindingType] = [shown("u", "undo", msg("Undo"), msg("Undo this change"))]
COUNTS: list[BindingType] = [
    shown("b", "dimension", msg("Count by"), msg("By chat, bot, command, user, account or day")),
    shown("p", "period", msg("Period"), msg("The last 7 days, 30 days or today")),
]
ALERTS: list[BindingType] = [shown("t", "test", msg_in("alert", "Test"), msg("Send a test to every URL"))]
OUTGOING: list[BindingType] = [shown("t", "try", msg("Try"), msg("See what the rules would make of a post"))]
FOLDERS: list[BindingType] = [shown("t", "try", msg("Try"), msg("See what would become of a file's path"))]
POOLS: list[BindingType] = [
    shown("d", "drain", msg("Drain"), msg("Give this replica's events to the others")),
    shown("u", "resume", msg_in("replica", "Resume"), msg("Let it have chats again")),
    shown("b", "balance", msg("Balance"), msg("Even out the chats of its pool")),
]
SETTINGS: list[BindingType] = [
    key("l,right", "open", msg("Open"), msg("Open the table, or edit the key; also enter")),
    shown("h,left,escape,backspace", "up", msg("Back"), msg("The table above")),
    Binding("q", "back", show=False),
    shown("a", "add", msg_in("settings", "Add"), msg("Add an entry to this list")),
    shown("space", "switch", msg("On/off"), msg("Flip the switch, or switch the link on or off")),
    shown("d", "remove", msg_in("settings", "Remove"), msg("Remove the entry, or give the key its default")),
    shown("u", "undo", msg("Undo"), msg("Undo this row's changes")),
    key("U", "discard", msg_in("all changes", "Discard"), msg("Undo all changes")),
    shown("t", "test", msg("Test"), msg("Test the link or the provider, saved or not")),
    shown("m", "models", msg("Models"), msg("List the provider's models")),
    shown("w", "offered_whitelist", msg("Whitelist")),  # the footer lists it only where it has room
    key("w", "whitelist", msg("Whitelist"), msg("Choose the agent's chats from those seen")),
    shown("slash", "find", msg("Find"), msg("Find a key by its words")),
    key("p", "preview", msg("Preview"), msg("See what the unsaved rules would have changed")),
    shown("s", "save", msg("Save"), msg("See the diff, then save")),
]

_ALL_VIEWS = msg("Overview, Timeline, Turns, Raw, Probe, Capabilities, Agent, Memory, Manage, Settings")
SECTIONS: dict[str, list[BindingType]] = {
    msg("Anywhere"): [
        key("1…0", "", msg("Views"), _ALL_VIEWS),
        _go_to("rules"),
        *MAIN[len(VIEWS) :],
        *APP,
    ],
    msg("Timeline, turns and raw"): [*ROWS, *HISTORY, *SEARCH],
    msg("An opened row (q goes back)"): [*DETAIL, *TREE, *FRAMES],
    msg("Probe (esc leaves the form)"): PROBE,
    msg("Capabilities"): CAPABILITIES,
    msg("Agent"): [*AGENT, *CANCEL, *RUN],
    msg("Memory"): [*MEMORY, _SUPPOSE],
    msg("Manage"): PARTS,
    msg("Manage: personas"): PERSONAS,
    msg("Manage: tasks"): TASKS,
    msg("Manage: quotas"): QUOTAS,
    msg("Manage: stickers"): STICKERS,
    msg("Manage: usage"): USAGE,
    msg("Settings"): SETTINGS,
    msg("Rules"): [*RULE_PARTS, *ROUTE, *IN_FORCE],
    msg("Rules: lists"): LISTS,
    msg("Rules: expiry"): EXPIRY,
    msg("Rules: by chat, and changes"): [*CHAT_RULES, *CHANGES],
    msg("Rules: counts"): COUNTS,
    msg("Rules: alerts"): ALERTS,
    msg("Rules: outgoing, files and pools"): [*OUTGOING, *FOLDERS, *POOLS],
}


def explained(bindings: list[BindingType]) -> list[Binding]:
    """Return the bindings that `key` gave an explanation. Textual's own are in English only."""
    return [one for one in bindings if isinstance(one, Binding) and isinstance(one.tooltip, Translatable)]

"""The manage view's keys."""

from textual.binding import BindingType

from onebot_hub.tui import keys
from onebot_hub.tui.keys import key
from storage.translatable import msg, msg_in

PARTS: list[BindingType] = [
    key("w,right", "step(1)", msg("Next part"), msg("Personas, tasks, quotas, stickers, usage")),
    key("W,left", "step(-1)", msg("Previous part"), msg("The part before")),
]
PERSONAS: list[BindingType] = [
    key("a", "add", msg("Add"), msg("Add a persona"), show=True),
    key("e", "edit", msg("Edit"), msg("Edit it; the file keeps its comments"), show=True),
    key("d", "delete", msg("Delete"), msg("Delete the persona"), show=True),
]
TASKS: list[BindingType] = [
    key("a", "add", msg("Add"), msg("Schedule a task"), show=True),
    key("e", "edit", msg("Edit"), msg("Change its schedule or its words"), show=True),
    key("r", "fire", msg("Run now"), msg("Run it now, and leave its schedule"), show=True),
    key("d", "delete", msg("Delete"), msg("Delete the task"), show=True),
]
QUOTAS: list[BindingType] = [
    key("e", "limits", msg("Limits"), msg("Change its limits in the config file"), show=True),
    key("a", "grant", msg("Grant"), msg("Allow this chat more"), show=True),
    key("u", "reset", msg_in("quota", "Reset"), msg("Take today's use off its quota"), show=True),
]
STICKERS: list[BindingType] = [
    *keys.QUERY,
    key("a", "import", msg("Import"), msg("Add a folder's pictures"), show=True),
    key("s", "share", msg("Share"), msg("Let every chat send it, or take that back"), show=True),
    key("d", "delete", msg("Delete"), msg("Delete the sticker"), show=True),
]
USAGE: list[BindingType] = [
    key("t", "measure", msg("Tokens/cost"), msg("Between tokens and cost"), show=True),
    key("p", "period", msg("Period"), msg("The last 7, 30 or 60 days"), show=True),
]
SECTIONS: dict[str, list[BindingType]] = {
    msg("Manage"): PARTS,
    msg("Manage: personas"): PERSONAS,
    msg("Manage: tasks"): TASKS,
    msg("Manage: quotas"): QUOTAS,
    msg("Manage: stickers"): STICKERS,
    msg("Manage: usage"): USAGE,
}

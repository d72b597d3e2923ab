"""The memory view's keys."""

from textual.binding import BindingType

from onebot_hub.tui import keys
from onebot_hub.tui.keys import key
from storage.translatable import msg, msg_in

_CHANGE: list[BindingType] = [
    key("e", "edit", msg("Edit"), msg("Correct its text, tags, expiry or mark"), show=True),
    key("d", "delete", msg("Delete"), msg("Delete it with all its versions"), show=True),
]
_OWN: list[BindingType] = [
    key("f", "filter", msg("Filter"), msg("By kind, by person, or by the chat that may see it"), show=True),
    key("enter", "open", msg("Open"), msg("Its versions and sources, and who sees it")),
    *_CHANGE,
    key("x", "export", msg("Export"), msg_in("memory", "Write what matches to a JSONL file")),
    key("X", "forget", msg("Forget"), msg("Remove a person from memory and history"), show=True),
]
LIST: list[BindingType] = [*keys.QUERY, *_OWN]
_SUPPOSE = key(
    "v", "suppose", msg("Visible in"), msg("In an opened item: ask whether any chat would see it"), show=True
)
ITEM: list[BindingType] = [*keys.BACK, *_CHANGE, _SUPPOSE]
SECTIONS: dict[str, list[BindingType]] = {msg("Memory"): [*LIST, _SUPPOSE]}

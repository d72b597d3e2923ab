"""The keys of the settings view."""

from textual.binding import Binding, BindingType

from onebot_hub.tui.keys import key
from storage.translatable import msg, msg_in

VIEW: list[BindingType] = [
    key("l,right", "open", msg("Open"), msg("Open the table, or edit the key; also enter")),
    key("h,left,escape,backspace", "up", msg("Back"), msg("The table above"), True),
    Binding("q", "back", show=False),
    key("a", "add", msg_in("settings", "Add"), msg("Add an entry to this list"), True),
    key("space", "switch", msg("On/off"), msg("Flip the switch, or switch the link on or off"), True),
    key(
        "d",
        "remove",
        msg_in("settings", "Remove"),
        msg("Remove the entry, or give the key its default"),
        True,
    ),
    key("u", "undo", msg("Undo"), msg("Undo this row's changes"), True),
    key("U", "discard", msg_in("all changes", "Discard"), msg("Undo all changes")),
    key("t", "test", msg("Test"), msg("Test the link or the provider, saved or not"), True),
    key("m", "models", msg("Models"), msg("List the provider's models"), True),
    key("w", "offered_whitelist", msg("Whitelist"), show=True),  # the footer lists it only where it has room
    key("w", "whitelist", msg("Whitelist"), msg("Choose the agent's chats from those seen")),
    key("slash", "find", msg("Find"), msg("Find a key by its words"), True),
    key("s", "save", msg("Save"), msg("See the diff, then save"), True),
]
SECTIONS: dict[str, list[BindingType]] = {msg("Settings"): VIEW}

"""Declares the addons for lists, expiry and the chats' own rules, and for changing them from QQ."""

from hub.addons.spec import Spec
from hub.governing import operations
from hub.governing.config import ExpiryTables, GoverningTables, ListTables, SwitchTables
from storage.translatable import msg

# They are always on, since an operation can give them work without any config.
SPECS = [
    Spec(
        "changes",
        "hub.governing.changes:Changes",
        summary=msg("Keeps who changed a list, an expiry or a chat's rules, and undoes it."),
        operations=[operations.CHANGES, operations.UNDO],
    ),
    Spec(
        "lists",
        "hub.governing.lists:ListKeeper",
        summary=msg("Keeps the shared lists of groups and users."),
        config=ListTables,
        needs=["changes"],
        operations=[operations.LISTS, operations.LIST_SHOW, operations.LIST_ADD, operations.LIST_REMOVE],
    ),
    Spec(
        "expiry",
        "hub.governing.expiry:Expiry",
        summary=msg("Keeps the events of an expired group from the bots."),
        config=ExpiryTables,
        needs=["changes"],
        operations=[operations.EXPIRY, operations.EXPIRY_RENEW, operations.EXPIRY_SET],
        order=-110,
    ),
    Spec(
        "switches",
        "hub.governing.switches:Switches",
        summary=msg(
            "Keeps each chat's own rules: bots and commands that are off, aliases, members and words."
        ),
        config=SwitchTables,
        needs=["changes"],
        operations=[
            operations.BOTS_OFF,
            operations.BOT_SWITCH,
            operations.CHAT_RULES,
            operations.CHAT_RULE_ADD,
            operations.CHAT_RULE_REMOVE,
        ],
        order=100,
    ),
]
COMMANDS = Spec(
    "governing",
    "hub.governing.commands:GoverningCommands",
    summary=msg("Lets superusers, and a group's owner and admins, govern from QQ."),
    config=GoverningTables,
    needs=["access", "expiry", "switches"],
)

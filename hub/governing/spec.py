"""Declares the addons that decide who reaches the bots, and that let this be changed from QQ."""

from hub.addons.spec import Spec
from hub.governing import operations
from hub.governing.config import ListTables
from storage.translatable import msg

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
]

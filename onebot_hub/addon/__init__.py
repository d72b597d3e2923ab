"""All that a third-party addon may import from the hub. `docs/addons.md` says which members are public."""

from hub.action import Action, Status
from hub.addons.addon import Addon, Handling, Holdings, Traces, handle
from hub.addons.context import Context
from hub.addons.spec import Settings, Spec
from hub.commands.command import Command, Invocation
from hub.facts import AccountInfo
from hub.findings import Finding
from hub.inputs import Nothing
from hub.onebot.events import Event
from hub.onebot.replies import Reply
from hub.onebot.requests import Request
from hub.operations import ANYONE, OPERATOR, Access, Caller, Operation, OperationError, Rank
from hub.records import ActionRecord, EventRecord, Note, OutcomeRecord, Record
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.rules import Amend, Refuse, Rewrite, Withhold
from hub.rules.rule import Rule
from onebot_hub.third_party.finding import API_VERSION
from storage.database import Database
from storage.folder import StorageError
from storage.section import Section
from storage.state import PersistentDict, StateStore

__all__ = [
    "ANYONE",
    "API_VERSION",
    "OPERATOR",
    "Access",
    "Account",
    "AccountInfo",
    "Action",
    "ActionRecord",
    "Addon",
    "Amend",
    "Caller",
    "Command",
    "Context",
    "Database",
    "Event",
    "EventRecord",
    "Finding",
    "Handling",
    "Holdings",
    "Invocation",
    "Link",
    "Note",
    "Nothing",
    "Operation",
    "OperationError",
    "OutcomeRecord",
    "PersistentDict",
    "Rank",
    "Record",
    "Refuse",
    "Reply",
    "Request",
    "Rewrite",
    "Rule",
    "Section",
    "Settings",
    "Spec",
    "StateStore",
    "Status",
    "StorageError",
    "Traces",
    "Withhold",
    "handle",
]

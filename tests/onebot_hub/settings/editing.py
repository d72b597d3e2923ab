"""A hub with a config file, and edits as a test writes them."""

import tomllib

from hub.operations import OPERATOR
from onebot_hub.settings.addon import _rewrite
from onebot_hub.settings.draft import Draft
from onebot_hub.settings.file import Snapshot
from onebot_hub.settings.spec import Edit
from tests.rig.processes import as_toml


def listed(edits):
    """`{"downstream.0.url": value}` as the operations take it."""
    return [
        {"path": [int(step) if step.isdecimal() else step for step in key.split(".")], "value": value}
        for key, value in edits.items()
    ]


def drafted(text, edits, **more):
    return Draft(tomllib.loads(text.removeprefix("\ufeff")), [Edit(**edit) for edit in listed(edits)], **more)


def saved(text, edits):
    return _rewrite(Snapshot(text, {}, "any"), drafted(text, edits))[1]


def nodes_of(node):
    found = {".".join(map(str, node["path"])): node}
    for child in node.get("children", ()):
        found |= nodes_of(child)
    return found


async def start(rig, **keys):
    await rig.start(**keys)
    rig.path.write_text("# my own words\n" + as_toml(rig.document), encoding="utf-8")


async def ask(rig, operation, edits=None, **arguments):
    """On the file as it is now, unless a `version` is given."""
    call = rig.hub.operations.call
    arguments.setdefault("version", (await call("settings", OPERATOR, {}))["version"])
    return await call(operation, OPERATOR, {"edits": listed(edits or {}), **arguments})

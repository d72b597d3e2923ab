"""The commands that show a pool, and drain or balance its replicas."""

from dataclasses import replace

from hub.i18n import tr
from hub.rules.pools import spec
from hub.rules.pools.spec import Balanced, Replicas
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import line, table
from onebot_hub.terms import marked
from storage.translatable import msg


def _show_replicas(result: Replicas) -> None:
    rows = [
        (
            *(one["pool"], one["link"], marked(one["state"]), marked("drained") if one["drained"] else ""),
            *(one["chats"], one["queued"], one["pending"], one["idle_s"]),
        )
        for one in result["items"]
    ]
    table(msg("pool|link|state||chats|queued|pending|idle (s)"), rows)
    if not rows:
        line(tr("There are no such replicas."))


def _show_balanced(result: Balanced) -> None:
    line(tr("Chats moved: {count}", count=result["moved"]))
    _show_replicas(result)


GROUP = replace(
    command_for(spec.POOL, _show_replicas),
    children={
        "drain": command_for(spec.POOL_DRAIN, _show_replicas),
        "resume": command_for(spec.POOL_RESUME, _show_replicas),
        "balance": command_for(spec.POOL_BALANCE, _show_balanced),
    },
)

"""Tells whether a message is from its group's owner or one of its admins."""

from hub.onebot.codec import as_object
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.operations import Rank

_ANONYMOUS = "80000000"
"""The number under which QQ shows every anonymous member."""


def admin_rank(event: Event) -> Rank | None:
    """Return the sender's rank, if the implementation says that they run the group in which they wrote.

    A temporary session can carry the role that its sender has in some group, so it never counts.
    """
    sender = as_object(event.envelope.sender)
    role = sender.get("role")
    if role not in ("owner", "admin") or event.kind != "message.group" or not event.chat:
        return None
    if event.user in ("", _ANONYMOUS) or as_id(sender.get("user_id")) not in ("", event.user):
        return None
    if event.body.get("anonymous") or event.body.get("sub_type") in ("anonymous", "notice"):
        return None
    return Rank.OWNER if role == "owner" else Rank.ADMIN

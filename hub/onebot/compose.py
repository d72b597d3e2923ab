"""Events and look-up results that the hub itself makes, complete enough for every bot framework."""

from typing import Any

from hub.onebot.codec import Json
from hub.onebot.ids import chat_params, wire_id
from hub.onebot.message import Segment, to_cq


def event(self_id: str, now: float, post_type: str, **fields: Any) -> Json:
    return {"time": int(now), "self_id": wire_id(self_id), "post_type": post_type, **fields}


def lifecycle(self_id: str, now: float) -> Json:
    return event(self_id, now, "meta_event", meta_event_type="lifecycle", sub_type="connect")


def recall(self_id: str, now: float, message_id: int, user: str, group: str = "") -> Json:
    """Return the notice that the account recalled a message, in `group` or in private."""
    fields: Json = {"notice_type": "friend_recall"}
    if group:
        fields = {"notice_type": "group_recall", "group_id": wire_id(group), "operator_id": wire_id(self_id)}
    return event(self_id, now, "notice", **fields, user_id=wire_id(user), message_id=message_id)


def message(
    self_id: str,
    now: float,
    *,
    chat: str,
    user: str,
    name: str,
    message_id: int,
    segments: list[Segment],
    role: str = "member",
) -> Json:
    """Return a message event. It also serves as the answer to `get_msg`, as it does in NapCat."""
    address = chat_params(chat)
    sender = person(user, name)
    if "group_id" in address:
        address |= {"sub_type": "normal", "anonymous": None}
        sender |= {"card": "", "role": role}
    else:
        address |= {"sub_type": "friend", "target_id": address["user_id"]}
    return event(self_id, now, "message", **address) | {
        "message_id": message_id,
        "real_id": message_id,
        "user_id": wire_id(user),
        "message": segments,
        "raw_message": to_cq(segments),
        "font": 0,
        "sender": sender,
    }


def person(user: str, name: str) -> Json:
    return {"user_id": wire_id(user), "nickname": name, "sex": "unknown", "age": 0}


def member(group_id: str, user: str, name: str, role: str) -> Json:
    texts = dict.fromkeys(("card", "area", "title"), "")
    times = dict.fromkeys(("join_time", "last_sent_time", "title_expire_time"), 0)
    standing = {"role": role, "level": "1", "unfriendly": False, "card_changeable": True}
    return {"group_id": wire_id(group_id)} | person(user, name) | texts | times | standing


def group_info(group_id: str, name: str, members: int) -> Json:
    return {
        "group_id": wire_id(group_id),
        "group_name": name,
        "member_count": members,
        "max_member_count": 200,
    }

"""Rebuilds an event with exactly the fields and types of the OneBot v11 standard."""

from typing import Any

from hub.onebot.codec import Json, as_object
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import Segment, segments_of, text_segment, to_cq, value_text
from hub.onebot.reading import read_segments

# Each template gives the fields of one kind, with the value that stands in when a field is missing.
_MESSAGE = {"message_id": 0, "user_id": 0, "font": 0}
_MEMBER = {"group_id": 0, "user_id": 0}
_OPERATED = _MEMBER | {"operator_id": 0}
_ASKING = {"user_id": 0, "comment": "", "flag": ""}
_PERSON = {"user_id": 0, "nickname": "", "sex": "unknown", "age": 0}
_IN_GROUP = _PERSON | {"card": "", "area": "", "level": "", "role": "member", "title": ""}
_TEMPLATES: dict[str, Json] = {
    "message.private": _MESSAGE | {"sub_type": "friend", "sender": _PERSON},
    "message.group": _MESSAGE | {"sub_type": "normal", "group_id": 0, "sender": _IN_GROUP},
    "notice.group_upload": _MEMBER | {"file": {"id": "", "name": "", "size": 0, "busid": 0}},
    "notice.group_admin": _MEMBER | {"sub_type": "set"},
    "notice.group_decrease": _OPERATED | {"sub_type": "leave"},
    "notice.group_increase": _OPERATED | {"sub_type": "approve"},
    "notice.group_ban": _OPERATED | {"sub_type": "ban", "duration": 0},
    "notice.friend_add": {"user_id": 0},
    "notice.group_recall": _OPERATED | {"message_id": 0},
    "notice.friend_recall": {"user_id": 0, "message_id": 0},
    "notice.notify.poke": _MEMBER | {"sub_type": "", "target_id": 0},
    "notice.notify.lucky_king": _MEMBER | {"sub_type": "", "target_id": 0},
    "notice.notify.honor": _MEMBER | {"sub_type": "", "honor_type": ""},
    "request.friend": _ASKING,
    "request.group": _ASKING | {"sub_type": "add", "group_id": 0},
    "meta_event.lifecycle": {"sub_type": ""},
    "meta_event.heartbeat": {"status": {"online": True, "good": True}, "interval": 0},
}
_SEGMENT_KEYS = {
    "text": "text",
    "face": "id",
    "image": "file type url",
    "record": "file magic url",
    "video": "file url",
    "at": "qq",
    "rps": "",
    "dice": "",
    "shake": "",
    "poke": "type id name",
    "share": "url title content image",
    "contact": "type id",
    "location": "lat lon title content",
    "reply": "id",
    "forward": "id",
    "xml": "data",
    "json": "data",
}
_YEAR_5000 = 10**11


def standardize(body: Json, as_string: bool) -> Json | None:
    """Return the event in standard form, or None if it has none, as for the account's own messages."""
    post_type = body.get("post_type")
    type_key = f"{post_type}_type"
    kind = f"{post_type}.{body.get(type_key)}"
    template = _TEMPLATES.get(kind) or _TEMPLATES.get(f"{kind}.{body.get('sub_type')}")
    if template is None:
        return None
    event = _fill({"time": 0, "self_id": 0, "post_type": "", type_key: "", **template}, body)
    if event["time"] > _YEAR_5000:  # NapCat sometimes gives milliseconds
        event["time"] //= 1000
    if event.get("group_id") == 0:  # a poke in a private chat
        del event["group_id"]
    if post_type == "message":
        event["sender"]["user_id"] = event["user_id"]
        segments = [_standard_segment(item) for item in segments_of(body.get("message"))]
        event["raw_message"] = to_cq(segments)
        event["message"] = event["raw_message"] if as_string else segments
    if kind == "message.group":
        anonymous = as_object(body.get("anonymous"))
        event["anonymous"] = _fill({"id": 0, "name": "", "flag": ""}, anonymous) if anonymous else None
    return event


def _fill(template: Json, source: Json) -> Json:
    return {key: _like(default, source.get(key)) for key, default in template.items()}


def _like(default: Any, value: Any) -> Any:
    if isinstance(default, dict):
        return _fill(default, as_object(value))
    if isinstance(default, str):
        return value_text(value) or default
    if type(default) is int:
        value = wire_id(as_id(value))
    return value if type(value) is type(default) else default


def _standard_segment(item: Segment) -> Segment:
    kind, data = item["type"], item["data"]
    if kind == "mface" and data.get("url"):
        kind, data = "image", {"file": data["url"], "url": data["url"]}
    if kind not in _SEGMENT_KEYS:
        return text_segment(read_segments([item]))
    kept = {key: value_text(data[key]) for key in _SEGMENT_KEYS[kind].split() if data.get(key) is not None}
    return {"type": kind, "data": kept}

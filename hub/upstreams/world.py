"""The sandbox's small QQ: a few groups and people, and the messages between them. No I/O."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from hub.onebot import compose
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS
from hub.onebot.codec import Json
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import Segment, segment, segments_of
from hub.onebot.replies import ActionError, Retcode
from hub.onebot.requests import Request
from storage.translatable import msg, msg_in

T = TypeVar("T")

SELF_ID = "10000"
SELF_NAME = "沙盒机器人"
MAX_BYTES = 32 * 1024 * 1024
MAX_MESSAGES = 5000

PEOPLE = {"10001": "管理员", "30001": "小明", "30002": "阿狸", "30003": "林间风", "30004": "Momo"}


@dataclass
class Group:
    name: str
    roles: dict[str, str]


class World:
    """The sandbox's chats. `report` is given the events that QQ would push."""

    def __init__(self, self_id: str, report: Callable[[Json], None], first_id: int) -> None:
        self.self_id = self_id
        self.people = PEOPLE | {self_id: SELF_NAME}
        self.groups = {
            "20001": self._new_group("摸鱼交流群", "10001", "30001", "30002", "30003", "30004"),
            "20002": self._new_group("周末桌游局", "30003", "10001", "30001", "30002"),
            "20003": self._new_group("插件测试", "10001", "30001", "30004"),
        }
        self._report = report
        self._last_id = first_id
        self._messages: OrderedDict[str, Json] = OrderedDict()
        self._bytes = 0

    def say(self, chat: str, user: str, segments: list[Segment], now: float) -> Json:
        """Post a person's message, and return its event."""
        if chat.startswith("private:") and chat != f"private:{user}":
            raise ActionError(Retcode.FAILED, msg("only its other side can speak in {chat}", chat=chat))
        body = self._post(chat, user, segments, now)
        self._report(body)
        return body

    def answer(self, request: Request, now: float) -> Any:
        """Carry out an action, and return the `data` of its reply. Raises ActionError."""
        params = request.params
        if request.verb in MESSAGE_SENDS | FORWARD_SENDS:
            return self._send(request, now)
        match request.verb:
            case "get_login_info":
                return {"user_id": wire_id(self.self_id), "nickname": SELF_NAME}
            case "get_status":
                return {"online": True, "good": True}
            case "get_version_info":
                return {"app_name": "onebot-hub-sandbox", "app_version": "1", "protocol_version": "v11"}
            case "can_send_image" | "can_send_record":
                return {"yes": True}
            case "get_msg":
                return self._message(params)
            case "get_forward_msg":
                return self._bundle(params)
            case "delete_msg":
                return self._recall(params, now)
            case "get_friend_list":
                return [self._person(user) | {"remark": ""} for user in PEOPLE]
            case "get_stranger_info":
                return self._person(_required(params, "user_id"))
            case "get_group_list":
                return [self._group_info(group_id) for group_id in self.groups]
            case "get_group_info":
                return self._group_info(_required(params, "group_id"))
            case "get_group_member_list":
                group_id = _required(params, "group_id")
                return [self._member(group_id, user) for user in self._group(group_id).roles]
            case "get_group_member_info":
                return self._member(_required(params, "group_id"), _required(params, "user_id"))
        raise ActionError(Retcode.UNSUPPORTED, f"the sandbox does not have the action {request.verb}")

    def _new_group(self, name: str, owner: str, *members: str) -> Group:
        return Group(name, {owner: "owner", self.self_id: "admin"} | dict.fromkeys(members, "member"))

    def _send(self, request: Request, now: float) -> Json:
        if not request.chats or not request.segments:
            raise ActionError(Retcode.BAD_REQUEST, "a send needs a message, and a group_id or user_id")
        if request.verb.startswith(("send_group", "send_private")):
            _required(request.params, "group_id" if "group" in request.verb else "user_id")
        segments = request.segments
        if request.verb in FORWARD_SENDS:
            nodes = [node["data"] for node in segments]
            segments = [segment("forward", id=str(self._last_id + 1), content=nodes)]
        return {"message_id": self._post(request.chats[0], self.self_id, segments, now)["message_id"]}

    def _post(self, chat: str, user: str, segments: list[Segment], now: float) -> Json:
        kind, _, number = chat.partition(":")
        role = self._member(number, user)["role"] if kind == "group" else "member"
        if kind != "group":
            self._person(number)
        self._last_id += 1
        name = self._person(user)["nickname"]
        body = compose.message(
            self.self_id,
            now,
            chat=chat,
            user=user,
            name=name,
            role=role,
            message_id=self._last_id,
            segments=segments,
        )
        if kind == "group":
            body["group_name"] = self._group(number).name
        self._messages[str(self._last_id)] = body
        self._bytes += len(body["raw_message"])
        while len(self._messages) > 1 and (self._bytes > MAX_BYTES or len(self._messages) > MAX_MESSAGES):
            self._forget(next(iter(self._messages)))
        return body

    def _forget(self, message_id: str) -> None:
        self._bytes -= len(self._messages.pop(message_id)["raw_message"])

    def _recall(self, params: Json, now: float) -> None:
        body = self._message(params)
        self._forget(str(body["message_id"]))
        user, group = as_id(body["user_id"]), as_id(body.get("group_id"))
        self._report(compose.recall(self.self_id, now, body["message_id"], user, group))

    def _bundle(self, params: Json) -> Json:
        first = self._message({"message_id": params.get("id") or params.get("message_id")})["message"][0]
        if first["type"] != "forward":
            raise ActionError(Retcode.FAILED, "that message is no forwarded bundle")
        nodes = first["data"].get("content", [])
        messages = [node | {"message": segments_of(node.get("content"))} for node in nodes]
        return {"messages": messages, "message": [{"type": "node", "data": node} for node in nodes]}

    def _message(self, params: Json) -> Json:
        return _known(self._messages, _required(params, "message_id"), msg_in("sandbox", "message"))

    def _group(self, group_id: str) -> Group:
        return _known(self.groups, group_id, msg_in("sandbox", "group"))

    def _group_info(self, group_id: str) -> Json:
        group = self._group(group_id)
        return compose.group_info(group_id, group.name, len(group.roles))

    def _person(self, user: str) -> Json:
        return compose.person(user, _known(self.people, user, msg_in("sandbox", "user")))

    def _member(self, group_id: str, user: str) -> Json:
        role = _known(self._group(group_id).roles, user, msg("member of group {id} numbered", id=group_id))
        return compose.member(group_id, user, self.people[user], role)


def _required(params: Json, key: str) -> str:
    if value := as_id(params.get(key)):
        return value
    raise ActionError(Retcode.BAD_REQUEST, f"{key} is missing")


def _known(things: Mapping[str, T], key: str, what: str) -> T:
    if key not in things:
        raise ActionError(Retcode.FAILED, msg("the sandbox has no {what} {key}", what=what, key=key))
    return things[key]

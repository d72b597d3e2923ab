"""The platform's events as OneBot v11 events, and what the hub learns from each."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from hub.onebot import compose
from hub.onebot.codec import Json, MalformedError, as_object
from hub.onebot.ids import wire_id
from hub.onebot.message import Segment, segment, text_segment
from hub.upstreams.official.api import Target
from hub.upstreams.official.content import ContentReader, openid_of
from hub.upstreams.official.directory import SELF, Directory
from hub.upstreams.official.messages import KeptMessage, Messages
from hub.upstreams.official.values import as_handle, as_objects, as_text, as_time
from hub.upstreams.official.windows import Windows
from storage.state import PersistentDict

MESSAGE_EVENTS = ("GROUP_AT_MESSAGE_CREATE", "GROUP_MESSAGE_CREATE", "C2C_MESSAGE_CREATE")
MAX_KEPT_REQUESTS = 1000

_QUOTE = 103


@dataclass
class Arrival:
    name: str
    event_id: str
    body: Json
    now: float

    def required(self, key: str) -> str:
        if value := as_handle(self.body.get(key)):
            return value
        raise MalformedError(f"it has no {key}")

    @property
    def chat(self) -> Target:
        if self.name.startswith("GROUP_"):
            return Target("group", self.required("group_openid"))
        return Target("private", self.required("openid"))

    @property
    def time(self) -> float:
        return as_time(self.body.get("timestamp") or self.body.get("apply_at"), self.now)


class Translator:
    def __init__(
        self, directory: Directory, messages: Messages, windows: Windows, requests: PersistentDict
    ) -> None:
        self._directory, self._messages = directory, messages
        self._windows, self._requests = windows, requests
        self._content = ContentReader(directory)
        self.handlers: dict[str, Callable[[Arrival], Json | None]] = {
            **dict.fromkeys(MESSAGE_EVENTS, self._message),
            **dict.fromkeys(("GROUP_MSG_RECEIVE", "C2C_MSG_RECEIVE"), partial(self._switched, True)),
            **dict.fromkeys(("GROUP_MSG_REJECT", "C2C_MSG_REJECT"), partial(self._switched, False)),
            "GROUP_ADD_ROBOT": self._bot_added,
            "GROUP_DEL_ROBOT": self._bot_removed,
            "FRIEND_ADD": self._friend_added,
            "FRIEND_DEL": self._friend_removed,
            "GROUP_MEMBER_ADD": self._member_added,
            "GROUP_MEMBER_REMOVE": self._member_removed,
            "GROUP_JOIN_REQUEST": self._join_request,
        }
        """By the event's name. Each may raise MalformedError, and gives None where v11 has no such event."""

    def _message(self, arrival: Arrival) -> Json:
        body, directory = arrival.body, self._directory
        platform_id, author = arrival.required("id"), as_object(body.get("author"))
        if not (sender := openid_of(author)):
            raise MalformedError("it has no author")
        if arrival.name.startswith("GROUP_"):
            target = arrival.chat
        else:
            target = Target("private", sender := as_handle(author.get("user_openid")) or sender)
        group = target.openid if target.kind == "group" else ""
        directory.note_chat(target, present=True)
        directory.met(sender, author, group, last_sent_time=int(arrival.time))
        scene = _scene(body)
        segments = self._content.read(body, group, addressed=arrival.name == "GROUP_AT_MESSAGE_CREATE")
        quote = self._quote(target, scene.get("ref_msg_idx", ""), body)
        if not quote:  # NoneBot needs some segment
            segments = self._content.with_record(segments, body) or [text_segment("")]
        ref = scene.get("msg_idx") or as_handle(body.get("msg_idx"))
        message = KeptMessage(
            kind=target.kind,
            chat=target.openid,
            sender=sender,
            name=directory.name(sender, group),
            role=directory.role(sender, group),
            time=arrival.time,
            segments=quote + segments,
            ids=[platform_id],
            refs=[ref] if ref else [],
        )
        self._windows.open(target, "msg_id", platform_id)
        return self._messages.event(self._messages.add(message), message)

    def _quote(self, target: Target, ref: str, body: Json) -> list[Segment]:
        elements = as_objects(body.get("msg_elements"))
        if not ref and body.get("message_type") != _QUOTE:
            return []
        element = elements[0] if elements else {}
        ref = ref or as_handle(element.get("msg_idx"))
        number = self._messages.with_ref(target, ref)
        if number is None and element:
            number = self._messages.add(self._unseen_message(target, ref, element))
        return [segment("reply", id=number)] if number else []

    def _unseen_message(self, target: Target, ref: str, element: Json) -> KeptMessage:
        """Return a quoted message with the little that the quote tells, since frameworks look each one up."""
        author = as_object(element.get("author"))
        sender, name = openid_of(author), as_text(author.get("username"))
        if author.get("bot") is True and name and name == self._directory.name(SELF):
            sender = SELF
        elif sender:
            self._directory.met(sender, author)
        return KeptMessage(
            kind=target.kind,
            chat=target.openid,
            sender=sender,
            name=name,
            role="member",
            time=0,
            segments=self._content.with_record(self._content.read(element), element),
            ids=[],
            refs=[ref] if ref else [],
        )

    def _bot_added(self, arrival: Arrival) -> Json:
        self._directory.note_chat(arrival.chat, present=True)
        self._open_window(arrival)
        return self._membership(arrival, "group_increase", "invite", SELF)

    def _bot_removed(self, arrival: Arrival) -> Json:
        self._directory.note_chat(arrival.chat, present=False)
        return self._membership(arrival, "group_decrease", "kick_me", SELF)

    def _member_added(self, arrival: Arrival) -> Json:
        member = arrival.required("member_openid")
        self._directory.note_chat(arrival.chat, present=True)
        self._directory.met(member, arrival.body, arrival.chat.openid, join_time=int(arrival.time))
        return self._membership(arrival, "group_increase", "approve", member)

    def _member_removed(self, arrival: Arrival) -> Json:
        member = arrival.required("member_openid")
        self._directory.note_chat(arrival.chat)
        self._directory.met(member, arrival.body)
        self._directory.member_left(arrival.chat.openid, member)
        return self._membership(arrival, "group_decrease", "leave", member)

    def _membership(self, arrival: Arrival, kind: str, sub_type: str, member: str) -> Json:
        if operator := as_handle(arrival.body.get("op_member_openid")):
            self._directory.met(operator, {}, arrival.chat.openid)
        return self._event(
            arrival,
            "notice",
            notice_type=kind,
            sub_type=sub_type,
            group_id=self._number(arrival.chat.openid),
            user_id=self._number(member),
            operator_id=self._number(operator) if operator else 0,
        )

    def _friend_added(self, arrival: Arrival) -> Json:
        self._directory.met(arrival.chat.openid, as_object(arrival.body.get("author")))
        self._directory.note_chat(arrival.chat, present=True)
        self._open_window(arrival)
        user = self._number(arrival.chat.openid)
        return self._event(arrival, "notice", notice_type="friend_add", user_id=user)

    def _friend_removed(self, arrival: Arrival) -> None:
        self._directory.met(arrival.chat.openid, {})
        self._directory.note_chat(arrival.chat, present=False)

    def _switched(self, is_on: bool, arrival: Arrival) -> None:
        if arrival.chat.kind == "private":
            self._directory.met(arrival.chat.openid, {})
        self._directory.note_chat(arrival.chat, present=True, allows_active=is_on)
        if is_on:
            self._open_window(arrival)

    def _join_request(self, arrival: Arrival) -> Json | None:
        member, request_id = arrival.required("member_openid"), arrival.required("join_request_id")
        group = arrival.chat.openid
        self._directory.note_chat(arrival.chat, present=True)
        self._directory.met(member, arrival.body)
        if arrival.body.get("auto_approved"):  # nothing is left to decide, and the joining has its own event
            return None
        flag = hashlib.sha256(f"{group}/{member}/{request_id}".encode()).hexdigest()[:24]
        self._requests.put(flag, [group, member, request_id])
        return self._event(
            arrival,
            "request",
            request_type="group",
            sub_type="add",
            group_id=self._number(group),
            user_id=self._number(member),
            comment=_comment(as_object(arrival.body.get("verify_info"))),
            flag=flag,
        )

    def _open_window(self, arrival: Arrival) -> None:
        if arrival.event_id:
            self._windows.open(arrival.chat, "event_id", arrival.event_id)

    def _number(self, openid: str) -> int | str:
        return wire_id(self._directory.number(openid))

    def _event(self, arrival: Arrival, post_type: str, **fields: Any) -> Json:
        return compose.event(self._directory.self_id, arrival.time, post_type, **fields)


def _scene(body: Json) -> dict[str, str]:
    entries = as_object(body.get("message_scene")).get("ext")
    pairs = (as_handle(entry).partition("=") for entry in (entries if type(entries) is list else ()))
    return {key: value for key, _, value in pairs}


def _comment(verification: Json) -> str:
    """Return a join request's text, in the words that other implementations give and plugins search for."""
    answers = [
        f"问题：{as_text(item.get('question'))}\n答案：{as_text(item.get('answer'))}"
        for item in as_objects(verification.get("review_qa_list"))
    ]
    return as_text(verification.get("verify_message")) or "\n".join(answers)

"""Where a probe takes place, and the events that it is made of."""

import secrets
import time
from dataclasses import dataclass, replace

from hub.madeup import FLAG_PREFIX, MadeUpMessages, is_made_up, made_up_id
from hub.onebot import compose
from hub.onebot.codec import Json
from hub.onebot.ids import wire_id
from hub.onebot.message import Segment, mentioned, parse_cq, plain_text, segment, text_segment
from hub.operations import OperationError
from observe.turns.triggers import opening_of
from probes.catalog import Stage, Step
from storage.translatable import msg

_GROUP_NOTICES = ("join", "leave", "join_request")


@dataclass(frozen=True)
class ProbeScene:
    """The account, the chat and the speaker of a probe."""

    self_id: str
    chat: str
    user: str
    name: str
    role: str

    @classmethod
    def of(cls, stage: Stage, self_id: str) -> "ProbeScene":
        kind, _, number = (stage.chat or "group").partition(":")
        if kind == "private" and number and stage.user not in (None, number):
            raise OperationError(
                msg("only {user} can speak in {chat}. Leave `user` out", user=number, chat=stage.chat),
                field="user",
            )
        user = (kind == "private" and number) or stage.user or made_up_id()
        chat = f"private:{user}" if kind == "private" else f"group:{number or made_up_id()}"
        return cls(self_id, chat, user, stage.nickname, stage.role)

    @property
    def group(self) -> str:
        return self.chat.removeprefix("group:") if self.chat.startswith("group:") else ""

    @property
    def is_real_chat(self) -> bool:
        return not is_made_up(self.chat)

    def with_stand_ins(self) -> "ProbeScene":
        """Return this scene with a made-up user and group in place of real ones."""
        user = self.user if is_made_up(self.user) else made_up_id()
        if not self.group:
            return replace(self, user=user, chat=f"private:{user}")
        return replace(self, user=user, chat=f"group:{made_up_id()}" if self.is_real_chat else self.chat)

    def check(self, step: Step) -> None:
        if step.notice in _GROUP_NOTICES and not self.group:
            raise OperationError(
                msg("the notice {notice} needs a group chat", notice=step.notice), field="notice"
            )

    def opening(self, step: Step) -> tuple[str, bool]:
        """Return the step's first word and whether it mentions the account, which select learned commands."""
        segments = parse_cq(step.text)
        is_addressed = step.mention or not {"self", self.self_id}.isdisjoint(mentioned(segments))
        return opening_of(plain_text(segments)), is_addressed

    def event(self, step: Step, messages: MadeUpMessages, isolated: bool = True) -> Json:
        def say(segments: list[Segment]) -> Json:
            who = {"chat": self.chat, "user": self.user, "name": self.name, "role": self.role}
            return messages.add(self.self_id, probe=isolated, segments=segments, **who)

        segments = [segment("reply", id=str(say(parse_cq(step.quote))["message_id"]))] if step.quote else []
        if step.mention:
            segments += segment("at", qq=self.self_id), text_segment(" ")
        for item in parse_cq(step.text):
            is_self = item["type"] == "at" and item["data"].get("qq") == "self"
            segments.append(segment("at", qq=self.self_id) if is_self else item)
        segments += [segment("image", file=url, url=url) for url in step.image]
        if step.notice == "recall":
            kind = "group_recall" if self.group else "friend_recall"
            return self._notice(kind, operator_id=wire_id(self.user), message_id=say(segments)["message_id"])
        return self._notice_or_request(step) if step.notice else say(segments)

    def _notice_or_request(self, step: Step) -> Json:
        match step.notice:
            case "poke":
                return self._notice("notify", sub_type="poke", target_id=wire_id(self.self_id))
            case "join":
                return self._notice("group_increase", sub_type="approve", operator_id=wire_id(self.user))
            case "leave":
                return self._notice("group_decrease", sub_type="leave", operator_id=wire_id(self.user))
        asking: Json = {
            "user_id": wire_id(self.user),
            "comment": step.text,
            "flag": FLAG_PREFIX + secrets.token_hex(6),
        }
        if step.notice == "friend_request":
            return compose.event(self.self_id, time.time(), "request", request_type="friend", **asking)
        asking |= {"sub_type": "add", "group_id": wire_id(self.group)}
        return compose.event(self.self_id, time.time(), "request", request_type="group", **asking)

    def _notice(self, kind: str, **fields: object) -> Json:
        place = {"group_id": wire_id(self.group)} if self.group else {}
        fields = {"notice_type": kind, "user_id": wire_id(self.user), **place, **fields}
        return compose.event(self.self_id, time.time(), "notice", **fields)

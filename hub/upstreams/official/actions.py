"""The actions that change something on QQ."""

import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from hub.onebot import compose
from hub.onebot.classes import MESSAGE_SENDS, UPLOADS
from hub.onebot.codec import Json, as_flag
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import Segment, segment, value_text
from hub.onebot.replies import ActionError, Retcode
from hub.onebot.requests import Request
from hub.upstreams.official.api import Api, Target
from hub.upstreams.official.directory import SELF, Directory
from hub.upstreams.official.errors import NOT_OPENED, OutcomeUnknownError, PlatformError
from hub.upstreams.official.messages import KeptMessage, Messages, target_of
from hub.upstreams.official.sending import Sender
from hub.upstreams.official.values import CHINA, as_text
from storage.state import PersistentDict

DEFAULT_MUTE_S = 1800
LONGEST_MUTE_S = 30 * 86400


class Actions:
    def __init__(
        self,
        api: Api,
        directory: Directory,
        messages: Messages,
        sender: Sender,
        requests: PersistentDict,
        emit: Callable[[Json], None],
    ) -> None:
        self._api, self._directory, self._messages = api, directory, messages
        self._sender, self._requests, self._emit = sender, requests, emit
        self.handlers: dict[str, Callable[[Request, float], Awaitable[Any]]] = {
            **dict.fromkeys(MESSAGE_SENDS, self._send_message),
            **dict.fromkeys(UPLOADS, self._send_file),
            "delete_msg": self._recall,
            "set_group_ban": self._mute,
            "set_group_kick": self._kick,
            "set_group_add_request": self._decide,
        }
        """By action. Each takes the request and its deadline, and may raise ActionError."""

    async def _send_message(self, request: Request, deadline: float) -> Json:
        return await self._send(request, request.segments, deadline)

    async def _send_file(self, request: Request, deadline: float) -> Json:
        file = segment("file", file=request.params.get("file"), name=request.params.get("name"))
        return await self._send(request, [file], deadline)

    async def _send(self, request: Request, segments: list[Segment], deadline: float) -> Json:
        # What is meant for one person must never fall back to the group.
        wanted = (
            request.params.get("message_type") if request.verb == "send_msg" else request.verb.split("_")[1]
        )
        chats = [
            chat for chat in request.chats if wanted not in ("group", "private") or chat.startswith(wanted)
        ]
        if not chats:
            raise ActionError(
                Retcode.BAD_REQUEST, f"{'user_id' if wanted == 'private' else 'group_id'} is missing"
            )
        number = await self._sender.send(self._directory.find_chat(chats[0]), segments, deadline)
        return {"message_id": int(number)}

    async def _recall(self, request: Request, deadline: float) -> None:
        number = as_id(request.params.get("message_id"))
        message = self._messages.find(number)
        if not message["ids"]:
            raise ActionError(
                Retcode.FAILED, f"message {number} is recalled already, or known only from a quote"
            )
        failures = []
        for platform_id in message["ids"]:
            try:
                path = target_of(message).path("messages", platform_id)
                await self._api.call("DELETE", path, deadline=deadline)
                self._messages.recalled(number, platform_id)
            except ActionError as error:
                failures.append(error)
        if failures:
            left = (
                f"{len(failures)} of its {len(message['ids'])} parts remain: " if message["ids"][1:] else ""
            )
            raise ActionError(failures[0].retcode, f"{left}{failures[0]}")
        self._emit(self._recall_notice(number, message))

    def _recall_notice(self, number: str, message: KeptMessage) -> Json:
        """The platform reports no recalls, but of this one the hub knows."""
        directory, chat = self._directory, wire_id(self._directory.number(message["chat"]))
        fields: Json = {"notice_type": "friend_recall", "user_id": chat}
        if message["kind"] == "group":
            author, own = wire_id(directory.number(message["sender"])), wire_id(directory.self_id)
            fields = {"notice_type": "group_recall", "group_id": chat, "user_id": author, "operator_id": own}
        return compose.event(directory.self_id, time.time(), "notice", **fields, message_id=int(number))

    async def _mute(self, request: Request, deadline: float) -> None:
        group = self._directory.find_group(request.params.get("group_id"))
        member = self._directory.find_user(request.params.get("user_id"), group)
        if member == SELF:
            raise ActionError(Retcode.FAILED, "the bot cannot mute itself")
        change = {"op": "del", "member_openid": member}
        if duration_s := _duration_s(request.params.get("duration")):
            until = datetime.fromtimestamp(time.time() + duration_s, CHINA).isoformat(timespec="seconds")
            change |= {"op": "add", "mute_expire_at": until}
        path = Target("group", group).path("restrict_chat_setting")
        await self._api.call("POST", path, {"members": [change]}, deadline=deadline)

    async def _kick(self, request: Request, deadline: float) -> None:
        group = self._directory.find_group(request.params.get("group_id"))
        member = self._directory.find_user(request.params.get("user_id"), group)
        if member == SELF:
            raise ActionError(Retcode.FAILED, "the bot cannot remove itself")
        bans = _choice(request, "reject_add_request", default=False)
        body = {"member_openids": [member], "add_to_member_blacklist": bans}
        path = Target("group", group).path("batch_remove_members")
        try:
            answer = await self._api.call("POST", path, body, deadline=deadline)
        except PlatformError as error:
            if error.has(NOT_OPENED):  # for this bot there is no such action
                raise ActionError(Retcode.UNSUPPORTED, str(error)) from None
            raise
        if (result := as_text(answer.get("remove_members_result"))) != "success":
            raise OutcomeUnknownError(
                f"the platform did not confirm the removal: {result[:150] or 'no result'}"
            )
        self._directory.member_left(group, member)
        if bans and answer.get("add_to_member_blacklist_fail_openids"):
            raise ActionError(
                Retcode.FAILED, "the member was removed, but not blacklisted, and may join again"
            )

    async def _decide(self, request: Request, deadline: float) -> None:
        flag = as_id(request.params.get("flag"))
        if flag not in self._requests:
            raise ActionError(Retcode.FAILED, "no open join request has that flag")
        group, member, request_id = self._requests.get(flag)
        approves = _choice(request, "approve", default=True)
        body = {"op": "approve" if approves else "decline", "join_request_id": request_id}
        if not approves and (reason := value_text(request.params.get("reason"))):
            body["reject_reason"] = reason
        path = Target("group", group).path("approval_join_request", member)
        await self._api.call("POST", path, body, deadline=deadline)
        self._requests.remove(flag)


def _choice(request: Request, key: str, default: bool) -> bool:
    """Return a yes-or-no parameter. Frameworks send null for one that a plugin left out."""
    value = request.params.get(key)
    if value is None:
        return default
    if as_flag(value):
        return True
    if value in (False, "0", "false", "False"):
        return False
    raise ActionError(Retcode.BAD_REQUEST, f"{key} must be true or false")


def _duration_s(value: Any) -> float:
    if value is None:
        return DEFAULT_MUTE_S
    try:
        if 0 <= float(value) <= LONGEST_MUTE_S:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ActionError(Retcode.BAD_REQUEST, f"duration must be 0 to {LONGEST_MUTE_S} seconds (30 days)")

"""The actions that change something on QQ."""

import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from hub.onebot import compose
from hub.onebot.classes import MESSAGE_SENDS, UPLOADS
from hub.onebot.codec import Json, as_flag
from hub.onebot.ids import as_id
from hub.onebot.message import segment, value_text
from hub.onebot.replies import ActionError, Retcode
from hub.onebot.requests import Request
from hub.upstreams.official.api import Api, Target
from hub.upstreams.official.directory import SELF, Directory
from hub.upstreams.official.errors import NOT_OPENED, OutcomeUnknownError, PlatformError
from hub.upstreams.official.messages import Messages, target_of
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
            **dict.fromkeys(MESSAGE_SENDS | UPLOADS, self._send),
            "delete_msg": self._recall,
            "set_group_ban": self._mute,
            "set_group_kick": self._kick,
            "set_group_add_request": self._decide,
        }
        """By action. Each takes the request and its deadline, and may raise ActionError."""

    async def _send(self, request: Request, deadline: float) -> Json:
        params, segments = request.params, request.segments
        if request.verb in UPLOADS:
            segments = [segment("file", file=params.get("file"), name=params.get("name"))]
        chats = request.chats
        wanted = params.get("message_type") if request.verb == "send_msg" else request.verb.split("_")[1]
        if wanted in ("group", "private"):  # what is meant for one person must never fall back to the group
            chats = [chat for chat in chats if chat.startswith(wanted)]
        if not chats:
            key = "user_id" if wanted == "private" else "group_id"
            raise ActionError(Retcode.BAD_REQUEST, f"{key} is missing")
        number = await self._sender.send(self._directory.find_chat(chats[0]), segments, deadline)
        return {"message_id": int(number)}

    async def _recall(self, request: Request, deadline: float) -> None:
        number = as_id(request.params.get("message_id"))
        message = self._messages.find(number)
        if not message["ids"]:
            reason = f"message {number} is recalled already, or known only from a quote"
            raise ActionError(Retcode.FAILED, reason)
        failures = []
        for platform_id in message["ids"]:
            try:
                path = target_of(message).path("messages", platform_id)
                await self._api.call("DELETE", path, deadline=deadline)
                self._messages.recalled(number, platform_id)
            except ActionError as error:
                failures.append(error)
        if failures:
            parts = len(message["ids"])
            left = f"{len(failures)} of its {parts} parts remain: " if parts > 1 else ""
            raise ActionError(failures[0].retcode, f"{left}{failures[0]}")
        # The platform reports no recalls, but of this one the hub knows.
        directory = self._directory
        user, group = directory.number(message["chat"]), ""
        if message["kind"] == "group":
            user, group = directory.number(message["sender"]), directory.number(message["chat"])
        self._emit(compose.recall(directory.self_id, time.time(), int(number), user, group))

    def _other_member(self, request: Request, deed: str) -> tuple[str, str]:
        """Return the openids of the group and the member that the request names, unless that is the bot."""
        group = self._directory.find_group(request.params.get("group_id"))
        member = self._directory.find_user(request.params.get("user_id"), group)
        if member == SELF:
            raise ActionError(Retcode.FAILED, f"the bot cannot {deed} itself")
        return group, member

    async def _mute(self, request: Request, deadline: float) -> None:
        group, member = self._other_member(request, "mute")
        change = {"op": "del", "member_openid": member}
        if duration_s := _duration_s(request.params.get("duration")):
            until = datetime.fromtimestamp(time.time() + duration_s, CHINA).isoformat(timespec="seconds")
            change |= {"op": "add", "mute_expire_at": until}
        path = Target("group", group).path("restrict_chat_setting")
        await self._api.call("POST", path, {"members": [change]}, deadline=deadline)

    async def _kick(self, request: Request, deadline: float) -> None:
        group, member = self._other_member(request, "remove")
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
            said = result[:150] or "no result"
            raise OutcomeUnknownError(f"the platform did not confirm the removal: {said}")
        self._directory.member_left(group, member)
        if bans and answer.get("add_to_member_blacklist_fail_openids"):
            reason = "the member was removed, but not blacklisted, and may join again"
            raise ActionError(Retcode.FAILED, reason)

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

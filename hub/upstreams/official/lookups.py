"""Look-ups, answered from the directory. What is not known is empty or 0, never made up."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from hub.onebot import compose
from hub.onebot.codec import Json, as_flag
from hub.onebot.ids import as_id, wire_id
from hub.onebot.replies import ActionError, Retcode
from hub.onebot.requests import Request
from hub.upstreams.official.directory import SELF, Directory
from hub.upstreams.official.groups import Groups, Patience
from hub.upstreams.official.messages import Messages

FRESH_S = 600.0
FRESH_WITHOUT_CACHE_S = 10.0
"""Some frameworks pass `no_cache` with every message, which the platform's rate limit would not bear."""
WAIT_S = 3.0
WAIT_FOR_LIST_S = 10.0


class Lookups:
    """Answers the actions that change nothing. About groups, it asks the platform first."""

    def __init__(
        self, directory: Directory, messages: Messages, groups: Groups, is_online: Callable[[], bool]
    ) -> None:
        self._directory, self._messages, self._groups = directory, messages, groups
        self._is_online = is_online
        self._about = {"app_name": "onebot-hub-official", "app_version": version("onebot-hub")}

    async def answer(self, request: Request, deadline: float) -> Any:
        """Return the `data` of the reply. Raises ActionError, also for an action that is no look-up."""
        directory, groups, params = self._directory, self._groups, request.params
        group_id, user_id, message_id = map(params.get, ("group_id", "user_id", "message_id"))
        match request.verb:
            case "get_login_info":
                return {"user_id": wire_id(directory.self_id), "nickname": directory.name(SELF)}
            case "get_status":
                return {"online": self._is_online(), "good": self._is_online()}
            case "get_version_info":
                return self._about | {"protocol_version": "v11"}
            case "can_send_image" | "can_send_record":
                return {"yes": True}
            case "get_msg":
                return self._messages.event(as_id(message_id), self._messages.find(message_id))
            case "get_stranger_info":
                return compose.person(as_id(user_id), directory.name(directory.find_user(user_id)))
            case "get_friend_list":
                names = {directory.number(one): directory.name(one) for one in directory.chats("private")}
                return [compose.person(number, name) | {"remark": ""} for number, name in names.items()]
            case "get_group_info":
                group = directory.find_group(group_id)
                await groups.refresh_info([group], _patience(request, deadline, WAIT_S))
                return self._group(as_id(group_id), group)
            case "get_group_list":
                await groups.refresh_info(directory.chats("group"), _patience(request, deadline, WAIT_S))
                return [self._group(directory.number(group), group) for group in directory.chats("group")]
            case "get_group_member_info":
                group = directory.find_group(group_id)
                openid = directory.find_user(user_id, group)
                await groups.refresh_member(group, openid, _patience(request, deadline, WAIT_S))
                return self._member(as_id(group_id), group, as_id(user_id), openid)
            case "get_group_member_list":
                group = directory.find_group(group_id)
                await groups.refresh_members(group, _patience(request, deadline, WAIT_FOR_LIST_S))
                openids = directory.members(group)
                return [self._member(as_id(group_id), group, directory.number(one), one) for one in openids]
        reason = f"the official platform does not have the action {request.verb}"
        raise ActionError(Retcode.UNSUPPORTED, reason)

    def _group(self, group_id: str, group: str) -> Json:
        return compose.group_info(group_id, *self._directory.group(group)) | {"max_member_count": 0}

    def _member(self, group_id: str, group: str, user_id: str, openid: str) -> Json:
        seen = self._directory.member(group, openid)
        if seen is None:
            raise ActionError(Retcode.FAILED, f"the hub has not seen user {user_id} in group {group_id}")
        name, role = self._directory.name(openid, group), self._directory.role(openid, group)
        times = {key: seen.get(key, 0) for key in ("join_time", "last_sent_time")}
        member = compose.member(group_id, user_id, name, role)
        return member | times | {"level": "0", "card_changeable": False}


def _patience(request: Request, deadline: float, wait_s: float) -> Patience:
    """Allow half of the action's time at most, so that the answer from the directory is still in time."""
    now = asyncio.get_running_loop().time()
    max_age_s = FRESH_WITHOUT_CACHE_S if as_flag(request.params.get("no_cache")) else FRESH_S
    return Patience(max_age_s, now + min(wait_s, (deadline - now) / 2))

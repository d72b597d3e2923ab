"""Look-ups, answered from the directory. What is not known is empty or 0, never made up."""

import asyncio
from collections.abc import Awaitable, Callable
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
    def __init__(self, directory: Directory, messages: Messages, is_online: Callable[[], bool]) -> None:
        self._directory, self._messages = directory, messages
        about = {"app_name": "onebot-hub-official", "app_version": version("onebot-hub")}
        self.handlers: dict[str, Callable[[Json], Any]] = {
            "get_login_info": lambda _: {
                "user_id": wire_id(directory.self_id),
                "nickname": directory.name(SELF),
            },
            "get_status": lambda _: {"online": is_online(), "good": is_online()},
            "get_version_info": lambda _: about | {"protocol_version": "v11"},
            "can_send_image": lambda _: {"yes": True},
            "can_send_record": lambda _: {"yes": True},
            "get_msg": self._get_msg,
            "get_stranger_info": self._get_stranger_info,
            "get_friend_list": self._get_friend_list,
        }
        """By action. Each takes its parameters, and may raise ActionError."""

    def _get_msg(self, params: Json) -> Json:
        number = params.get("message_id")
        return self._messages.event(as_id(number), self._messages.find(number))

    def _get_stranger_info(self, params: Json) -> Json:
        user = params.get("user_id")
        return compose.person(as_id(user), self._directory.name(self._directory.find_user(user)))

    def _get_friend_list(self, params: Json) -> list[Json]:
        directory = self._directory
        names = {directory.number(openid): directory.name(openid) for openid in directory.chats("private")}
        return [compose.person(number, name) | {"remark": ""} for number, name in names.items()]


class GroupLookups:
    """The look-ups for which the platform is asked first."""

    def __init__(self, directory: Directory, groups: Groups) -> None:
        self._directory, self._groups = directory, groups
        self.handlers: dict[str, Callable[[Request, float], Awaitable[Any]]] = {
            "get_group_info": self._get_group_info,
            "get_group_list": self._get_group_list,
            "get_group_member_info": self._get_group_member_info,
            "get_group_member_list": self._get_group_member_list,
        }
        """By action. Each takes the request and its deadline, and may raise ActionError."""

    async def _get_group_info(self, request: Request, deadline: float) -> Json:
        group = self._directory.find_group(request.params.get("group_id"))
        await self._groups.refresh_info([group], _patience(request, deadline, WAIT_S))
        return self._group(as_id(request.params["group_id"]), group)

    async def _get_group_list(self, request: Request, deadline: float) -> list[Json]:
        directory = self._directory
        await self._groups.refresh_info(directory.chats("group"), _patience(request, deadline, WAIT_S))
        return [self._group(directory.number(group), group) for group in directory.chats("group")]

    async def _get_group_member_info(self, request: Request, deadline: float) -> Json:
        params = request.params
        group = self._directory.find_group(params.get("group_id"))
        openid = self._directory.find_user(params.get("user_id"), group)
        await self._groups.refresh_member(group, openid, _patience(request, deadline, WAIT_S))
        return self._member(as_id(params["group_id"]), group, as_id(params["user_id"]), openid)

    async def _get_group_member_list(self, request: Request, deadline: float) -> list[Json]:
        group = self._directory.find_group(request.params.get("group_id"))
        await self._groups.refresh_members(group, _patience(request, deadline, WAIT_FOR_LIST_S))
        return [
            self._member(as_id(request.params["group_id"]), group, self._directory.number(openid), openid)
            for openid in self._directory.members(group)
        ]

    def _group(self, group_id: str, group: str) -> Json:
        return compose.group_info(group_id, *self._directory.group(group)) | {"max_member_count": 0}

    def _member(self, group_id: str, group: str, user_id: str, openid: str) -> Json:
        seen = self._directory.member(group, openid)
        if seen is None:
            raise ActionError(Retcode.FAILED, f"the hub has not seen user {user_id} in group {group_id}")
        name, role = self._directory.name(openid, group), seen.get("role", "member")
        times = {key: seen.get(key, 0) for key in ("join_time", "last_sent_time")}
        return (
            compose.member(group_id, user_id, name, role) | times | {"level": "0", "card_changeable": False}
        )


def _patience(request: Request, deadline: float, wait_s: float) -> Patience:
    """Waits half of the action's time at most, so that the answer from the directory is still in time."""
    now = asyncio.get_running_loop().time()
    max_age_s = FRESH_WITHOUT_CACHE_S if as_flag(request.params.get("no_cache")) else FRESH_S
    return Patience(max_age_s, now + min(wait_s, (deadline - now) / 2))

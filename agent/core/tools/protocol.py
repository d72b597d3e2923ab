"""Tools that send OneBot actions: look-ups about this chat, and what its permission preset enables."""

import re
from functools import partial
from typing import Any, Literal

from pydantic import Field

from agent.core.run import Run
from agent.core.tools import scope
from agent.core.tools.toolbox import Intent, Tool, open_tool
from hub.config import Id
from hub.inputs import Nothing
from hub.onebot.classes import verb_of
from hub.onebot.codec import Json, as_object, dumps, loads
from hub.onebot.ids import wire_id
from hub.onebot.replies import Reply
from hub.operations import OperationError
from observe.history.masking import without_url_keys
from storage.section import Section

_UNKNOWN_ACTION = re.compile(r"不支持的 ?api|api ?不存在|(unknown|unsupported) (action|api)", re.IGNORECASE)
_PERSON_KEYS = ("user_id", "nickname", "card", "role", "title", "level", "join_time", "last_sent_time")
_ADMIN_ACTIONS = {
    "ban": "set_group_ban",
    "kick": "set_group_kick",
    "mute_all": "set_group_whole_ban",
    "unmute_all": "set_group_whole_ban",
    "card": "set_group_card",
    "title": "set_group_special_title",
    "recall": "delete_msg",
    "essence": "set_essence_msg",
}
_KICKS_AND_BANS = (
    "set_group_kick",
    "set_group_kick_members",
    "set_group_ban",
    "set_group_whole_ban",
    "set_group_anonymous_ban",
)


class ActionInput(Section):
    action: str
    params: dict[str, Any] = {}
    """This chat's id is filled in for you."""


class MemberInput(Section):
    qq: Id | None = None


class MembersInput(Section):
    name: str = ""
    """Only those with this in their name."""


class AdminInput(Section):
    op: Literal["ban", "kick", "mute_all", "unmute_all", "card", "title", "recall", "essence"]
    qq: Id | None = None
    seconds: int = Field(default=600, ge=0, le=30 * 86400)
    """For ban; 0 lifts it."""
    text: str = ""
    """For card and title."""
    message_id: str = ""
    """For recall and essence."""


class ActionTools:
    """Sends each action within the limits of `scope`, and learns which ones an upstream lacks."""

    def __init__(self) -> None:
        self._supported: dict[tuple[str, str], bool] = {}
        """By account and action, what the upstream's answers have shown."""

    def tools(self) -> list[Tool[Any, Any]]:
        people, protocol = partial(open_tool, "people"), partial(open_tool, "protocol")
        changing = partial(protocol, effect="changes")
        return [
            people("profile", MemberInput, "Who somebody in this chat is.", self._profile),
            people("group", Nothing, "This group's name and size.", self._group),
            people("members", MembersInput, "This group's members.", self._members),
            people("avatar", MemberInput, "The URL of somebody's avatar, or of this chat's.", self._avatar),
            protocol("caps", Nothing, "The OneBot actions that you may use here.", self._caps),
            changing("call", ActionInput, "Send a OneBot action about this chat.", self._call, vet=_vet_call),
            changing(
                "admin", AdminInput, "Moderate this group, when an admin asks.", self._admin, vet=_vet_admin
            ),
        ]

    async def _send(self, run: Run, name: str, params: Json) -> Any:
        chat, action = run.chat, verb_of(name)
        params = await scope.confine(run, action, params)
        status, reply = await run.send(action, params)
        if status == "ok" or (status == "failed" and _says_unknown_action(reply)):
            self._supported[chat.self_id, action] = status == "ok"
        if status == "unknown":
            raise OperationError("no answer came. It may have been done: do not repeat it")
        if reply.failed:
            raise OperationError(f"{action} failed: {reply.reason or reply.retcode}")
        return loads(without_url_keys({"frame": dumps(reply.get("data")).decode()})["frame"].encode())

    async def _call(self, run: Run, call: ActionInput) -> Json:
        data = await self._send(run, call.action, call.params)
        return {"items": data} if isinstance(data, list) else {"status": "ok", "data": data}

    async def _caps(self, run: Run, nothing: Nothing) -> Json:
        chat = run.chat
        actions = dict.fromkeys([*scope.KNOWN, *chat.config.presets[chat.permission]])
        unsupported = [action for action in actions if self._supported.get((chat.self_id, action)) is False]
        allowed = [
            action for action in actions if not scope.refusal(run, action) and action not in unsupported
        ]
        return {"permission": chat.permission, "allowed": allowed, "unsupported_upstream": unsupported}

    async def _profile(self, run: Run, person: MemberInput) -> Json:
        user = person.qq or (run.asker.user if run.asker else "")
        if not user:
            raise OperationError("qq: say whose")
        action = "get_group_member_info" if run.chat.is_group else "get_stranger_info"
        info = as_object(await self._send(run, action, {"user_id": wire_id(user)}))
        return {key: value for key, value in info.items() if key in _PERSON_KEYS}

    async def _group(self, run: Run, nothing: Nothing) -> Json:
        _require_group(run)
        info = as_object(await self._send(run, "get_group_info", {}))
        return {key: info.get(key) for key in ("group_id", "group_name", "member_count")}

    async def _members(self, run: Run, asked: MembersInput) -> Json:
        _require_group(run)
        members = [as_object(member) for member in await self._send(run, "get_group_member_list", {}) or ()]
        rows = [
            {
                "qq": member.get("user_id"),
                "name": member.get("card") or member.get("nickname"),
                "role": member.get("role"),
            }
            for member in members
            if asked.name.casefold() in f"{member.get('card', '')} {member.get('nickname', '')}".casefold()
        ]
        return {"count": len(rows), "items": rows}

    async def _avatar(self, run: Run, person: MemberInput) -> Json:
        if run.chat.is_official:  # its numbers would name strangers
            raise OperationError("avatars are not available on the official platform")
        number = person.qq or run.chat.number
        if person.qq is None and run.chat.is_group:
            return {"url": f"https://p.qlogo.cn/gh/{number}/{number}/640"}
        if number != run.chat.self_id:
            await self._profile(run, MemberInput(qq=number))
        return {"url": f"https://q1.qlogo.cn/g?b=qq&nk={number}&s=640"}

    async def _admin(self, run: Run, asked: AdminInput) -> Json:
        call = _as_call(asked)
        await self._send(run, call.action, call.params)
        return {"status": "ok"}


async def _vet_call(run: Run, call: ActionInput) -> Intent:
    action = verb_of(call.action)
    return Intent(await scope.confine(run, action, call.params), action in _KICKS_AND_BANS, action)


async def _vet_admin(run: Run, asked: AdminInput) -> Intent:
    _require_group(run)
    return await _vet_call(run, _as_call(asked))


def _as_call(asked: AdminInput) -> ActionInput:
    params: Json
    if asked.op in ("recall", "essence"):
        params = {"message_id": asked.message_id}
    elif asked.op in ("mute_all", "unmute_all"):
        params = {"enable": asked.op == "mute_all"}
    elif asked.qq is None:
        raise OperationError(f"qq: say whom to {asked.op}")
    else:
        details = {
            "ban": {"duration": asked.seconds},
            "card": {"card": asked.text},
            "title": {"special_title": asked.text},
        }
        params = {"user_id": wire_id(asked.qq), **as_object(details.get(asked.op))}
    return ActionInput(action=_ADMIN_ACTIONS[asked.op], params=params)


def _says_unknown_action(reply: Reply) -> bool:
    """Return whether the upstream lacks the action, as opposed to refusing its parameters."""
    return reply.retcode in (404, 1404) or _UNKNOWN_ACTION.search(reply.reason) is not None


def _require_group(run: Run) -> None:
    if not run.chat.is_group:
        raise OperationError("this is no group")

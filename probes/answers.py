"""What QQ would have said to a probe's action."""

import secrets
from collections.abc import Sequence

from hub.action import Action
from hub.madeup import is_made_up, shown_segments
from hub.onebot import compose
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, UPLOADS, only_reads
from hub.onebot.codec import Json, as_object
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import segments_of
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.relay.account import Account
from probes.scene import ProbeScene

GROUP_NAME = "探针群"

_EMPTY_LISTS = ("get_essence_msg_list", "_get_group_notice", "get_group_shut_list", "get_group_signed_list")


def answer(account: Account, action: Action, scenes: Sequence[ProbeScene]) -> Reply | None:
    """Return the reply to a probe's action, or None for a look-up about something real."""
    request = action.request
    if only_reads(request.verb):
        return _look_up(account, action, scenes)
    if request.verb in MESSAGE_SENDS | FORWARD_SENDS:
        if not action.chat or not request.segments:
            raise ActionError(Retcode.BAD_REQUEST, "a send needs a message, and a group_id or user_id")
        speaker = {"chat": action.chat, "user": account.self_id, "name": action.origin.bot}
        sent = account.made_up.add(account.self_id, probe=True, segments=shown_segments(request), **speaker)
        ids: Json = {"message_id": sent["message_id"]}
        if request.verb in FORWARD_SENDS:
            ids |= dict.fromkeys(("forward_id", "res_id"), str(sent["message_id"]))
        return Reply.success(ids)
    if request.verb in UPLOADS:
        return Reply.success({"file_id": f"/probe-{secrets.token_hex(8)}"})
    if request.verb == "download_file":  # Koishi passes the path on to an upload
        return Reply.success({"file": f"/probe/{secrets.token_hex(8)}"})
    return Reply.success()


def _look_up(account: Account, action: Action, scenes: Sequence[ProbeScene]) -> Reply | None:
    verb, params = action.request.verb, action.request.params
    group, user = as_id(params.get("group_id")), as_id(params.get("user_id"))
    if verb == "get_forward_msg":
        return _bundle(account.made_up.get(as_id(params.get("id") or params.get("message_id"))))
    if not is_made_up(group) and not is_made_up(user):
        return None
    known = {scene.user: (scene.name, scene.role) for scene in scenes}
    known[account.self_id] = action.origin.bot, "admin"

    def member(number: str) -> Json:
        return compose.member(group, number, *known.get(number, (number, "member")))

    members = [account.self_id, *{scene.user for scene in scenes if scene.group == group}]
    match verb:
        case "get_stranger_info":
            return Reply.success(compose.person(user, member(user)["nickname"]))
        case "get_group_member_info":
            return Reply.success(member(user))
        case "get_group_member_list":
            return Reply.success([member(number) for number in members])
        case "get_group_info" | "get_group_info_ex" | "get_group_detail_info":
            return Reply.success(compose.group_info(group, GROUP_NAME, len(members)))
        case "get_group_msg_history" | "get_friend_msg_history":
            return Reply.success({"messages": []})
        case "get_group_root_files":
            return Reply.success({"files": [], "folders": []})
        case "get_group_honor_info":
            return Reply.success({"group_id": wire_id(group), "talkative_list": []})
    if verb in _EMPTY_LISTS:
        return Reply.success([])
    raise ActionError(Retcode.FAILED, f"{verb} has nothing to say about a probe's made-up chat or user")


def _bundle(entry: Json | None) -> Reply | None:
    if entry is None:
        return None
    nodes = [as_object(node) for item in entry["body"]["message"] for node in item["data"].get("content", [])]
    return Reply.success(
        {"messages": [node | {"message": segments_of(node.get("content"))} for node in nodes]}
    )

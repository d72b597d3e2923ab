"""Decides which OneBot actions a run may send, and about what. Whatever is not listed here is refused."""

from agent.core.reply.sending import require_own_message
from agent.core.run import Run
from hub.onebot.classes import class_of
from hub.onebot.codec import Json
from hub.onebot.ids import as_id, wire_id
from hub.operations import OperationError, Rank

_OF_NO_CHAT = ("get_login_info", "get_status", "get_version_info", "can_send_image", "can_send_record")
_GROUP_READS = """
    get_group_info get_group_info_ex get_group_detail_info get_group_member_info get_group_member_list
    get_group_honor_info get_group_shut_list get_group_at_all_remain get_group_signed_list
    _get_group_notice get_group_file_system_info get_group_root_files get_group_files_by_folder
    get_group_msg_history get_essence_msg_list
"""
_GROUP_WRITES = """
    group_poke send_poke set_group_ban set_group_whole_ban set_group_kick set_group_card set_group_name
    set_group_special_title set_group_admin set_group_leave set_group_sign send_group_sign _del_group_notice
"""
_OF_A_GROUP = (*_GROUP_READS.split(), *_GROUP_WRITES.split())
_OF_A_PERSON = ("get_stranger_info", "get_friend_msg_history", "friend_poke", "send_poke", "send_like")
_OF_A_MESSAGE = (
    "get_msg",
    "fetch_ptt_text",
    "delete_msg",
    "set_msg_emoji_like",
    "set_essence_msg",
    "delete_essence_msg",
)
_FOR_THE_OWNER = ("set_group_admin", "set_group_leave", "set_group_special_title")
_HOST_PATHS = ("file", "image", "path")

KNOWN = tuple(dict.fromkeys((*_OF_NO_CHAT, *_OF_A_GROUP, *_OF_A_PERSON, *_OF_A_MESSAGE)))


def refusal(run: Run, action: str) -> str:
    """Return why this run may not use the action at all, or "" if it may."""
    chat, kind = run.chat, class_of(action)
    is_write = kind != "read"
    if kind not in ("read", "send", "manage"):
        return f"{action[:60]} is never available to you"
    if is_write and action not in chat.config.presets[chat.permission]:
        return (
            f"{action} is not in this chat's permission preset, {chat.permission}. To speak, use onebot_reply"
        )
    if run.is_trusted and (not is_write or run.rank == Rank.SUPERUSER):
        return ""
    if action not in (*_OF_NO_CHAT, *_OF_A_MESSAGE, *(_OF_A_GROUP if chat.is_group else _OF_A_PERSON)):
        return f"{action} is not about this chat"
    needed = Rank.OWNER if action in _FOR_THE_OWNER else Rank.ADMIN if kind == "manage" else Rank.MEMBER
    if run.rank < needed:
        return f"{action} needs everyone in this request to be a group {needed.name.lower()} or above"
    return ""


async def confine(run: Run, action: str, params: Json) -> Json:
    """Return the parameters to send, with this chat filled in. Raises OperationError."""
    if reason := refusal(run, action):
        raise OperationError(reason, "forbidden")
    chat = run.chat
    if any(key in params for key in _HOST_PATHS):
        raise OperationError("no action of yours may name a file", "forbidden")
    if run.is_trusted and (class_of(action) == "read" or run.rank == Rank.SUPERUSER):
        return ({"user_id": wire_id(chat.number)} if action in _OF_A_PERSON else {}) | params
    own_key = "group_id" if chat.is_group else "user_id"
    foreign = [own_key] if own_key in params and as_id(params[own_key]) != chat.number else []
    foreign += [key for key in ("group_id", "target_id") if key in params and not chat.is_group]
    if foreign:
        raise OperationError(f"{foreign[0]}: you can act in {chat.id} only", "forbidden")
    # An implementation finds a message by its id alone, whichever chat it is in.
    for key in ("message_id", "message_seq"):
        if key in params or (key == "message_id" and action in _OF_A_MESSAGE):
            await require_own_message(run, message_id := as_id(params.get(key)).lstrip("#"))
            params = params | {key: wire_id(message_id)}
    return params if action in _OF_NO_CHAT else params | {own_key: wire_id(chat.number)}

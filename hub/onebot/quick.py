"""Quick operations as ordinary actions, since every implementation honours a different part of them."""

from hub.onebot.codec import Json, as_flag, as_object
from hub.onebot.message import segment, segments_of, text_segment

DEFAULT_BAN_S = 30 * 60


def expand(context: Json, operation: Json) -> list[tuple[str, Json]]:
    """Return the names and parameters of the actions that `operation` asks for on the event `context`."""
    if "request_type" in context:
        return _answer_request(context, operation)
    # Some bots give every event the same answer, heartbeats and their own messages included.
    if context.get("post_type", "message") != "message":
        return []
    kind = context.get("message_type", "group" if context.get("group_id") else "private")
    in_group = kind == "group"
    group, user = {"group_id": context.get("group_id")}, {"user_id": context.get("user_id")}
    anonymous = as_object(context.get("anonymous"))
    actions: list[tuple[str, Json]] = []

    reply = operation.get("reply")
    if reply != "" and (message := segments_of(reply, as_flag(operation.get("auto_escape")))):
        # Absent means no mention. The standard says otherwise, but no implementation does.
        if in_group and not anonymous and as_flag(operation.get("at_sender")):
            message = [segment("at", qq=str(user["user_id"])), text_segment(" "), *message]
        if in_group or kind == "private":
            actions.append((f"send_{kind}_msg", (group if in_group else user) | {"message": message}))
        elif kind == "guild":
            channel = {key: context.get(key) for key in ("guild_id", "channel_id")}
            actions.append(("send_guild_channel_msg", channel | {"message": message}))
    if not in_group:
        return actions
    if as_flag(operation.get("delete")):
        actions.append(("delete_msg", {"message_id": context.get("message_id")}))
    if as_flag(operation.get("kick")) and not anonymous:
        for_good = {"reject_add_request": as_flag(operation.get("reject_add_request"))}
        actions.append(("set_group_kick", group | user | for_good))
    if as_flag(operation.get("ban")):
        ban = group | {"duration": operation.get("ban_duration", DEFAULT_BAN_S)}
        if anonymous:
            actions.append(("set_group_anonymous_ban", ban | {"flag": anonymous.get("flag")}))
        else:
            actions.append(("set_group_ban", ban | user))
    return actions


def _answer_request(context: Json, operation: Json) -> list[tuple[str, Json]]:
    if operation.get("approve") is None:
        return []
    answer = {"flag": context.get("flag"), "approve": as_flag(operation["approve"])}
    if context["request_type"] == "friend":
        return [("set_friend_add_request", answer | {"remark": operation.get("remark", "")})]
    if context["request_type"] == "group":
        detail = {"sub_type": context.get("sub_type"), "reason": operation.get("reason", "")}
        return [("set_group_add_request", answer | detail)]
    return []

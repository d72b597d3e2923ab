"""The kinds that the hub knows of. Implementations add their own, so the lists serve hints, not refusals."""

from functools import lru_cache

from hub.onebot.classes import CLASSES

_NOTICES = """
    group_upload offline_file group_admin.set group_admin.unset group_increase.approve group_increase.invite
    group_decrease.leave group_decrease.kick group_decrease.kick_me group_decrease.disband group_dismiss
    group_ban.ban group_ban.lift_ban group_recall friend_recall friend_add group_card group_name_change
    essence.add essence.delete group_msg_emoji_like reaction.add reaction.remove notify.poke
    notify.poke_recall notify.title notify.honor notify.lucky_king notify.group_name notify.input_status
    notify.profile_like notify.gray_tip online_file_receive.cancel online_file_send.receive
    online_file_send.refuse flash_file.uploading flash_file.uploaded flash_file.downloading
    flash_file.downloaded message_reactions_updated guild_channel_recall channel_created channel_updated
    channel_destroyed
"""
_NOTES = """
    agent alert approval caught_up changed command_skipped config drawing dropped events_lost forgot link.api
    link.connected link.connecting link.listening link.waiting loop malformed media media_skipped not_shown
    probe_passed qq.offline qq.online refused renumbered retention run started stopped stopping task
    expiry blocked rewritten chat_moved handed_on inherited drained resumed shared_link
    backfill backfill_incomplete downtime duplicate narrowed recovered undelivered unknown_event webhook
"""

IN_NO_CHAT = (
    *("meta.heartbeat", "meta.lifecycle.connect", "meta.lifecycle.enable", "meta.lifecycle.disable"),
    *("notice.bot_offline", "notice.bot_online", "notice.client_status"),
)
EVENT_KINDS = (
    *(f"{post}.{chat}" for post in ("message", "message_sent") for chat in ("group", "private", "guild")),
    *(f"notice.{name}" for name in _NOTICES.split()),
    *("request.friend", "request.group.add", "request.group.invite", "interaction.button", "unknown"),
    *IN_NO_CHAT,
)
KINDS = (
    *EVENT_KINDS,
    *(f"action.{name}" for name in (*CLASSES, "quick")),
    *("reply.orphan", "quick", "invalid", "gap", "official.unknown"),
    *(f"note.{name}" for name in _NOTES.split()),
)


def is_part_of(value: str, kind: str) -> bool:
    """Tell whether `kind:value` matches this kind."""
    return f".{value}." in f".{kind}."


@lru_cache(maxsize=256)
def kinds_named(value: str) -> frozenset[str]:
    """Return the known kinds that `kind:value` matches."""
    return frozenset(kind for kind in KINDS if is_part_of(value, kind))

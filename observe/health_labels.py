"""Puts the hub's health in a few words. They name nothing, so a whole group may read them."""

from functools import reduce

from observe.operations.results import FindingItem, HealthReport, PeerStatus
from storage.translatable import msg, msg_in

LEVEL_LABELS: dict[str, str] = {
    "ok": msg_in("health", "ok"),
    "warning": msg_in("health", "warning"),
    "error": msg_in("health", "error"),
}

HUB_IS_OLDER = msg("the running hub is an older version, which reports no health. Restart it")
"""For a status without `health`, which comes when the package was upgraded under a running hub."""

_UPSTREAM_AWAY = msg("upstream is not connected")
_BOT_AWAY = msg("a bot is not connected")
_SET_UP = msg("the config needs a look")
_COLLISION = msg("several bots answer the same message")
_FILE = msg("a data file has a problem")
_AGENT = msg("the agent has a problem")
_HUB = msg("the hub itself has a problem")
_BY_CODE: dict[str, str] = {
    "qq_logged_out": msg("QQ is logged out"),
    "account_changed": msg("the account has changed"),
    "heartbeats_stopped": msg("upstream's heartbeats have stopped"),
    "actions_unanswered": msg("upstream answers no action"),
    "upstream_quiet": msg("no message for a long time"),
    "upstream_not_good": msg("upstream reports a fault"),
    "no_action_socket": msg("upstream cannot send"),
    "connection_problem": msg("a connection had a problem"),
    "bot_stalled": msg("a bot is stalled"),
    "events_rejected": msg("a bot rejects its events"),
    "bot_stopped_answering": msg("a bot has stopped answering"),
    "posts_refused": msg("posts keep failing"),
    "daily_posts_near": msg("the account nears its daily number of posts"),
    "disk_nearly_full": msg("the disk is nearly full"),
    "quota_nearly_spent": msg("a quota is nearly spent"),
    "duplicate_link": msg("a bot is linked twice"),
    "fake_ip": msg("a proxy keeps downloads from working"),
    "ledgers_not_written": msg("recording fails"),
    "index_not_written": msg("indexing fails"),
    "alerts_not_delivered": msg("alerts are not delivered"),
    "worker_down": msg("the worker process is down"),
    "work_crashed": msg("background work has failed"),
    "clock_jumped": msg("the clock has jumped"),
    "retention_lowered": msg("history is about to be deleted"),
    "cap_not_met": msg("the data is over its cap"),
    **dict.fromkeys(("file_damaged", "file_unusable", "state_not_loaded"), _FILE),
    "config_not_applied": msg("the saved config is not in use"),
    **dict.fromkeys(("command_collision", "mention_collision"), _COLLISION),
    **dict.fromkeys(
        ("short_token", "wrong_path", "duplicate_id", "unpaired_http_link", "self_id_not_in_events"), _SET_UP
    ),
    "filter_doubtful": _SET_UP,
    "replicas_differ": _SET_UP,
    "replica_drained": msg("a replica is drained"),
    **dict.fromkeys(
        ("file_not_at_upstream", "file_only_at_bot", "file_wrongly_mapped", "file_not_carried"),
        msg("a bot's file was not sent"),
    ),
}
ABSENT = (
    "unreachable",
    "not_connected",
    "connection_refused",
    "wrong_account",
    "waiting_for_account",
    "webhook_not_reached",
    "closed_without_reason",
)


def summary(health: HealthReport) -> str:
    """Return the health in one line, as in "Health: error (QQ is logged out)"."""
    level = LEVEL_LABELS[health["level"]]
    headlines = dict.fromkeys(headline(finding, health) for finding in health["findings"])
    if not headlines:
        return msg("Health: {level}", level=level)
    troubles = reduce(lambda a, b: msg_in("list", "{first}; {second}", first=a, second=b), headlines)
    return msg("Health: {level} ({troubles})", level=level, troubles=troubles)


def trouble_label(peer: PeerStatus) -> str | None:
    """Return what to show in place of "connected" for a connected peer through which nothing can pass."""
    if peer["up"] or peer["state"] != "connected":
        return None
    if peer.get("qq_online") is False:
        return msg_in("peer state", "logged out")
    return msg_in("peer state", "failing")


def with_cure(text: str, cure: str) -> str:
    """Return a finding's text, followed by its cure if it has one."""
    return msg("{problem}. {cure}", problem=text, cure=cure) if cure else text


def headline(finding: FindingItem, health: HealthReport) -> str:
    """Return a finding in a few words that name nothing."""
    if finding["code"] in ABSENT:
        return _UPSTREAM_AWAY if finding["subject"] in health["upstreams"] else _BOT_AWAY
    return _BY_CODE.get(finding["code"], _AGENT if finding["subject"] == "agent" else _HUB)

"""Health in a few words, in Chinese and in English. They name nothing, so a whole group may read them."""

from hub.onebot.codec import Json

Words = tuple[str, str]

LEVELS: dict[str, Words] = {"ok": ("正常", "ok"), "warning": ("警告", "warning"), "error": ("故障", "error")}

HUB_IS_OLDER = (
    "正在运行的 hub 版本较旧，不会报告健康状况，请重启它",
    "the running hub is an older version, which reports no health. Restart it",
)
"""The package was upgraded under a running hub."""

_UPSTREAM_AWAY = ("上游未连接", "upstream is not connected")
_BOT_AWAY = ("有 bot 未连接", "a bot is not connected")
_SET_UP = ("配置需要检查", "the config needs a look")
_COLLISION = ("多个 bot 回答同一条消息", "several bots answer the same message")
_FILE = ("数据文件有问题", "a data file has a problem")
_AGENT = ("智能体有问题", "the agent has a problem")
_HUB = ("hub 自身有问题", "the hub itself has a problem")
_BY_CODE: dict[str, Words] = {
    "qq_logged_out": ("QQ 已掉线", "QQ is logged out"),
    "account_changed": ("登录的账号变了", "the account has changed"),
    "heartbeats_stopped": ("上游心跳已停止", "upstream's heartbeats have stopped"),
    "actions_unanswered": ("上游不响应调用", "upstream answers no action"),
    "upstream_quiet": ("很久没有收到消息", "no message for a long time"),
    "upstream_not_good": ("上游自报异常", "upstream reports a fault"),
    "no_action_socket": ("上游无法发送消息", "upstream cannot send"),
    "connection_problem": ("连接出过问题", "a connection had a problem"),
    "bot_stalled": ("有 bot 卡住了", "a bot is stalled"),
    "events_rejected": ("有 bot 拒收事件", "a bot rejects its events"),
    "bot_stopped_answering": ("有 bot 不再回答命令", "a bot has stopped answering"),
    "duplicate_link": ("同一个 bot 连了两次", "a bot is linked twice"),
    "fake_ip": ("代理挡住了下载", "a proxy keeps downloads from working"),
    "ledgers_not_written": ("记录写入失败", "recording fails"),
    "index_not_written": ("索引写入失败", "indexing fails"),
    "work_crashed": ("后台任务出错", "background work has failed"),
    "clock_jumped": ("系统时间跳变", "the clock has jumped"),
    "retention_lowered": ("有历史记录将被删除", "history is about to be deleted"),
    "cap_not_met": ("数据超出容量上限", "the data is over its cap"),
    **dict.fromkeys(("file_damaged", "file_unusable", "state_not_loaded"), _FILE),
    "config_not_applied": ("新配置没有生效", "the saved config is not in use"),
    **dict.fromkeys(("command_collision", "mention_collision"), _COLLISION),
    **dict.fromkeys(
        ("short_token", "wrong_path", "duplicate_id", "unpaired_http_link", "self_id_not_in_events"), _SET_UP
    ),
    "filter_doubtful": _SET_UP,
}
_ABSENT = (
    "unreachable",
    "not_connected",
    "connection_refused",
    "wrong_account",
    "waiting_for_account",
    "webhook_not_reached",
    "closed_without_reason",
)


def summary(health: Json) -> Words:
    """Return one line on the `health` of a status, as in "Health: error (QQ is logged out)"."""
    zh, en = LEVELS[health["level"]]
    headlines = list(dict.fromkeys(_headline(finding, health) for finding in health["findings"]))
    if headlines:
        zh += f"（{'、'.join(words[0] for words in headlines)}）"
        en += f" ({'; '.join(words[1] for words in headlines)})"
    return f"健康状况：{zh}", f"Health: {en}"


def state_words(peer: Json) -> Words | None:
    """Return what to show in place of "connected" for a row of `status` through which nothing can pass."""
    if peer["up"] or peer["state"] != "connected":
        return None
    return ("已掉线", "logged out") if peer.get("qq_online") is False else ("异常", "failing")


def _headline(finding: Json, health: Json) -> Words:
    if finding["code"] in _ABSENT:
        return _UPSTREAM_AWAY if finding["subject"] in health["upstreams"] else _BOT_AWAY
    return _BY_CODE.get(finding["code"], _AGENT if finding["subject"] == "agent" else _HUB)

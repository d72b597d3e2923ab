"""What the manage view says."""

from onebot_hub.tui.language import Phrase

PARTS = {
    "personas": Phrase("人设", "Personas"),
    "tasks": Phrase("任务", "Tasks"),
    "quotas": Phrase("额度", "Quotas"),
    "stickers": Phrase("表情包", "Stickers"),
    "usage": Phrase("用量", "Usage"),
}
PART_HINT = Phrase("w 或 ← → 切换", "w or ← → for the others")
ADD, CHAT = Phrase("新建", "Add"), Phrase("会话", "chat")
NO_CHATS = Phrase(
    "智能体不在任何会话里：白名单是空的，或上游还没连上。",
    "The agent is in no chat: none is whitelisted, or upstream is not up yet.",
)

# Personas
PERSONA, NO_PERSONAS = Phrase("人设", "Persona"), Phrase("没有人设。", "There are no personas.")
KEY, NAME, ROLE = Phrase("代号", "key"), Phrase("名字", "name"), Phrase("设定", "role")
STYLE, VOICE, USED_IN = Phrase("语气", "style"), Phrase("音色", "voice"), Phrase("用于", "used in")
DEFAULT = Phrase("默认", "default")
KEY_HINT = Phrase("配置和 /设置预设 里用的称呼", "what the config and /set_preset call it")
NAME_HINT = Phrase("叫这个名字它就会醒", "it wakes to this")
ROLE_HINT, STYLE_HINT = Phrase("它是谁", "who it is"), Phrase("它怎么说话", "how it talks")
VOICE_HINT = Phrase("语音合成用，可不填", "for speech; may stay empty")
NEW_PERSONA, EDIT_PERSONA = (
    Phrase("新建人设", "New persona"),
    Phrase("编辑人设 {key}", "Edit the persona {key}"),
)
DELETE_PERSONA = Phrase("删除人设 {key}？", "Delete the persona {key}?")

# Tasks
TASK = Phrase("任务", "Task")
NO_TASKS = Phrase(
    "没有任务。按 a 新建，或在聊天里让智能体去设。", "No tasks. Add one with a, or ask the agent in a chat."
)
WHEN, TITLE, PROMPT = Phrase("时间", "when"), Phrase("标题", "title"), Phrase("提示", "prompt")
OPTIONAL = Phrase("可不填", "may stay empty")
PROMPT_HINT = Phrase("到点时告诉智能体的话", "what the agent is told when it fires")
WHEN_FORMS = Phrase(
    "一次：at:2026-01-31T08:00 或 after:3600（秒）\n重复：every:600、every:daily@08:00 或 cron:0 8 * * 1-5",
    "Once: at:2026-01-31T08:00 or after:3600 (seconds)\n"
    "Repeating: every:600, every:daily@08:00 or cron:0 8 * * 1-5",
)
NEW_TASK, EDIT_TASK = Phrase("新建任务", "New task"), Phrase("编辑任务 {id}", "Edit task {id}")
SET_BY = Phrase("由 {creator} 在 {chat} 设定", "set by {creator} in {chat}")
LAST_FIRED = Phrase("上次触发于 {when}", "last fired {when}")
FIRE = Phrase("立即运行", "Run now")
FIRE_QUESTION = Phrase(
    "现在运行“{title}”？智能体可能会在 {chat} 发言。", "Run “{title}” now? The agent may post in {chat}."
)
DELETE_TASK = Phrase("删除 {chat} 的任务“{title}”？", "Delete the task “{title}” in {chat}?")

# Quotas
QUOTA = Phrase("额度", "Quota")
PERIODS = {"day": Phrase("今天", "today"), "month": Phrase("本月", "this month")}
MEASURES = {"tokens": Phrase("token 数", "tokens"), "cost": Phrase("费用", "cost")}
NO_LIMIT, GRANTED = Phrase("不限", "no limit"), Phrase("含追加的 {extra}", "{extra} of it granted")
GRANT, AMOUNT = Phrase("追加", "Grant"), Phrase("数量", "amount")
GRANT_TITLE = Phrase("给 {chat} 追加额度", "Allow {chat} more")
GRANT_ABOUT = Phrase(
    "单位：{measure}。加在今天和本月的上限上。", "In {measure}, on top of today's and this month's limits."
)
RESET = Phrase("清零", "Reset")
RESET_QUESTION = Phrase(
    "把 {chat} 今天的用量从额度里清零？用量图表不受影响。",
    "Take today's use off the quota of {chat}? The usage charts keep it.",
)
LIMITS, LIMITS_OF = Phrase("上限", "Limits"), Phrase("{chat} 的上限", "Limits of {chat}")
LIMITS_OF_ALL = Phrase(
    "{chat} 和其他没有单列的会话的上限", "Limits of {chat}, and of each other chat without a row"
)
LIMIT_NAMES = {
    "tokens_per_day": Phrase("每天 token", "tokens/day"),
    "tokens_per_month": Phrase("每月 token", "tokens/mo"),
    "cost_per_day": Phrase("每天费用", "cost/day"),
    "cost_per_month": Phrase("每月费用", "cost/mo"),
}
NO_ROW = Phrase("配置文件里已经没有这个会话了", "The config file no longer lists this chat")

# Stickers
STICKER = Phrase("表情包", "Sticker")
NO_STICKERS = Phrase("还没有表情包。按 a 导入一个文件夹。", "No stickers yet. Import a folder with a.")
EVERY_CHAT, SHARED = Phrase("所有会话", "every chat"), Phrase("共享", "shared")
IMPORTED_AT, SENT_BY = (
    Phrase("{when} 导入", "imported {when}"),
    Phrase("{user} 发于 {when}", "sent by {user}, {when}"),
)
IMPORT, IMPORT_TITLE, FOLDER = (
    Phrase("导入", "Import"),
    Phrase("导入表情包", "Import stickers"),
    Phrase("文件夹", "folder"),
)
FOLDER_HINT = Phrase(
    "在 hub 所在的机器上，可相对于配置文件", "on the hub's machine; may be relative to its config"
)
IMPORT_ABOUT = Phrase(
    "子文件夹名成为标签；文件名或同名的 .txt 成为描述。",
    "Sub-folders give tags, and a file's name or its .txt the description.",
)
IMPORT_DONE = Phrase("新增 {added} 个，{known} 个已经有了", "Added {added}; {known} were there already")
IMPORT_SKIPPED = Phrase("跳过了 {count} 个：{first}", "Skipped {count}: {first}")
FOR_ALL_ALREADY = Phrase("它是为所有会话导入的", "It was imported for every chat")
SHARE = Phrase("共享", "Share")
SHARE_QUESTION = Phrase("让所有会话都能发 {chat} 的“{name}”？", "Let every chat send “{name}”, from {chat}?")
DELETE_STICKER = Phrase("删除表情包“{name}”？", "Delete the sticker “{name}”?")

# Usage
LAST_DAYS = Phrase("最近 {days} 天", "last {days} days")
TOTALS = (
    Phrase("{calls} 次调用", "{calls} calls"),
    Phrase("{tokens} 个 token", "{tokens} tokens"),
    Phrase("缓存命中 {cached}", "{cached} cached"),
    Phrase("费用 {cost}", "cost {cost}"),
)
BY_DAY = {"tokens": Phrase("每天的 token", "Tokens by day"), "cost": Phrase("每天的费用", "Cost by day")}
BY_CHAT, BY_PURPOSE = Phrase("按会话", "By chat"), Phrase("按用途", "By purpose")
NO_USAGE = Phrase("这些天没有调用过模型。", "No model was called in these days.")
NO_PRICES = Phrase(
    "费用都是 0：请在服务商的 prices 里填上价格。", "All cost is 0. Give prices in the provider's `prices`."
)

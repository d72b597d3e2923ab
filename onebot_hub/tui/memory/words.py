"""What the memory view says."""

from onebot_hub.tui.language import Phrase

EMPTY = Phrase("智能体还没有记下任何事。", "The agent remembers nothing yet.")
PANE = Phrase("回车看版本和来源，x 导出", "Enter for versions and sources, x to export")
KINDS = {
    "event": Phrase("事件", "event"),
    "active": Phrase("话题", "active"),
    "job": Phrase("待办", "job"),
    "person": Phrase("人物", "person"),
    "group": Phrase("群档案", "group"),
    "topic": Phrase("存档", "topic"),
    "self": Phrase("自述", "self"),
    "style": Phrase("偏好", "style"),
}
MARKS = {
    "plain": Phrase("普通", "plain"),
    "sensitive": Phrase("敏感", "sensitive"),
    "shareable": Phrase("可共享", "shareable"),
}
EXPIRED = Phrase("已过期", "expired")

# One item
ITEM = Phrase("记忆 {id}", "Memory {id}")
WRITTEN = Phrase("{author}写于 {when}", "by the {author}, {when}")
CONCERNS, UNTIL = Phrase("涉及 {people}", "concerns {people}"), Phrase("{when} 过期", "until {when}")
WHO_SEES = Phrase("哪些会话看得到", "Who sees it")
SOURCES, VERSIONS = Phrase("来源消息", "Source messages"), Phrase("以前的版本", "Earlier versions")
SOURCE_GONE = Phrase("消息 {message_id} 已不再保留", "message {message_id} is no longer kept")
WHILE_SPEAKING = Phrase("（{user} 发言时）", " (while {user} speaks)")
SUPPOSE, ASK = Phrase("某个会话看得到吗？", "Would a chat see it?"), Phrase("查看", "Ask")
CHAT, SPEAKING = Phrase("会话", "chat"), Phrase("发言者", "speaking")
CHAT_HINT = Phrase("如 group:20001", "such as group:20001")
USER_HINT = Phrase("QQ 号，可不填", "a QQ number, or nothing")

# Filter, correct, delete, export and forget
FILTER = Phrase("筛选", "Filter")
KIND, PERSON, VISIBLE_IN = (
    Phrase("类别", "kind"),
    Phrase("涉及的人", "person"),
    Phrase("可见于", "visible in"),
)
ANY = Phrase("不限", "any")
CORRECT = Phrase("更正记忆 {id}", "Correct memory {id}")
TEXT, TAGS = Phrase("内容", "text"), Phrase("标签", "tags")
EXPIRES, MARK = Phrase("过期", "expires"), Phrase("标记", "mark")
TAGS_HINT = Phrase("用逗号隔开", "separated by commas")
EXPIRES_HINT = Phrase("永不；或填 12h、30d、2026-01-31", "never; or 12h, 30d, 2026-01-31")
CORRECT_ABOUT = Phrase(
    "原文会留作旧版本。敏感的不离开本会话；可共享的别的群也可能看到。",
    "The old wording stays as a version. Sensitive never leaves its chat; shareable may reach other groups.",
)
STILL_SENSITIVE = Phrase(
    "它含有敏感词或号码，所以仍然算敏感", "It holds a listed word or a number, so it stays sensitive"
)
DELETE_QUESTION = Phrase(
    "删除记忆 {id} 和它的所有版本？“{text}”", "Delete memory {id} with all its versions? “{text}”"
)
FILE = Phrase("文件", "file")
EXPORT_ABOUT = Phrase(
    "把符合条件的记忆连同版本和来源存为 JSONL。敏感的也在内。",
    "All that matches, with versions and sources, as JSONL. Sensitive items too.",
)
FORGET, NEXT = Phrase("遗忘", "Forget"), Phrase("继续", "Go on")
FORGET_TITLE, NUMBER = Phrase("遗忘一个人", "Forget a person"), Phrase("QQ 号", "QQ number")
FORGET_ABOUT = Phrase(
    "把此人从记忆、对话记录、任务、索引和全部历史中删去，涉及所有账号。",
    "Removes them from memory, transcripts, tasks, the index and all history, in every account.",
)
NO_NUMBER = Phrase("请填一个 QQ 号，只含数字", "Give a QQ number, in digits only")
FORGET_QUESTION = Phrase(
    "遗忘 {who}？将删去 {records:,} 条记录、{notes} 条记忆、{tasks} 个任务和 {runs} 次运行。此操作无法撤销。",
    "Forget {who}? This removes {records:,} records, {notes} notes, {tasks} tasks and {runs} runs, "
    "and cannot be undone.",
)
NEVER_SPOKE = Phrase("历史里没有此人的消息", "no message of theirs is kept")
FORGETTING = Phrase("正在遗忘 {user}…", "Forgetting {user}…")
FORGOTTEN = Phrase(
    "已遗忘 {user}：删去了 {records:,} 条记录", "{user} is forgotten: {records:,} records are removed"
)

REASONS = {
    "it belongs to another account": "它属于另一个账号",
    "it has expired": "它已过期",
    "it was learned in this chat": "它就是在这个会话里记下的",
    "a group's profile never leaves the group": "群档案永远不离开本群",
    "it is sensitive": "它是敏感内容",
    "who somebody is, and how they like to be answered, is known everywhere": "身份和回答偏好处处可见",
    "under strict, what a group learns stays there": "strict 级别下，群里记下的只留在本群",
    "under scoped, what a group learns stays there": "scoped 级别下，群里记下的只留在本群",
    "it concerns somebody who is not known in this chat": "它涉及这个会话不认识的人",
    "under open, groups share what they learn": "open 级别下，各群共享记下的事",
    "it is marked shareable": "它被标为可共享",
    "it is not marked shareable": "它没有被标为可共享",
    "it was learned in private": "它是在私聊里记下的",
    "under scoped, running topics stay in their chat": "scoped 级别下，进行中的话题只留在本会话",
    "it was learned in private, from somebody who is speaking here": "它来自私聊，而那个人正在这里发言",
    "it was learned in private, from somebody who is not speaking here": "它来自私聊，而那个人没在这里发言",
    "running topics are not shared on the official platform": "官方平台上不共享进行中的话题",
    "its group is not whitelisted": "它所在的群不在白名单里",
    "under open, whitelisted chats share running topics": "open 级别下，白名单会话共享进行中的话题",
    "the two chats have an active member in common": "两个会话有共同的活跃成员",
    "the two chats have no active member in common": "两个会话没有共同的活跃成员",
}
"""Why a chat does or does not see an item, as the hub says it."""


def reason(why: str) -> Phrase:
    return Phrase(REASONS.get(why, why), why)

"""What the settings view says."""

from onebot_hub.tui.language import Phrase

NO_FILE = Phrase("这个 hub 没有配置文件，不能保存", "no config file, so nothing can be saved")
READING = Phrase("正在读取配置…", "Reading the config…")
SAVED_STATE = Phrase("没有未保存的修改", "nothing unsaved")
UNSAVED = Phrase("{count} 处修改未保存，按 s 查看并保存", "unsaved changes: {count}. s shows and saves them")
ADD_ROW = Phrase("+ 添加", "+ add")
REMOVED, OFF = Phrase("将被删除", "to be removed"), Phrase("已停用", "off")
UNDO_FIRST = Phrase("这一项将被删除。按 u 撤销。", "It is to be removed. u undoes that.")
UNSET = Phrase("未设置", "unset")

DEFAULT = Phrase("默认：{value}", "default: {value}")
REQUIRED = Phrase("必填", "required")
FILE_ONLY = Phrase("只能在配置文件里修改", "can be changed only in the config file")
SECRET = Phrase("密钥，不会显示；可以写 ${变量名}", "a secret, never shown; may be ${VARIABLE}")
KEEPS_SECRET = Phrase("留空则保持不变", "leave empty to keep it")
KINDS = {
    "text": Phrase("文本", "text"),
    "integer": Phrase("整数", "whole number"),
    "number": Phrase("数字", "number"),
    "list": Phrase("列表，用逗号分隔", "list, with commas"),
    "any": Phrase("TOML 或 JSON 值", "TOML or JSON value"),
}

ADD_TO = Phrase("添加到 {table}", "Add to {table}")
VALUE, _NAME = Phrase("值", "value"), Phrase("名称", "name")
_MODEL = (
    Phrase("模型", "model"),
    Phrase(
        "模型在服务商那里的名字，如 deepseek-flash。前面不加“服务商/”。",
        "The model's name as the provider knows it, such as deepseek-flash, with no “provider/” before it.",
    ),
)
ANY_NAMING = _NAME, Phrase("这一项在配置文件里的名字。", "What this entry is called in the config file.")
NAMINGS = {
    "prices": _MODEL,
    "model_extra_body": _MODEL,
    "providers": (
        _NAME,
        Phrase(
            "自己起的名字。它的模型写作“名称/模型”，如 agent.model 里那样。",
            "A name of your choice. Its models are then written “name/model”, as in agent.model.",
        ),
    ),
    "extra_body": (
        Phrase("字段", "field"),
        Phrase("请求里的字段名，照服务商的文档写。", "The request's field, as the service's API spells it."),
    ),
    "headers": (
        Phrase("请求头", "header"),
        Phrase("HTTP 请求头的名字，如 X-Title。", "The HTTP header's name, such as X-Title."),
    ),
    "permissions": (
        _NAME,
        Phrase("给这个预设起的名字，填在 permission 里。", "A name for the preset, to give as a permission."),
    ),
    "voices": (
        _NAME,
        Phrase(
            "给这个声音起的名字，填在 tts.voice 或人设的 voice 里。",
            "A name for the voice, to give as tts.voice or as a persona's voice.",
        ),
    ),
    "about": (Phrase("群号", "group"), Phrase("这个群的群号。", "The group's number.")),
    "spaces": (
        Phrase("空间", "space"),
        Phrase(
            "知识库空间的名字，和添加文档时用的一样。",
            "The space's name, as given when documents were added.",
        ),
    ),
    "pins": (
        Phrase("标识", "openid"),
        Phrase(
            "官方平台给这个用户或群的 openid。",
            "The openid that the official platform gives the user or group.",
        ),
    ),
}
"""The label and the meaning of an entry's name, by its table."""
NEEDS_NAME = Phrase("请填写名称。", "Give it a name.")
NAME_TAKEN = Phrase("已经有 {name} 了。", "There is a {name} already.")
FIND = Phrase("查找配置项", "Find a key")
NARROW = Phrase("输入文字来筛选", "type to narrow")

REVIEW, SAVE = Phrase("将要保存的修改", "Changes to save"), Phrase("保存并生效", "Save and apply")
SAVED = Phrase("已保存并生效。", "Saved and applied.")
NOTHING_STAGED = Phrase("没有要保存的修改。", "There is nothing to save.")
MEND_FIRST = Phrase("请先改正：{problem}", "Mend this first: {problem}")
TOP_LEVEL = Phrase("文件顶部", "top of the file")
DISCARD = Phrase("放弃", "Discard")
DISCARD_QUESTION = Phrase("放弃 {count} 处未保存的修改？", "Discard the unsaved changes ({count})?")
FILE_CHANGED = Phrase(
    "配置文件在此期间被改过，这一步没有执行。已重新读取，暂存的修改还在，请再核对一次。",
    "The file changed meanwhile, so this was not done. It was read again; check your changes once more.",
)
EDITS_DROPPED = Phrase(
    "配置文件在此期间被改过，已重新读取。有 {count} 处修改对不上了，已丢弃。",
    "The file changed meanwhile and was read again. Edits that no longer fit were dropped: {count}.",
)

WHITELIST = Phrase("智能体可以说话的会话", "Chats where the agent may speak")
WHITELIST_HINT = Phrase("空格：勾选   回车：暂存", "space: tick   enter: stage")
STAGE = Phrase("暂存", "Stage")
NO_CHATS = Phrase(
    "还没见过任何会话。可以在 agent.groups 里按号码添加。",
    "No chat has been seen yet. Add one by its number under agent.groups.",
)
EVERY = {"group": Phrase("其余所有群", "every other group"), "private": Phrase("其余所有人", "everyone else")}
OWN_KEYS = Phrase("有单独设置", "has its own keys")

TEST = Phrase("测试 {name}", "Test {name}")
TESTING = Phrase("正在测试…", "Testing…")
LISTING = Phrase("正在获取 {name} 的模型…", "Asking {name} for its models…")
MODELS = Phrase("{name} 的模型：选一个来测试", "Models of {name}: choose one to test")
NO_MODELS = Phrase("它没有列出任何模型。按 t 输入模型名。", "It lists no models. Press t to type a name.")
WHICH_MODEL = Phrase("测试 {name} 的哪个模型？会计费一次", "Which model of {name}? One call is billed")
ANSWERED = Phrase("已回答，用时 {took}，{tokens} token", "answered in {took}, with {tokens} tokens")
CALLS_TOOLS = Phrase("能调用工具", "it calls tools")
NO_TOOL_CALL = Phrase(
    "它没有按要求调用工具，而智能体只能通过工具说话",
    "it did not call the tool as asked, and the agent speaks only through one",
)
USE_MODEL = Phrase("用作 agent.model", "Use as agent.model")

TABLES = {
    "downstream": Phrase("到各个 bot 的连接。", "The links to your bots."),
    "upstream": Phrase(
        "登录 QQ 的一端，每个账号一项。", "The side that is logged in to QQ, one for each account."
    ),
    "providers": Phrase("模型服务商。", "The services that run models."),
    "agent": Phrase("智能体：在哪里说话，用哪个模型。", "The agent: where it speaks, and with which model."),
    "commands": Phrase("QQ 里的管理命令，如 /status。", "Commands in QQ, such as /status."),
    "limits": Phrase("转发的时限和队列。", "The relay's timeouts and queues."),
    "send_budget": Phrase("发消息的频率上限。", "How often the account may post."),
    "vision": Phrase("智能体看图。", "How the agent sees pictures."),
    "anime": Phrase("识别图中的动漫角色。", "Naming the characters in pictures."),
    "bundles": Phrase("展开合并转发。", "Opening forwarded bundles."),
    "hearing": Phrase("语音转文字。", "Voice messages as text."),
    "stickers": Phrase("表情包。", "Stickers."),
    "imagegen": Phrase("画图。", "Drawing."),
    "tts": Phrase("发语音。", "Speech."),
    "memory": Phrase("智能体的记忆。", "The agent's memory."),
    "cross": Phrase("会话之间传话。", "Messages between chats."),
    "recall": Phrase("搜索过去的消息。", "Searching past messages."),
    "knowledge": Phrase("知识库。", "The knowledge base."),
    "mcp": Phrase("智能体可以用的 MCP 服务。", "MCP servers for the agent."),
    "skills": Phrase("智能体的技能。", "The agent's skills."),
    "read_url": Phrase("智能体读网页。", "The agent's reading of web pages."),
    "shell": Phrase("智能体运行命令。", "The agent's running of commands."),
    "approval": Phrase("哪些调用需要批准。", "Which calls need approval."),
    "code": Phrase("各个 bot 的源码。", "The bots' source code."),
    "admin": Phrase("管理 API。", "The admin API."),
    "retention": Phrase("记录保留多久。", "How long records are kept."),
    "media": Phrase("下载收到的媒体。", "Downloading incoming media."),
    "probe": Phrase("探测。", "Probes."),
}
"""For the file's main tables, which have no description of their own."""

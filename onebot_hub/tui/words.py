"""What the inspector says. The labels of keys are in `keys`, and column headings stand by their widths."""

from observe.turns.model import EVIDENCE_WORDS, SILENCE_WORDS, STATUS_WORDS
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.terms import TERMS

TITLE = "onebot-hub"
VIEWS = {
    "overview": Phrase("概览", "Overview"),
    "timeline": Phrase("时间线", "Timeline"),
    "turns": Phrase("回合", "Turns"),
    "raw": Phrase("原始", "Raw"),
    "probe": Phrase("探测", "Probe"),
    "capabilities": Phrase("能力", "Capabilities"),
    "agent": Phrase("智能体", "Agent"),
    "memory": Phrase("记忆", "Memory"),
    "manage": Phrase("管理", "Manage"),
    "settings": Phrase("设置", "Settings"),
}

# The connection
LINK_STATES = {
    "connecting": Phrase("连接中", "connecting"),
    "live": Phrase("在线", "live"),
    "stopped": Phrase("已停止", "stopped"),
    "lost": Phrase("连不上", "no hub"),
}
STOPPED = Phrase(
    "hub 已停止，只能看历史。它启动后会自动接上",
    "hub stopped, history only. It is picked up again when it starts",
)
RETRYING = Phrase("{problem}。正在重试", "{problem}. Trying again")
NEEDS_HUB = Phrase("这里需要 hub 正在运行。", "This needs a running hub.")

# Lists
LOADING = Phrase("正在读取历史…", "Reading history…")
NOTHING_YET = Phrase("还没有任何记录。", "Nothing has happened yet.")
NO_MATCH = Phrase("没有符合条件的记录。", "Nothing matches.")
FOLLOWING = Phrase("跟随最新", "following")
PAUSED = Phrase("已暂停，按 G 回到最新", "paused, G for the newest")
HISTORY = Phrase("历史", "history")
CATCHING_UP = Phrase("索引正在追赶", "index catching up")
POSITION = Phrase("第 {at:,} 条，共 {rows:,}{more}", "{at:,} of {rows:,}{more}")
FILTER, SEARCH = Phrase("筛选", "filter"), Phrase("查找", "search")
FILTER_EXAMPLE = Phrase(
    '无；试试 group:20001 bot:nonebot -kind:meta "签到"',
    'none; try group:20001 bot:nonebot -kind:meta "签到"',
)
SEARCH_HINT = Phrase(
    "回车找到上方最近的一条；之后 n 找更早的，N 找更新的",
    "Enter finds the nearest older row; then n for older, N for newer",
)
NOT_FOUND = {
    -1: Phrase("更早的记录里没有“{text}”", "No older row has “{text}”"),
    1: Phrase("更新的记录里没有“{text}”", "No newer row has “{text}”"),
}
NOT_FOUND_YET = Phrase(
    "接下来的 {rows:,} 条里没有“{text}”。再按一次继续找，或按 f 筛选",
    "No “{text}” in the next {rows:,} rows. Press again to go on, or filter with f",
)
ALL_CHATS = Phrase("全部会话", "All chats")
GAP = Phrase("有 {count} 条记录没能写入：{reason}", "{count} records could not be written: {reason}")
PROBE_MARK, ECHO_MARK = Phrase("探测", "probe"), Phrase("回显", "echo")
UNPROMPTED = Phrase("（主动发出）", "(unprompted)")
SILENT, NO_BOTS = Phrase("无回应", "silent"), Phrase("当时没有 bot", "no bot was there")
SAY_HINT = Phrase("按 i 发言；↑ ↓ 换发言人", "i to chat; ↑ ↓ change who speaks")
SAY_IN = Phrase("在", "in")
QUERY_HINT = Phrase("按 / 输入词语或问题；z 清除", "/ for words or a question; z clears")
WAIT = Phrase("请稍候…", "One moment…")

# Changing things
EDIT, DELETE, SAVE = Phrase("编辑", "Edit"), Phrase("删除", "Delete"), Phrase("保存", "Save")
DISCARD = Phrase("放弃", "Discard")
DISCARD_QUESTION = Phrase("放弃还没保存的内容？", "Discard what is not saved?")
ENTER_GOES_ON, ENTER_DOES = Phrase("回车：下一项", "enter: next"), Phrase("回车：{verb}", "enter: {verb}")
ENTER_CHOOSES, TAB_GOES_ON = Phrase("回车：选定", "enter: choose"), Phrase("tab：下一项", "tab: next")
OPENS_LIST = Phrase("空格：打开列表", "space: open the list")

# Detail
TURN, FRAMES = Phrase("回合", "Turn"), Phrase("帧", "Frames")
NO_TURN = Phrase("它不属于任何回合。", "It is part of no turn.")
NO_FRAMES = Phrase("它的帧已不再保留。", "Its frames are no longer kept.")
PAIRED_BY = Phrase("配对依据：{evidence}", "paired by {evidence}")
PAIRED_BY_RUN = Phrase("由它唤醒的那次运行发出", "sent by the run that it woke")
UPSTREAM_TOOK = Phrase("上游用时 {took}", "upstream took {took}")
SENT_TO = Phrase("发往 {chat}", "sent to {chat}")
FRAME_COUNT = Phrase("共 {count:,} 帧", "{count:,} in all")
MORE = Phrase("… 还有 {count:,} 项", "… {count:,} more")
WITHHELD = Phrase("凭据已隐去", "credentials withheld")
DIRECTIONS = {"in": Phrase("来自", "from"), "out": Phrase("发往", "to")}

# Copy, export and quit
COPIED = Phrase("已复制 {count:,} 个字符", "Copied {count:,} characters")
EXPORT = Phrase("导出", "Export")
EXPORT_VIEW = Phrase("把{view}视图中符合条件的记录存为 JSONL。", "What the {view} view matches, as JSONL.")
EXPORT_TURN = Phrase("把这些记录存为 JSONL。", "These records, as JSONL.")
MASK = Phrase("遮去号码和名字（消息内容保留）", "Mask ids and names (what people wrote stays)")
ALL_LEDGERS = Phrase("包含全部三种记录", "From all three ledgers")
EXPORTING = Phrase("正在导出…", "Exporting…")
EXPORTED = Phrase("已把 {count:,} 条记录写入 {path}", "Wrote {count:,} records to {path}")
EXPORTED_NEWEST = Phrase(
    "已把最新的 {count:,} 条记录写入 {path}。更早的请先筛选",
    "Wrote the newest {count:,} records to {path}. Filter to reach older ones",
)
EXISTS = Phrase("这个文件已存在，请换个名字", "That file exists. Choose another name")
CANNOT_WRITE = Phrase("无法写入：{reason}", "Cannot write it: {reason}")
CLOSE_HINT = Phrase("esc 关闭", "esc closes")
QUIT, QUIT_QUESTION = Phrase("退出", "Quit"), Phrase("关闭监视器？", "Close the inspector?")
PALETTE_HINT = Phrase("搜索命令…", "Search for commands…")

# Overview
UPSTREAM, HUB = Phrase("上游", "Upstream"), Phrase("hub", "Hub")
BOTS, FINDINGS = Phrase("机器人", "Bots"), Phrase("诊断", "Findings")
HUB_FACTS = (
    Phrase("版本 {version}", "version {version}"),
    Phrase("预设 {preset}", "preset {preset}"),
    Phrase("已运行 {up}", "up {up}"),
    Phrase("{records} 条记录", "{records} records"),
)
LOST = Phrase("丢失 {count} 条", "{count} lost")
INDEX_BEHIND = Phrase("索引落后记录 {mib:.0f} MiB", "the index is {mib:.0f} MiB behind the ledgers")
EVENTS, ACTIONS = Phrase("事件", "events"), Phrase("动作", "actions")
PEAK = Phrase("峰值 {rate}/s", "peak {rate}/s")
NO_LINKS = Phrase("还没有配置 bot。", "No bot is configured.")
DROPPED = Phrase("已丢弃：{reasons}", "dropped: {reasons}")
ALL_WELL = Phrase("诊断没有发现问题。", "The doctor finds nothing wrong.")

# Probes
PROBE_TEXT = Phrase("例如 /roll 2d6", "such as /roll 2d6")
PROBE_FIELDS = {
    "text": Phrase("消息", "say"),
    "bot": Phrase("发给", "bot"),
    "isolation": Phrase("隔离", "isolation"),
    "role": Phrase("身份", "role"),
    "chat": Phrase("会话", "chat"),
    "user": Phrase("用户", "user"),
}
PROBE_BLANKS = {
    "chat": Phrase("虚构；或填 group:20001", "made up; or group:20001"),
    "user": Phrase("虚构；或填 30001", "made up; or 30001"),
}
EVERY_BOT, SEND, PREDICT = Phrase("全部", "all"), Phrase("发送", "Send"), Phrase("预测", "Predict")
AS_CONFIGURED = Phrase("按配置", "as configured")
PROBE_INTRO = Phrase(
    "回车把消息交给各个 bot，并截下它们要发的内容。\nCtrl+Y 只预测谁会回答，不投递任何消息。",
    "Enter gives the message to the bots and captures what they would send.\n"
    "Ctrl+Y only predicts who would answer, and delivers nothing.",
)
PROBING = Phrase("正在等各个 bot 说完…", "Waiting for the bots to go quiet…")
ISOLATION = Phrase("隔离方式：{isolation}", "isolation {isolation}")
AS_USER = Phrase("以 {user} 的身份，在 {chat}", "as {user} in {chat}")
NOTHING_POSTED = Phrase("没有内容发到 QQ。", "Nothing was posted.")
SOMETHING_POSTED = Phrase("有内容发到了 QQ", "something was posted")
POSTED = Phrase("已发往 {chat}：{status}", "posted to {chat}: {status}")
HELD_FOR = Phrase("已截下，本要发往 {chat}", "held on its way to {chat}")
NO_ANSWER = Phrase("没有回答。", "No answer.")
SKIPPED = Phrase("已跳过：{reason}", "skipped: {reason}")
ANSWERS, CAVEATS = Phrase("回答", "Answers"), Phrase("不能保证的事", "What this cannot promise")
REACH, LIKELY = Phrase("连接", "Links"), Phrase("可能的回答", "Likely answers")
REACHES, MISSES = Phrase("会收到", "would get it"), Phrase("不会收到", "would not get it")
NONE_LIKELY = Phrase("没有对得上的已知命令。", "No known command fits.")
AGAIN = Phrase("作为探测再发一次", "Again, as a probe")
THEN, NOW = Phrase("当时", "Then"), Phrase("现在", "Now")
SAME, DIFFERENT = Phrase("回答相同", "same answer"), Phrase("回答不同", "different answer")
NO_CAPABILITIES = Phrase(
    "还没有已知的命令。它们是从真实的回合和探测中学到的。",
    "No commands are known yet. They are learned from real turns and from probes.",
)
COLLISION = Phrase("{command} 有多个 bot 回答：{bots}", "{command} is answered by {bots}")
EXAMPLES = Phrase("示例", "Examples")
LAST_HIT = Phrase("上次回答于 {when}", "last answered {when}")
DESCRIBE = Phrase("描述 {command}", "Describe {command}")

# The agent
AGENT_OFF = Phrase(
    "智能体未开启：agent.groups 和 agent.privates 里没有任何会话。",
    "The agent is off: no chat is listed in agent.groups or agent.privates.",
)
RUNS, DECISIONS = Phrase("运行", "Runs"), Phrase("决定", "Decisions")
NO_RUNS = Phrase("智能体还没有醒来过。", "The agent has not woken yet.")
SPENT = Phrase("费用 {cost:.2f}/{limit:g}", "cost {cost:.2f}/{limit:g}")
RUN = Phrase("运行 {id}", "run {id}")
READ_BY_RUN = Phrase("智能体的运行 {id} 读过它；按 a 打开", "read by run {id} of the agent; a opens it")
CAUSE = Phrase("唤醒原因：{cause}", "woken by {cause}")
USAGE = Phrase(
    "输入 {input:,} token，其中 {cached:,} 命中缓存；输出 {output:,}；费用 {cost:.4f}",
    "{input:,} tokens in, {cached:,} of them cached; {output:,} out; cost {cost:.4f}",
)
MODEL_CALLS, TOOL_CALLS = Phrase("模型调用", "Model calls"), Phrase("工具调用", "Tool calls")
MESSAGES, SYSTEM = Phrase("消息", "Messages"), Phrase("系统提示词", "System prompt")
EARLIER = Phrase("之前的运行还有 {count:,} 条消息", "after {count:,} messages of earlier runs")
CLIPPED = Phrase(
    "… 还有 {count:,} 个字符；按 y 复制整次运行", "… {count:,} more characters; y copies the whole run"
)
CANCEL = Phrase("停止", "Stop it")
CANCEL_QUESTION = Phrase("取消 {chat} 的运行 {id}？", "Cancel run {id} in {chat}?")
HAS_ENDED = Phrase("运行 {id} 已经结束", "Run {id} has ended")

# Help
HELP, HELP_FILTERS = Phrase("帮助", "Help"), Phrase("筛选", "Filters")
FILTER_RULES = Phrase(
    "并列的条件须同时成立。可用 or、not（或 -）和括号；逗号隔开多个值。",
    "Terms side by side must all hold. Use or, not (or -) and brackets; a comma gives several values.",
)


def term(word: str) -> str:
    """One of the hub's own short words, such as a state. One that is not known stays as it is."""
    return str(Phrase(TERMS.get(word, word), word))


def silence(why: str) -> str:
    return str(Phrase(*SILENCE_WORDS.get(why, (why, why))))


def pairing(evidence: str) -> str:
    told = PAIRED_BY.format(evidence=Phrase(*EVIDENCE_WORDS.get(evidence, (evidence, evidence))))
    return {"unprompted": "", "run": str(PAIRED_BY_RUN)}.get(evidence, told)


def status(ending: str) -> str:
    return str(Phrase(*STATUS_WORDS.get(ending, (ending, ending))))

"""Every key. The footer, the help page and the command palette are all made from these lists."""

from dataclasses import replace
from typing import cast

from textual.binding import Binding, BindingType

from onebot_hub.tui import words
from onebot_hub.tui.language import Phrase


def key(
    keys: str, action: str, label: Phrase, explanation: Phrase | None = None, show: bool = False
) -> Binding:
    """Textual only carries the phrases. The footer, the help and the palette turn them into text."""
    return Binding(keys, action, cast(str, label), show=show, tooltip=cast(str, explanation or ""))


def _joined(titles: list[Phrase]) -> Phrase:
    return Phrase("、".join(title.zh for title in titles), ", ".join(title.en for title in titles))


DIGITS = dict(zip(words.VIEWS, "1234567890", strict=False))
APP: list[BindingType] = [
    key(
        "question_mark,f1",
        "app.help",
        Phrase("帮助", "Help"),
        Phrase("按键和筛选语法", "Keys and filters"),
        show=True,
    ),
    key(
        "colon",
        "app.command_palette",
        Phrase("命令", "Commands"),
        Phrase("命令面板；也可按 ctrl+p", "The command palette; also ctrl+p"),
    ),
    key(
        "Q,ctrl+c",
        "app.quit",
        Phrase("立即退出", "Quit now"),
        Phrase("不经询问，关闭监视器", "Close the inspector without a question"),
    ),
]
MAIN: list[BindingType] = [
    *(
        key(
            DIGITS[view],
            f"view('{view}')",
            title,
            Phrase(f"转到{title.zh}视图", f"Go to the {title.en.lower()} view"),
        )
        for view, title in words.VIEWS.items()
    ),
    key(
        "c",
        "chats",
        Phrase("会话", "Chats"),
        Phrase("选择会话，或收起列表", "Choose a chat, or put the list away"),
        show=True,
    ),
    key(
        "i",
        "say",
        Phrase("发言", "Say"),
        Phrase("以沙盒成员的身份聊天", "Chat as a member of the sandbox"),
        show=True,
    ),
    key("q", "leave", Phrase("退出", "Quit"), Phrase("关闭监视器", "Close the inspector"), show=True),
    key("escape", "rest", Phrase("离开", "Leave"), show=True),
]
BACK: list[BindingType] = [
    replace(key("escape,q", "dismiss", Phrase("返回", "Back"), show=True), key_display="q")
]
ROWS: list[BindingType] = [
    key(
        "enter",
        "open",
        Phrase("打开", "Open"),
        Phrase("打开这一行，看它的回合和帧", "Open the row: its turn and its frames"),
        show=True,
    ),
    key("j,down", "move(1)", Phrase("向下", "Down"), Phrase("下一行", "The next row")),
    key(
        "k,up",
        "move(-1)",
        Phrase("向上", "Up"),
        Phrase("上一行；更早的历史会随之载入", "The row before; older history loads as you go"),
    ),
    key("space,pagedown,ctrl+f", "page(1)", Phrase("下一页", "Page down"), Phrase("向后翻一页", "A page on")),
    key("pageup,ctrl+b", "page(-1)", Phrase("上一页", "Page up"), Phrase("向前翻一页", "A page back")),
    key(
        "g,home",
        "oldest",
        Phrase("顶部", "Top"),
        Phrase("已载入的最早一行；再按载入更早的", "The oldest row loaded; again for older ones"),
    ),
    key(
        "G,end",
        "newest",
        Phrase("最新", "Newest"),
        Phrase("最新的一行，并继续跟随", "The newest row, and follow"),
    ),
    key("F", "follow", Phrase("跟随", "Follow"), Phrase("暂停，或继续跟随", "Pause, or follow again")),
]
SEARCH: list[BindingType] = [
    key(
        "slash",
        "search",
        Phrase("查找", "Search"),
        Phrase("在各行中查找文字", "Find text among the rows"),
        show=True,
    ),
    key(
        "n",
        "find(-1)",
        Phrase("更早的匹配", "Older match"),
        Phrase("往前找下一处", "The next match further back"),
    ),
    key(
        "N",
        "find(1)",
        Phrase("更新的匹配", "Newer match"),
        Phrase("往后找下一处", "The next match further on"),
    ),
    key("z", "clear", Phrase("清除", "Clear"), Phrase("清除筛选和查找", "Drop the filter and the search")),
]
HISTORY: list[BindingType] = [
    key(
        "f",
        "filter",
        Phrase("筛选", "Filter"),
        Phrase("只显示符合条件的；tab 补全", "Show only what matches; tab completes"),
        show=True,
    ),
    key(
        "r",
        "again",
        Phrase("探测", "Probe"),
        Phrase("把这条消息作为探测再发一次", "Send this message again as a probe"),
        show=True,
    ),
    key("y", "copy(False)", Phrase("复制", "Copy"), Phrase("复制文字或帧", "Copy the text, or the frame")),
    key(
        "Y",
        "copy(True)",
        Phrase("复制记录", "Copy record"),
        Phrase("把整条记录复制为 JSON", "Copy the whole record as JSON"),
    ),
    key(
        "x",
        "export",
        Phrase("导出", "Export"),
        Phrase("把符合条件的记录写入 JSONL 文件", "Write what matches to a JSONL file"),
        show=True,
    ),
]
TREE: list[BindingType] = [
    Binding("j", "cursor_down", show=False),
    Binding("k", "cursor_up", show=False),
    Binding("g", "scroll_home", show=False),
    Binding("G", "scroll_end", show=False),
    key("space", "toggle_node", Phrase("折叠", "Fold"), Phrase("折叠或展开", "Fold or unfold"), show=True),
    key("h,left", "fold", Phrase("收起", "Close"), Phrase("折叠，或回到上一级", "Fold, or go to the parent")),
    key("l,right", "unfold", Phrase("展开", "Unfold"), Phrase("展开", "Unfold")),
]
FRAMES: list[BindingType] = [
    key(
        "e",
        "unfold_all",
        Phrase("全部展开", "Unfold all"),
        Phrase("展开光标下的全部内容", "Unfold all below the cursor"),
    )
]
DETAIL: list[BindingType] = [
    key(
        "tab",
        "app.focus_next",
        Phrase("窗格", "Pane"),
        Phrase("在回合和帧之间切换", "Between the turn and its frames"),
        show=True,
    ),
    key("J", "neighbour(1)", Phrase("下一条", "Next"), Phrase("打开下一行", "Open the next row"), show=True),
    key("K", "neighbour(-1)", Phrase("上一条", "Previous"), Phrase("打开上一行", "Open the row before")),
    key(
        "a",
        "run",
        Phrase("运行", "Run"),
        Phrase("打开读过这条消息的那次运行", "Open the agent's run that read this message"),
    ),
    key(
        "y",
        "copy",
        Phrase("复制", "Copy"),
        Phrase("复制光标处的文字、帧或值", "Copy the text, frame or value under the cursor"),
        show=True,
    ),
    key(
        "x",
        "export",
        Phrase("导出", "Export"),
        Phrase("把这个回合和它的帧写入 JSONL 文件", "Write this turn and its frames to a JSONL file"),
        show=True,
    ),
    key(
        "r",
        "again",
        Phrase("探测", "Probe"),
        Phrase("把这条消息作为探测再发一次", "Send this message again as a probe"),
        show=True,
    ),
]
PROBE: list[BindingType] = [
    key(
        "ctrl+r",
        "send(False)",
        Phrase("发送探测", "Send probe"),
        Phrase("发送探测；也可按回车", "Send the probe; also enter"),
        show=True,
    ),
    key(
        "ctrl+y",
        "send(True)",
        Phrase("预测", "Predict"),
        Phrase("预测谁会回答，不投递消息", "Say who would answer, delivering nothing"),
        show=True,
    ),
]
AGAIN: list[BindingType] = [
    key(
        "r",
        "send",
        Phrase("再来一次", "Once more"),
        Phrase("再发一次探测", "Send the probe once more"),
        show=True,
    )
]
CAPABILITIES: list[BindingType] = [
    key(
        "r",
        "try",
        Phrase("探测", "Probe"),
        Phrase("把它的示例填入探测面板", "Put its example in the probe panel"),
        show=True,
    ),
    key(
        "a",
        "set('confirm')",
        Phrase("确认", "Confirm"),
        Phrase("确认这个 bot 有这条命令", "Confirm that the bot has this command"),
        show=True,
    ),
    key(
        "d",
        "set('remove')",
        Phrase("移除", "Remove"),
        Phrase("从这个 bot 的命令中去掉它", "Strike it from what the bot answers"),
        show=True,
    ),
    key(
        "u",
        "set('reset')",
        Phrase("重置", "Reset"),
        Phrase("重新按证据判断", "Let the evidence decide again"),
        show=True,
    ),
    key("e", "describe", Phrase("描述", "Describe"), Phrase("写下它的用途", "Write what it does"), show=True),
]
AGENT: list[BindingType] = [
    key(
        "w",
        "swap",
        Phrase("运行/决定", "Runs/decisions"),
        Phrase(
            "在各次运行和对每条消息的决定之间切换", "Between the runs, and what it decided on each message"
        ),
        show=True,
    ),
    key(
        "A",
        "answer",
        Phrase("批准", "Approval"),
        Phrase("查看等待批准的调用，批准或拒绝", "Read a waiting call, and approve or deny it"),
    ),
]
DECISIONS: list[BindingType] = [  # the footer has no room for these two
    Binding("r", "again", show=False),
    Binding("x", "export", show=False),
]
CANCEL: list[BindingType] = [
    key(
        "X",
        "cancel",
        Phrase("取消", "Cancel"),
        Phrase("停止排队中或进行中的运行", "Stop a queued or running run"),
        show=True,
    )
]
RUN: list[BindingType] = [
    key(
        "y",
        "copy",
        Phrase("复制", "Copy"),
        Phrase("把打开的运行复制为 JSON", "Copy the opened run as JSON"),
        show=True,
    )
]
UP_DOWN: list[BindingType] = [Binding("j", "cursor_down", show=False), Binding("k", "cursor_up", show=False)]
CHOICES: list[BindingType] = [
    *UP_DOWN,
    Binding("space", "page_down", show=False),
    Binding("g", "first", show=False),
    Binding("G", "last", show=False),
]
QUERY: list[BindingType] = [
    key(
        "slash",
        "search",
        Phrase("查找", "Search"),
        Phrase("按词语或问题查找", "By words, or by a question"),
        show=True,
    ),
    key("z", "clear", Phrase("清除", "Clear"), Phrase("清除筛选和查找", "Drop the filter and the search")),
]
FORM: list[BindingType] = [
    Binding("escape", "close"),
    Binding("ctrl+s", "submit"),
    Binding("tab,down", "app.focus_next"),
    Binding("shift+tab,up", "app.focus_previous"),
]
SCROLL: list[BindingType] = [
    Binding("j", "scroll_down", show=False),
    Binding("k", "scroll_up", show=False),
    Binding("space", "page_down", show=False),
    Binding("g", "scroll_home", show=False),
    Binding("G", "scroll_end", show=False),
]

SECTIONS = {
    Phrase("任何地方", "Anywhere"): [
        key(f"1…{[*DIGITS.values()][-1]}", "", Phrase("视图", "Views"), _joined([*words.VIEWS.values()])),
        *MAIN[len(words.VIEWS) :],
        *APP,
    ],
    Phrase("时间线、回合和原始", "Timeline, turns and raw"): [*ROWS, *HISTORY, *SEARCH],
    Phrase("打开的一行（q 返回）", "An opened row (q goes back)"): [*DETAIL, *TREE, *FRAMES],
    Phrase("探测（esc 离开表单）", "Probe (esc leaves the form)"): PROBE,
    Phrase("能力", "Capabilities"): CAPABILITIES,
    Phrase("智能体", "Agent"): [*AGENT, *CANCEL, *RUN],
}


def explained(bindings: list[BindingType]) -> list[Binding]:
    """Those made by `key`, and not Textual's own, which speak only English."""
    return [
        one for one in bindings if isinstance(one, Binding) and isinstance(cast(object, one.tooltip), Phrase)
    ]

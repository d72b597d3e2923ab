"""The manage view's keys."""

from textual.binding import BindingType

from onebot_hub.tui import keys
from onebot_hub.tui import words as common
from onebot_hub.tui.keys import key
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.managing import words

PARTS: list[BindingType] = [
    key(
        "w,right",
        "step(1)",
        Phrase("下一部分", "Next part"),
        Phrase("人设、任务、额度、表情包、用量", "Personas, tasks, quotas, stickers, usage"),
    ),
    key("W,left", "step(-1)", Phrase("上一部分", "Previous part"), Phrase("上一部分", "The part before")),
]
PERSONAS: list[BindingType] = [
    key("a", "add", words.ADD, Phrase("新建人设", "Add a persona"), show=True),
    key(
        "e",
        "edit",
        common.EDIT,
        Phrase("编辑人设；文件里的注释会保留", "Edit it; the file keeps its comments"),
        show=True,
    ),
    key("d", "delete", common.DELETE, Phrase("删除人设", "Delete the persona"), show=True),
]
TASKS: list[BindingType] = [
    key("a", "add", words.ADD, Phrase("新建任务", "Schedule a task"), show=True),
    key(
        "e", "edit", common.EDIT, Phrase("修改它的时间或内容", "Change its schedule or its words"), show=True
    ),
    key(
        "r",
        "fire",
        words.FIRE,
        Phrase("现在运行一次，不影响原定时间", "Run it now, and leave its schedule"),
        show=True,
    ),
    key("d", "delete", common.DELETE, Phrase("删除任务", "Delete the task"), show=True),
]
QUOTAS: list[BindingType] = [
    key(
        "e",
        "limits",
        words.LIMITS,
        Phrase("修改配置文件里的上限", "Change its limits in the config file"),
        show=True,
    ),
    key("a", "grant", words.GRANT, Phrase("给这个会话追加额度", "Allow this chat more"), show=True),
    key("u", "reset", words.RESET, Phrase("把今天的用量清零", "Take today's use off its quota"), show=True),
]
STICKERS: list[BindingType] = [
    *keys.QUERY,
    key("a", "import", words.IMPORT, Phrase("导入一个文件夹里的图片", "Add a folder's pictures"), show=True),
    key(
        "s",
        "share",
        words.SHARE,
        Phrase("让所有会话都能发，或收回", "Let every chat send it, or take that back"),
        show=True,
    ),
    key("d", "delete", common.DELETE, Phrase("删除表情包", "Delete the sticker"), show=True),
]
USAGE: list[BindingType] = [
    key(
        "t",
        "measure",
        Phrase("token/费用", "Tokens/cost"),
        Phrase("在 token 和费用之间切换", "Between tokens and cost"),
        show=True,
    ),
    key(
        "p",
        "period",
        Phrase("天数", "Period"),
        Phrase("最近 7、30 或 60 天", "The last 7, 30 or 60 days"),
        show=True,
    ),
]
_TITLE = common.VIEWS["manage"]
SECTIONS = {_TITLE: PARTS} | {
    Phrase(f"{_TITLE.zh}：{title.zh}", f"{_TITLE.en}: {title.en.lower()}"): bindings
    for title, bindings in zip(words.PARTS.values(), (PERSONAS, TASKS, QUOTAS, STICKERS, USAGE), strict=True)
}

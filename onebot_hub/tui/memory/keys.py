"""The memory view's keys."""

from textual.binding import BindingType

from onebot_hub.tui import keys, words
from onebot_hub.tui.keys import key
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.memory.words import FILTER, FORGET

_CHANGE: list[BindingType] = [
    key(
        "e",
        "edit",
        words.EDIT,
        Phrase("更正内容、标签、期限或标记", "Correct its text, tags, expiry or mark"),
        show=True,
    ),
    key(
        "d",
        "delete",
        words.DELETE,
        Phrase("删除它和它的所有版本", "Delete it with all its versions"),
        show=True,
    ),
]
_OWN: list[BindingType] = [
    key(
        "f",
        "filter",
        FILTER,
        Phrase("按类别、人或可见的会话筛选", "By kind, by person, or by the chat that may see it"),
        show=True,
    ),
    key(
        "enter",
        "open",
        Phrase("打开", "Open"),
        Phrase("它的版本和来源，以及谁看得到", "Its versions and sources, and who sees it"),
    ),
    *_CHANGE,
    key(
        "x",
        "export",
        words.EXPORT,
        Phrase("把符合条件的记忆写入 JSONL 文件", "Write what matches to a JSONL file"),
    ),
    key(
        "X",
        "forget",
        FORGET,
        Phrase("把一个人从记忆和历史中删去", "Remove a person from memory and history"),
        show=True,
    ),
]
LIST: list[BindingType] = [*keys.QUERY, *_OWN]
_SUPPOSE = key(
    "v",
    "suppose",
    Phrase("可见性", "Visible in"),
    Phrase("在打开的记忆里：问任意会话是否看得到", "In an opened item: ask whether any chat would see it"),
    show=True,
)
ITEM: list[BindingType] = [*keys.BACK, *_CHANGE, _SUPPOSE]
SECTIONS = {words.VIEWS["memory"]: [*LIST, _SUPPOSE]}

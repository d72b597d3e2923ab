"""The keys of the settings view."""

from textual.binding import Binding, BindingType

from onebot_hub.tui.keys import key
from onebot_hub.tui.language import Phrase

_WHITELIST = Phrase("白名单", "Whitelist")
VIEW: list[BindingType] = [
    key(
        "l,right",
        "open",
        Phrase("打开", "Open"),
        Phrase("打开这张表，或修改这一项；也可按回车", "Open the table, or edit the key; also enter"),
    ),
    key(
        "h,left,escape,backspace", "up", Phrase("返回", "Back"), Phrase("回到上一层", "The table above"), True
    ),
    Binding("q", "back", show=False),
    key("a", "add", Phrase("添加", "Add"), Phrase("向这个列表添加一项", "Add an entry to this list"), True),
    key(
        "space",
        "switch",
        Phrase("开关", "On/off"),
        Phrase("切换开关，或启用、停用这条连接", "Flip the switch, or switch the link on or off"),
        True,
    ),
    key(
        "d",
        "remove",
        Phrase("删除", "Remove"),
        Phrase("删除这一项，或让它恢复默认值", "Remove the entry, or give the key its default"),
        True,
    ),
    key("u", "undo", Phrase("撤销", "Undo"), Phrase("撤销这一行的修改", "Undo this row's changes"), True),
    key("U", "discard", Phrase("全部放弃", "Discard"), Phrase("放弃所有未保存的修改", "Undo all changes")),
    key(
        "t",
        "test",
        Phrase("测试", "Test"),
        Phrase("测试这条连接或这个服务商，不必先保存", "Test the link or the provider, saved or not"),
        True,
    ),
    key(
        "m",
        "models",
        Phrase("模型", "Models"),
        Phrase("列出服务商的模型", "List the provider's models"),
        True,
    ),
    key("w", "offered_whitelist", _WHITELIST, show=True),  # the footer lists it only where it has room
    key(
        "w",
        "whitelist",
        _WHITELIST,
        Phrase("从见过的会话里，选出智能体可以说话的", "Choose the agent's chats from those seen"),
    ),
    key(
        "slash",
        "find",
        Phrase("查找", "Find"),
        Phrase("按名称或说明找配置项", "Find a key by its words"),
        True,
    ),
    key("s", "save", Phrase("保存", "Save"), Phrase("查看差异，然后保存", "See the diff, then save"), True),
]
SECTIONS = {Phrase("设置", "Settings"): VIEW}

"""Finds text that is left in one language: in the source, among the hub's words, and on the screen."""

import ast
import functools
import itertools
import re
from pathlib import Path
from typing import get_args

from babel.messages.pofile import read_po

from agent.abilities.memory.items import Item, Kind
from agent.abilities.memory.spec import MemoryConfig
from agent.abilities.memory.visibility import Viewer, judge
from agent.abilities.reminders.spec import TaskState
from agent.core import run_record
from agent.core.config import Mode
from hub import records
from hub.filters.language import KEYS
from hub.i18n import DOMAIN, LOCALES, lookup, translate
from observe.turns import triggers
from onebot_hub import terms, tui
from onebot_hub.config import Config
from onebot_hub.tui.keys import DIGITS, VIEWS
from onebot_hub.tui.memory import lines
from probes.catalog import Role
from probes.config import Isolation
from tests.onebot_hub.settings import editing
from tests.onebot_hub.tui import frozen
from tests.onebot_hub.tui.driving import driving, inspecting
from tests.rig import free_port
from tests.rig.agent import QUICK, Scene
from tests.rig.model import calls

CHINESE, WORD = re.compile("[\u4e00-\u9fff]"), re.compile("[A-Za-z]{2,}")
SOURCES = {
    path: ast.parse(path.read_text(encoding="utf-8")) for path in Path(tui.__file__).parent.rglob("*.py")
}
SHOW_THEIR_FIRST = {
    "plain",
    "paragraph",
    "heading",
    "Text",
    "Static",
    "Button",
    "Checkbox",
    "Column",
    "notify",
}
SHOW_THEIR_FIRST |= {
    "Label",
    "Option",
    "Confirm",
    "Prompt",
    "FormDialog",
    "Field",
    "ReportDialog",
    "Picker",
    "OperationError",
}
UNIVERSAL = {"id", "ms", "min", "ctrl", "esc", "tab", "space", "home", "end", "pgup", "pgdn", "onebot", "hub"}
"""Units, keys and the product's name."""


def calls_of(*names):
    for path, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
                if not names or name in names:
                    yield f"{path.parent.name}/{path.name}:{node.lineno}", name, node


def translations():
    """Yield the Chinese of each text that the inspector marks."""
    for _, name, call in calls_of("tr", "msg", "msg_in"):
        *context, english = (one.value for one in call.args[: 2 if name == "msg_in" else 1])
        yield lookup(english, "zh", *context)


def written_out(node):
    """The text that an expression spells out itself."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts) | ast.BoolOp(_, parts):
            return " ".join(map(written_out, parts))
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            return f"{written_out(left)} {written_out(right)}"
    return ""


def test_nothing_is_translated_at_import():
    """It would stay in one language, although the inspector follows the hub's."""

    def early(node):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "translate", "term"):
            yield node.lineno
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        for child in [node.args] if is_function else ast.iter_child_nodes(node):
            yield from early(child)

    assert [(path.name, line) for path, tree in SOURCES.items() for line in early(tree)] == []


def test_no_text_is_given_to_a_widget_in_one_language():
    fixed = []
    for place, name, call in calls_of():
        shown = (
            call.args[:1]
            if name in SHOW_THEIR_FIRST
            else call.args[2:]
            if name in ("Binding", "key", "shown")
            else []
        )
        shown += call.args if name == "dotted" else []
        shown += [
            one.value
            for one in call.keywords
            if one.arg in ("placeholder", "prompt", "tooltip", "description")
        ]
        text = " ".join(map(written_out, shown))
        if CHINESE.search(text) or set(WORD.findall(text)) - UNIVERSAL:
            fixed.append(f"{place}: {text}")
    assert fixed == []


def test_the_hubs_own_words_are_all_known():
    kinds = (
        records.State,
        records.Fate,
        records.Status,
        triggers.State,
        run_record.RunState,
        Mode,
        Isolation,
        Role,
        TaskState,
    )
    assert {word for kind in kinds for word in get_args(kind)} - set(terms.TERMS) == set()
    assert set(lines.KINDS) == set(get_args(Kind))


def test_every_reason_why_memory_is_visible_or_not_is_known():
    items = [
        Item(
            account,
            chat,
            kind,
            "x",
            people=people,
            sensitive=mark == "s",
            shareable=mark == "o",
            expires=expires,
        )
        for account, chat, kind, people, mark, expires in itertools.product(
            "12", ("group:1", "group:2", "private:3"), get_args(Kind), ([], ["4"]), "so-", (None, 1)
        )
    ]
    others = frozenset(), frozenset({"group:2", "3"})
    viewers = [
        Viewer(
            "1",
            "group:1",
            MemoryConfig(isolation=level, private_facts=facts),
            2,
            near,
            is_whitelisted=listed.__contains__,
            is_neighbour=near.__contains__,
            is_official=official,
        )
        for level, facts, near, listed, official in itertools.product(
            ("strict", "scoped", "balanced", "open"), ("never", "same_actor"), others, others, (False, True)
        )
    ]
    reasons = {judge(item, viewer).why for item in items for viewer in viewers}
    assert [why for why in reasons if translate(why, "zh") == why] == []


TOUR = [
    ("", "早上好"),
    ("x", "遮去"),
    ("escape 1", "Start it"),
    ("3", "不在线"),
    ("enter", "共 3 帧"),
    ("q r", "回答不同"),
    ("q 5 ! enter escape", "不能保证"),
    ("6", "上次回答于"),
    ("7", "已发言"),
    ("enter", "系统提示词|工具调用"),
    ("q w", "睡着"),
    ("8", "不认识的人"),
    ("enter", "已不再保留"),
    ("e", "更正记忆"),
    ("escape q f", "可见于"),
    ("escape X", "遗忘一个人"),
    ("escape 9", "群里的助手"),
    ("a", "新建人设"),
    ("escape w", "上次触发于"),
    ("a", "新建任务"),
    ("escape w", "不限"),
    ("w", "大笑"),
    ("w", "识图"),
    ("colon", "搜索命令"),
    ("escape q", "关闭监视器"),
]
TRANSLATED_FIELDS = {"state", "status", "mode", "cause", "purpose", "role", "author", "why", "isolation"}
TRANSLATED_FIELDS |= {"silent", "evidence", "creator", "last_result"}


def words_in(data):
    """Those that the hub gives as they are: names, what people wrote, and its own sentences."""
    if isinstance(data, dict):
        return {
            word for key, value in data.items() if key not in TRANSLATED_FIELDS for word in words_in(value)
        }
    if isinstance(data, list):
        return {word for value in data for word in words_in(value)}
    return set(WORD.findall(data)) if isinstance(data, str) else set()


async def test_no_english_of_its_own_is_on_a_chinese_screen():
    given = words_in([frozen.ITEMS, frozen.EXTRAS, frozen.status(0)]) | {"agent"}  # as a bot's name
    known = given | UNIVERSAL | words_in([re.sub("{.*?}", "", zh) for zh in translations()]) | {"jsonl"}

    def strange(screen, also=frozenset()):
        whole = re.sub(r"\w*…", "", screen)  # the ends of columns cut words off
        return set(WORD.findall(whole)) - known - also

    async with driving(frozen.FrozenClient(), (80, 24), "zh") as ui:
        for keys, shown in TOUR:
            await ui.press(*keys.split())
            await ui.until(lambda shown=shown: re.search(shown, ui.screen))
            assert not strange(ui.screen), ui.screen
            if not ui.app.screen.is_modal:
                await ui.until(lambda: ui.screen.endswith("? 帮助\n"))
        await ui.press("n", "question_mark")
        await ui.pilot.resize_terminal(100, 200)
        await ui.sees("任何地方", "并列的条件")
        assert not strange(ui.screen, words_in([[key, terms.filter_meaning(key)] for key in KEYS]))


def english_on(screen):
    """Return each run of English words on the screen that is not part of a Chinese text, as a command is."""
    whole = re.sub(r"\w*…", "", screen)  # the ends of columns cut words off
    runs = re.findall(r"\b[A-Za-z]{2,}(?: [a-z]{2,})+\b", whole)
    return [words for words in runs if words not in all_chinese()]


@functools.cache
def all_chinese():
    with (LOCALES / "zh" / "LC_MESSAGES" / f"{DOMAIN}.po").open("rb") as file:
        return "\n".join(message.string for message in read_po(file) if message.id)


VIEWS_ON_A_HUB = {
    "overview": "absent",
    "timeline": "老地方",
    "turns": "老地方",
    "raw": "send_group_msg",
    "probe": "隔离",
    "capabilities": "命令",
    "agent": "已发言",
    "memory": "周六打球",
    "manage": "小助手",
    "settings": "downstream ›",
    "rules": "不会真的投递",
}


async def test_every_view_of_a_real_hub_is_in_chinese_with_its_findings_and_errors(rig):
    assert list(VIEWS_ON_A_HUB) == list(VIEWS)
    rig.document["language"] = "zh"
    scene = await Scene(rig).prepare()
    absent = {"name": "absent", "type": "ws-dial", "url": f"ws://127.0.0.1:{free_port()}/"}
    await editing.start(rig, agent=QUICK, downstream=[absent])
    remember = calls("onebot_memory", op="add", text="周六打球")
    await scene.ask("在哪", remember, calls("onebot_reply", text="老地方"))

    async with inspecting(rig, (160, 50)) as ui:

        async def check(*shown):
            await ui.sees(*shown)
            assert english_on(ui.screen) == [], ui.screen

        await ui.until(lambda: (status := ui.app.session.status) and status["health"]["findings"])
        for view, shown in VIEWS_ON_A_HUB.items():
            await ui.press("escape", DIGITS[view])
            if view == "raw":  # the hub's notes are shown as the ledger has them, in English
                await ui.press("f")
                await ui.enter("-kind:note")
                await ui.sees(without=["note."])
            await check(shown)

        await ui.press("0", "slash")
        await ui.enter("retention.days")
        await check("─ retention.days ─")
        await ui.press("enter")
        await ui.enter("9999")
        await check("✗ retention.days")

        await ui.press("escape", "9", "a")
        await ui.fill(key="小助手", role="重名")
        await check("✗")
        await ui.press("escape", "y", "w", "a")
        await ui.fill(when="明天", prompt="提醒")
        await check("✗")

        await ui.press("escape", "y", "5")
        ui.app.focused.value = "你好"
        await ui.press("ctrl+y")
        await check("absent")

        await ui.press("escape", "2", "f")
        await ui.enter("(")
        await ui.until(lambda: "shown:" not in ui.screen)  # the list of keys has made way for the error
        await check()


async def test_it_changes_language_with_the_config_but_not_under_a_dialog(rig):
    await rig.start()
    async with inspecting(rig) as ui:
        await ui.press("8", "f")
        await ui.sees("visible in")
        await rig.hub.apply(Config.model_validate(rig.document | {"language": "zh"}))
        await ui.until(lambda: ui.app.session.status and ui.app.session.status["language"] == "zh")
        assert "visible in" in ui.screen
        await ui.press("escape")
        await ui.sees("时间线", "还没有记下任何事", "? 帮助", without=["Timeline", "Help"])

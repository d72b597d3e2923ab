"""Fills a data folder with one of everything, and keeps what the hub says of it."""

import base64
import shutil
import time

from tests.agent.media.files import picture
from tests.released.outside import Outside
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls
from tests.rig.official import Platform

NOT_KEPT = ("index.sqlite*", "recall.sqlite*", "hub.log*", "*.lock")
ONE_OFF_AFTER_S = 3 * 3600
GROUP, OTHER = "group:20001", "group:20002"
TABLES = {
    "retention": {"days": 0, "history_days": 0},
    "stickers": {"enabled": True},
    "knowledge": {"spaces": {"default": {"chats": ["all"]}}},
    "agent": {
        "model": "fake/one",
        "models": ["fake/two"],
        "groups": [
            {"id": 20001, "quota": {"tokens_per_day": 500_000, "tokens_per_month": 9_000_000}},
            {"id": 20002, "quota": {"cost_per_day": 5}},
        ],
        "privates": [SUPERUSER],
        "grace_ms": 0,
        "awake_ms": 0,
        "timezone": "UTC",
    },
}
QUESTIONS = [
    *((name, {"limit": 1000}) for name in ("timeline", "turns", "raw", "capture", "media")),
    *((name, {}) for name in ("chats", "runs", "memory", "personas", "tasks", "stickers", "agent")),
    ("capabilities", {"removed": True}),
    ("usage", {"days": 2}),
    ("memory_why", {"id": 1}),
    ("memory", {"query": "咖啡"}),
    ("stickers", {"query": "得意", "chat": GROUP}),
    ("recall", {"query": "磨豆机", "chat": GROUP}),
    ("run_detail", {"id": None}),
]
COMMANDS = [["knowledge", "search", "发票"], ["official", "ids"]]


async def set_up(hub, tables):
    """Returns the bot and the official platform that the sample's config names."""
    bot = hub.rig.bot("dice", upstream="upstream")
    platform = await hub.keep(Platform())
    hub.document["upstream"].append(platform.upstream(name="official"))
    hub.document["providers"]["fake"]["prices"] = {"one": {"input": 2, "cached": 0.5, "output": 8}}
    hub.document |= tables | hub.document
    return bot, platform


async def record_sample(folder, target):
    """Writes `config.toml` and `data/` into `target`, and returns the hub's answers about them."""
    async with Outside(folder) as hub:
        bot, platform = await set_up(hub, TABLES)
        await hub.start()
        await platform.greeted(1)
        await platform.push(platform.group_message(" 你好"))
        await _relay(hub, bot)
        await _remember(hub)
        await _collect_stickers(hub)
        await _schedule(hub)
        await _manage(hub)
        run = (await hub.operate("runs"))["items"][0]["id"]
        questions = [(name, {"id": run} if name == "run_detail" else given) for name, given in QUESTIONS]
        answers = {
            "operations": [[name, given, await hub.operate(name, **given)] for name, given in questions],
            "commands": [[words, await hub.printed(*words)] for words in COMMANDS],
        }
        await hub.stop_hub()
    empty = [
        name for name, *_, result in answers["operations"] + answers["commands"] if result.get("items") == []
    ]
    assert not empty, f"the sample holds nothing for {empty}"
    for path in [path for pattern in NOT_KEPT for path in hub.rig.data.glob(pattern)]:
        path.unlink()
    shutil.copytree(hub.rig.data, target / "data")
    shutil.copy(hub.rig.path, target)
    return answers | {"time": time.time()}


async def _relay(hub, bot):
    for count in range(1, 4):
        asked = await hub.say("/roll")
        await bot.received(count)
        await bot.say([{"type": "reply", "data": {"id": str(asked["message_id"])}}])
    await bot.say([{"type": "image", "data": {"file": _inline(picture("blue") + bytes(8000))}}])
    await hub.operate("capability", bot="dice", command="/roll", set="confirm", description="掷骰子")


async def _remember(hub):
    notes = (
        calls("onebot_memory", op="add", text="磨豆机定了 A 款", people=["30001"], tags=["采购"])
        + calls("onebot_memory", op="add", kind="active", text="在商量周末去哪", expires="30d")
        + calls("onebot_person", op="add", text="只喝手冲咖啡")
        + calls("onebot_person", op="style", style=["briefer"])
    )
    await hub.ask("磨豆机就定 A 款", notes)
    await hub.use("memory", {"op": "add", "text": "下月搬家", "sensitive": True}, group=None, user=SUPERUSER)
    await hub.ask("在吗", calls("onebot_reply", text="在的"), group=20002)
    await hub.operate("memory_edit", id=1, text="磨豆机改成 B 款")


async def _collect_stickers(hub):
    (hub.folder / "faces/日常").mkdir(parents=True)
    (hub.folder / "faces/日常/开心.png").write_bytes(picture())
    await hub.operate("sticker_import", folder=str(hub.folder / "faces"))
    (media,) = (await hub.operate("media"))["items"]
    await hub.use("memes", {"op": "save", "source": media["id"], "text": "得意的样子", "tags": ["得意"]})
    sticker = (await hub.operate("stickers", query="开心"))["items"][0]
    await hub.use("reply", {"parts": [{"type": "sticker", "id": sticker["id"]}]})


async def _schedule(hub):
    reminder = {"op": "create", "title": "取件", "prompt": "提醒取快递", "when": f"after:{ONE_OFF_AFTER_S}"}
    await hub.ask("三小时后提醒我", calls("onebot_tools", groups=["tasks"]), calls("onebot_task", **reminder))
    await hub.operate("task_add", chat=GROUP, when="cron:0 8 29 2 *", prompt="提醒交周报")
    task = await hub.operate("task_add", chat=OTHER, when="every:604800", prompt="提醒浇花", title="浇花")
    hub.model.script(calls("onebot_reply", text="该浇花了"))
    await hub.operate("task_run", id=task["id"])
    await hub.when("tasks", lambda tasks: any(one["last_result"] for one in tasks["items"]))


async def _manage(hub):
    await hub.operate("persona_add", key="侦探", name="柯南")
    await hub.operate("quota_grant", chat=GROUP, amount=12_345)
    await hub.operate("quota_reset", chat=OTHER)
    await hub.operate("quota_grant", chat=OTHER, amount=1.5)
    for words in ("/perm interact", "/bot off dice"):
        await hub.command(words)
    for words in ("/set_preset 侦探", "/model fake/two"):
        await hub.command(words, group=None)
    # A URL, since a file would be kept under its path on this machine.
    await hub.type("knowledge", "add", await hub.page("发票请找财务开具。"))


def _inline(content):
    return f"base64://{base64.b64encode(content).decode()}"

import asyncio

from websockets.asyncio.server import serve

from hub.onebot.classes import only_reads
from hub.onebot.message import plain_text, segments_of
from hub.operations import OPERATOR
from tests.rig import free_port, group_message, until
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.peers import DialledBot
from tests.rig.processes import command

PATIENT = {"wait_ms": 20_000, "quiet_ms": 100}
"""For a probe that gets one action."""
SEVERAL = {"wait_ms": 20_000, "quiet_ms": 1200}
BRIEF = {"wait_ms": 50, "quiet_ms": 50}
"""For a probe whose result is not looked at, or is silence."""


class MultiAccountBot(DialledBot):
    """Acts over its newest open connection. Its server and path are NoneBot's, unless others are given."""

    def __init__(self, name, server="uvicorn", path="/onebot/v11/ws"):
        super().__init__(name, free_port())
        self.links[0]["url"] = f"ws://127.0.0.1:{self.port}{path}"
        self.server_header, self.sockets = server, {}

    async def start(self, **options):
        self.server = await serve(
            self.read, "127.0.0.1", self.port, server_header=self.server_header, close_timeout=0.2, **options
        )

    async def read(self, socket):
        account = int(socket.request.headers["X-Self-ID"])
        self.sockets[account] = socket
        await super().read(socket)
        if self.sockets.get(account) is socket:
            del self.sockets[account]
        self.socket = next(reversed(self.sockets.values()), None)


def add_bot(rig, name="bot", transport="ws-dial", **link):
    bot = rig.add(MultiAccountBot(name)) if transport == "ws-dial" else rig.bot(name, transport)
    for table in bot.links:
        table.update(link)
    return bot


async def ask(rig, operation, **arguments):
    return await rig.hub.operations.call(operation, OPERATOR, arguments)


async def probe(rig, text="", **arguments):
    return await ask(rig, "probe", text=text, **PATIENT | arguments)


async def begin(rig, bot, text="/x", /, **arguments):
    """The running probe, and its event once the bot has it."""
    seen = len(bot.frames)
    running = asyncio.create_task(probe(rig, text, **arguments))
    await until(lambda: running.done() or len(bot.frames) > seen)
    if running.done():
        running.result()
    return running, (await bot.received(seen + 1))[seen]


def answer_with(rig, bot, answers):
    """From now on the bot says `answers[text]` to each message, if there is such a key."""

    async def work(seen):
        while True:
            await until(lambda seen=seen: len(bot.frames) > seen, timeout=600)
            event, seen = bot.events[seen], seen + 1
            if message := answers.get(plain_text(event.get("message", [])).strip()):
                place = {key: event[key] for key in ("message_type", "group_id", "user_id") if key in event}
                await bot.call("send_msg", message=message, **place)

    rig.cleanup.callback(asyncio.create_task(work(len(bot.frames))).cancel)


async def real_turn(rig, message, answers=1, **fields):
    seen = len(posted(rig.qq))
    await rig.qq.push(event := group_message(message, **fields))
    await until(lambda: len(posted(rig.qq)) >= seen + answers)
    return event


def writes(qq):
    return [action for action in qq.actions if not only_reads(action["action"])]


def posted(qq):
    """Each write that reached QQ: its text, or the action's name."""
    return [plain_text(segments_of(one["params"].get("message"))) or one["action"] for one in writes(qq)]


def texts(result):
    return [response["text"] for response in result["responses"]]


async def cli(rig, *arguments):
    hub = ("--url", rig.hub.admin_url, "--token", ADMIN_TOKEN)
    return await asyncio.to_thread(command, rig.folder, *arguments, *hub)


async def restart_hub(rig):
    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    return rig.qq

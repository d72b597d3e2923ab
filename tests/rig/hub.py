import contextlib
import json

from websockets.asyncio.client import connect

from onebot_hub.config import Config
from onebot_hub.process import started_hub
from onebot_hub.worker.process import InProcess
from tests.rig.events import SELF_ID
from tests.rig.peers import DialledBot, DiallingBot, HttpBot, Implementation, SocketBot
from tests.rig.waiting import free_port, until

TRANSPORTS = ("ws-dial", "ws-listen", "http")
"""`http` is the pair of `http-post` and `http-api`."""

ADMIN_TOKEN = "admin-token-for-tests"


class Rig:
    """Declare bots with `bot`, then `start`. `document` is the config file, as a dict."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "config.toml"
        self.data = folder / "data"
        self.document = {
            "admin": {"url": f"http://127.0.0.1:{free_port()}", "token": ADMIN_TOKEN},
            "upstream": [{"type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/qq"}],
            "downstream": [],
        }
        self.bots = []
        self.history = None
        """A `QQHistory` that outlasts upstream's connections."""
        self.hub = self.qq = None
        self.new_worker = InProcess
        """`Subprocess` gives the worker a process of its own."""
        self.cleanup = contextlib.AsyncExitStack()
        self._hub_stack = contextlib.AsyncExitStack()

    def bot(self, name="bot", transport="ws-dial", **link):
        if transport == "http":
            bot = HttpBot(name, free_port(), free_port())
        else:
            bot = (DialledBot if transport == "ws-dial" else DiallingBot)(name, free_port())
        return self.add(bot, **link)

    def add(self, bot, **link):
        """Declare a bot made elsewhere, such as a real one from `processes`."""
        for table in bot.links:
            table.update(link)
        self.document["downstream"] += bot.links
        self.bots.append(bot)
        return bot

    async def start(self, **keys):
        """The hub, upstream (as `qq`) and every declared bot, all connected."""
        await self.start_hub(**keys)
        if self.document["upstream"][0]["type"] == "ws-listen":
            self.qq = await self.connect_upstream()
        for bot in self.bots:
            await self.start_bot(bot)
        return self.qq

    async def start_hub(self, **keys):
        self.document.update(keys)
        config = Config.model_validate(self.document)
        self.hub = await self._hub_stack.enter_async_context(
            started_hub(config, self.path, False, self.new_worker)
        )
        await self.hub.worker.supervisor.settled()

    @property
    def worker(self):
        """The service of a worker that runs in this process."""
        return self.hub.worker.supervisor.process.service

    async def stop_hub(self):
        await self._hub_stack.aclose()

    async def start_bot(self, bot):
        await bot.start()
        self.cleanup.push_async_callback(bot.stop)
        await self.reaches(bot.name, "connected")
        if isinstance(bot, SocketBot):
            await until(lambda: bot.lifecycles)

    async def connect_upstream(self, self_id=SELF_ID, index=0, role="Universal"):
        upstream = self.hub.config.upstream[index]
        headers = {
            "X-Self-ID": str(self_id),
            "X-Client-Role": role,
            "Authorization": f"Bearer {upstream.token}".strip(),
        }
        socket = await connect(upstream.url, additional_headers=headers, max_size=None, close_timeout=0.2)
        self.cleanup.push_async_callback(socket.close)
        await until(lambda: self.hub.relay.accounts[upstream.name].upstream.state == "connected")
        await self.hub.worker.supervisor.refresh()  # so that it knows of the account too
        return Implementation(socket, self.history)

    async def reaches(self, link, state):
        await until(lambda: self.hub.relay.link(link).state == state)

    async def logs(self, text):
        """The first line of the hub's log that holds `text`, once there is one."""
        return await until(lambda: next((line for line in self.log.splitlines() if text in line), None))

    @property
    def log(self):
        file = self.data / "hub.log"
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""

    async def ledger(self, name):
        """All records of one ledger, once what has happened so far is written."""
        if self.hub and self.hub.recording.writer.is_open:
            await self.hub.written()
        files = sorted((self.data / name).glob("*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]

    async def close(self):
        await self.stop_hub()
        await self.cleanup.aclose()

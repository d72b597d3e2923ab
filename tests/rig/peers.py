"""Scripted stand-ins for NapCat, which cannot run without a QQ account, and for bots."""

import asyncio
import contextlib
import itertools
import json

import aiohttp
from aiohttp import web
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from tests.rig.events import SELF_ID
from tests.rig.qq_history import QQHistory, is_backfill
from tests.rig.waiting import until

_sent_ids = itertools.count(900_001)


def as_text(frame):
    if isinstance(frame, dict):
        return json.dumps(frame)
    return frame.decode() if isinstance(frame, bytes) else frame


def napcat_answer(action):
    """Return the `data` of NapCat's successful reply to an action."""
    if action["action"] == "get_login_info":
        return {"user_id": SELF_ID, "nickname": "中转姬"}
    if action["action"].startswith("send_"):
        return {"message_id": next(_sent_ids)}
    return {"asked": action.get("params")}


class Implementation:
    """Upstream, on one socket. Set `answer` to None to answer by hand, with `reply`.

    What the hub asks in order to recover messages goes to `history`, and is not among the `actions`.
    """

    def __init__(self, socket, history=None):
        self.socket, self.history = socket, history or QQHistory()
        self.actions = []
        self.answer = napcat_answer
        self.ignored = set()
        """Names of actions that get no answer."""
        self.reading = asyncio.create_task(self._read())

    async def push(self, *events):
        for event in events:
            await self.socket.send(as_text(event))

    async def reply(self, action, data=None, **fields):
        reply = {"status": "ok", "retcode": 0, "data": data, "message": "", "wording": ""}
        await self.push(reply | {"echo": action["echo"], "stream": "normal-action"} | fields)

    async def asked(self, count=1):
        await until(lambda: len(self.actions) >= count)
        return self.actions

    async def _read(self):
        with contextlib.suppress(ConnectionClosed):
            async for frame in self.socket:
                if is_backfill(action := json.loads(frame)):
                    if fields := await self.history.answer(action):
                        await self.reply(action, **fields)
                    continue
                self.actions.append(action)
                if self.answer and action["action"] not in self.ignored:
                    await self.reply(action, self.answer(action))


class Bot:
    """What a bot received: `frames` are events as bytes, the hub's own lifecycle frames apart."""

    def __init__(self, name):
        self.name = name
        self.frames, self.lifecycles = [], []
        self.headers = None

    @property
    def events(self):
        return [json.loads(frame) for frame in self.frames]

    @property
    def texts(self):
        return [event["raw_message"] for event in self.events if "raw_message" in event]

    async def received(self, count=1):
        await until(lambda: len(self.frames) >= count)
        return self.events

    async def say(self, message, group=20001):
        return await self.call("send_group_msg", group_id=group, message=message)


class SocketBot(Bot):
    def __init__(self, name):
        super().__init__(name)
        self.replies = []
        self.socket = None
        self._echoes = itertools.count(1)

    async def send(self, frame):
        await self.socket.send(as_text(frame))

    async def call(self, action, /, **params):
        echo = f"call-{next(self._echoes)}"
        await self.send({"action": action, "params": params, "echo": echo})
        return await until(lambda: next((reply for reply in self.replies if reply.get("echo") == echo), None))

    async def read(self, socket):
        self.socket = socket
        with contextlib.suppress(ConnectionClosed):
            async for frame in socket:
                assert isinstance(frame, str), "the hub sends text frames only"
                body = json.loads(frame)
                if "post_type" not in body:
                    self.replies.append(body)
                elif body.get("sub_type") == "connect":
                    self.lifecycles.append(body)
                else:
                    self.frames.append(frame.encode())


class DialledBot(SocketBot):
    """Listens for a `ws-dial` link."""

    def __init__(self, name, port):
        super().__init__(name)
        self.port = port
        self.links = [{"name": name, "type": "ws-dial", "url": f"ws://127.0.0.1:{port}/ws"}]

    async def start(self):
        async def accept(socket):
            self.headers = socket.request.headers
            await self.read(socket)

        self.server = await serve(accept, "127.0.0.1", self.port, max_size=None, close_timeout=0.2)

    async def stop(self):
        self.server.close()
        await self.server.wait_closed()


class DiallingBot(SocketBot):
    """Dials a `ws-listen` link."""

    def __init__(self, name, port):
        super().__init__(name)
        self.links = [{"name": name, "type": "ws-listen", "url": f"ws://127.0.0.1:{port}/{name}"}]

    async def start(self):
        headers = {"Authorization": f"Bearer {self.links[0].get('token', '')}".strip()}
        self.socket = await connect(
            self.links[0]["url"], additional_headers=headers, max_size=None, close_timeout=0.2
        )
        self.reading = asyncio.create_task(self.read(self.socket))

    async def stop(self):
        await self.socket.close()
        await self.reading


class HttpBot(Bot):
    """Takes events from an `http-post` link, and calls an `http-api` one. `quick` may answer an event."""

    def __init__(self, name, port, api_port):
        super().__init__(name)
        self.port = port
        self.quick = lambda event: None
        self.links = [
            {"name": name, "bot": name, "type": "http-post", "url": f"http://127.0.0.1:{port}/post"},
            {"name": f"{name}-api", "bot": name, "type": "http-api", "url": f"http://127.0.0.1:{api_port}"},
        ]

    async def start(self):
        async def take(request):
            self.headers = request.headers
            self.frames.append(body := await request.read())
            operation = self.quick(json.loads(body))
            return web.json_response(operation) if operation else web.Response(status=204)

        app = web.Application(client_max_size=2**27)
        app.router.add_post("/post", take)
        self.runner = web.AppRunner(app, shutdown_timeout=0.2)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port).start()

    async def stop(self):
        await self.runner.cleanup()

    async def call(self, action, /, **params):
        link = self.links[1]
        headers = {"Authorization": f"Bearer {link.get('token', '')}"}
        async with (
            aiohttp.ClientSession() as http,
            http.post(f"{link['url']}/{action}", json=params, headers=headers) as response,
        ):
            return await response.json()

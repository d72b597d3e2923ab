"""A hub as its own process, reached only as its users reach it: by sockets, HTTP, commands and MCP."""

import asyncio
import contextlib
import json
import os
import sys
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from websockets.asyncio.client import connect

from tests.rig.agent import Scene
from tests.rig.events import SELF_ID
from tests.rig.hub import ADMIN_TOKEN, Rig
from tests.rig.peers import Implementation
from tests.rig.processes import ROOT, HubProcess, environment
from tests.rig.waiting import free_port, until

HERE = Path(__file__).parent
AUTHORIZED = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


class Outside(Scene):
    """A `Scene` whose hub is a process. The rig only holds the config and the peers."""

    def __init__(self, folder):
        super().__init__(Rig(folder))
        self.folder, self.document, self.variables = folder, self.rig.document, {}

    async def __aenter__(self):
        self.http = await self.keep(aiohttp.ClientSession(self.document["admin"]["url"]))
        self._terminal = None
        return await self.prepare()

    async def __aexit__(self, *exception):
        await self.rig.close()

    async def keep(self, context):
        return await self.rig.cleanup.enter_async_context(context)

    def set_clock(self, moment):
        """Processes that start from now on take this for the present."""
        self.variables = {
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(HERE / "clock")]),
            "CLOCK_SHIFT_S": str(moment - time.time()),
        }

    async def start(self):
        for bot in self.rig.bots:
            await bot.start()
            self.rig.cleanup.push_async_callback(bot.stop)
        await self.start_hub()
        await until(lambda: all(bot.lifecycles for bot in self.rig.bots))

    async def start_hub(self):
        self.process = HubProcess(self.folder, self.document)
        self.process.variables, self.process.may_fork = self.variables, False
        await self.keep(self.process)
        headers = {"X-Self-ID": str(SELF_ID), "X-Client-Role": "Universal"}
        socket = connect(self.document["upstream"][0]["url"], additional_headers=headers, close_timeout=0.2)
        self.rig.qq = Implementation(await self.keep(socket))
        await self.when("status", lambda status: status["upstreams"][0]["state"] == "connected")

    async def stop_hub(self):
        self.process.popen.terminate()
        await self.process.ended()

    async def operate(self, name, /, **arguments):
        async with self.http.post(f"/api/v1/{name}", json=arguments, headers=AUTHORIZED) as response:
            assert response.status == 200, f"{name}: {await response.text()}"
            return await response.json()

    async def when(self, name, condition, /, **arguments):
        """Returns the operation's first result that meets the condition."""

        async def met():
            return condition(result := await self.operate(name, **arguments)) and result

        return await until(met)

    async def type(self, *words, stdin=""):
        """Runs `onebot-hub WORDS`, and returns its exit code, stdout and stderr."""
        if self._terminal is None:
            pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "limit": 2**24}
            program = [sys.executable, "-m", "tests.released.terminal"]
            self._terminal = await asyncio.create_subprocess_exec(
                *program, cwd=self.folder, env=environment(**self.variables), **pipes
            )
            self.rig.cleanup.push_async_callback(self._terminal.communicate, b"")
            self.rig.cleanup.callback(self._terminal.stdin.close)
        self._terminal.stdin.write(json.dumps([list(map(str, words)), stdin]).encode() + b"\n")
        line = await self._terminal.stdout.readline()
        assert line, f"{words} crashed"
        return json.loads(line)

    async def printed(self, *words):
        _, out, err = await self.type(*words, "--json")
        assert out, f"{words}: {err}"
        return json.loads(out)

    @contextlib.asynccontextmanager
    async def mcp(self, *flags):
        arguments = ["-m", self.process.module, "mcp", *flags]
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env=environment(), cwd=self.folder
        )
        async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as client:
            await client.initialize()
            yield client

    async def page(self, words):
        """Serves a text, and returns its URL."""

        async def answer(request):
            return web.Response(text=words)

        app = web.Application()
        app.router.add_get("/faq.txt", answer)
        await (runner := web.AppRunner(app)).setup()
        self.rig.cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
        return f"http://127.0.0.1:{port}/faq.txt"

"""Real programs as subprocesses: the hub's own command line, NoneBot2 and aiocqhttp."""

import asyncio
import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.rig.events import SELF_ID
from tests.rig.launcher import Launcher
from tests.rig.waiting import free_port, until

ROOT = Path(__file__).parent.parent.parent
START_TIMEOUT_S = 60

_HUB = ("onebot_hub.cli", "onebot_hub.cli.tree", "onebot_hub.clients", "onebot_hub.process")
_NONEBOT = (
    "nonebot.adapters.onebot.v11",
    *(f"nonebot.drivers.{name}" for name in ("fastapi", "httpx", "websockets")),
)
IMPORTS = {
    "onebot_hub": _HUB,
    "tests.onebot_hub.example_addon": ("tests.onebot_hub.example_addon.listed", *_HUB),
    "tests.plugins.run_troubled_hub": _HUB,
    "tests.plugins.run_nonebot": _NONEBOT,
    "tests.plugins.run_queued": _NONEBOT,
}
"""The programs that start as forks, each with what its launcher has imported."""


def environment(**variables):
    plain = {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "NO_PROXY": "127.0.0.1"}
    cached = {"PYTHONDONTWRITEBYTECODE": ""}  # or each of hundreds of processes compiles the hub anew
    return os.environ | plain | cached | variables


_choosing_launcher = threading.Lock()


@functools.cache
def _launcher(modules, variables):
    return Launcher(modules, dict(variables))


def _spawn(folder, module, arguments, outputs, variables, may_fork=True):
    """Start `python -m MODULE ARGUMENTS`. With `variables`, it is never a fork."""
    arguments = list(map(str, arguments))
    for file in outputs:
        file.write_bytes(b"")
    if may_fork and module in IMPORTS and hasattr(os, "fork") and not variables:
        with _choosing_launcher:  # or two threads each start one, and the cache drops one that is in use
            launcher = _launcher(IMPORTS[module], frozenset(environment(PYTEST_CURRENT_TEST="").items()))
        return launcher.start(folder, module, arguments, outputs)
    with outputs[0].open("ab") as stdout, outputs[1].open("ab") as stderr:
        return subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            cwd=folder,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT if outputs[0] == outputs[1] else stderr,
        )


def command(folder, *arguments, module="onebot_hub", **variables):
    """Run `onebot-hub ARGUMENTS` in `folder` to its end."""
    with tempfile.TemporaryDirectory() as streams:
        outputs = [Path(streams, name) for name in ("out", "err")]
        process = _spawn(folder, module, arguments, outputs, variables)
        deadline = time.monotonic() + START_TIMEOUT_S
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
        printed = [file.read_text(encoding="utf-8") for file in outputs]
    assert process.returncode is not None, f"{arguments} still ran after {START_TIMEOUT_S} s: {printed}"
    return subprocess.CompletedProcess(arguments, process.returncode, *printed)


def as_toml(document):
    """A config file, from a dict such as `Rig.document`."""

    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{value(key)} = {value(one)}" for key, one in item.items()) + "}"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item, ensure_ascii=False)

    return "".join(f"{key} = {value(item)}\n" for key, item in document.items())


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """`python -m MODULE ARGUMENTS` in `folder`. After `stop` it can `start` again."""

    may_fork = True
    """Set it to False where the program's own imports matter."""

    def __init__(self, folder, name, module, *arguments):
        self.folder, self.name = folder, name
        self.module, self.arguments = module, list(arguments)
        self.variables = {}
        self.popen = None

    @property
    def output(self):
        """What the latest run has printed so far, on both streams."""
        return (self.folder / f"{self.name}.out").read_text(encoding="utf-8", errors="replace")

    def is_ready(self):
        return True

    async def start(self):
        outputs = [self.folder / f"{self.name}.out"] * 2
        self.popen = await asyncio.to_thread(
            _spawn, self.folder, self.module, self.arguments, outputs, self.variables, self.may_fork
        )
        try:
            await self._while_alive(self.is_ready)
        except BaseException:
            await self.stop()
            raise

    async def prints(self, text):
        await self._while_alive(lambda: text in self.output)

    async def ended(self):
        """Its exit code, once it has one."""
        await until(lambda: self.popen.poll() is not None, START_TIMEOUT_S)
        return self.popen.returncode

    async def stop(self):
        """As a crash would. For a clean end, `popen.send_signal` and then `ended`."""
        if self.popen:
            self.popen.kill()
            await self.ended()

    async def restart(self):
        await self.stop()
        await self.start()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *exception):
        await self.stop()

    async def _while_alive(self, condition):
        try:
            await until(lambda: self.popen.poll() is not None or condition(), START_TIMEOUT_S)
            assert condition(), f"it ended with {self.popen.returncode}"
        except AssertionError as error:
            raise AssertionError(f"{self.name}: {error}\n{self.output}") from None


class HubProcess(Process):
    """`onebot-hub run` on the folder's config.toml, which is written first if `document` is given."""

    def __init__(self, folder, document=None):
        super().__init__(folder, "hub", "onebot_hub", "run")
        if document:
            (folder / "config.toml").write_text(as_toml(document), encoding="utf-8")

    def is_ready(self):
        return " is running" in self.output


class Framework(Process):
    """A real bot, for `Rig.add`. `links` are its tables for the hub's config, `settings` its own."""

    port = None

    async def start(self):
        self.arguments = [json.dumps(self.settings)]
        await super().start()

    def is_ready(self):
        return self.port is None or is_listening(self.port)

    def _link(self, kind, url, **keys):
        name = f"{self.name}-api" if kind == "http-api" else self.name
        return {"name": name, "bot": self.name, "type": kind, "url": url, **keys}


class NoneBot(Framework):
    """NoneBot2 with its OneBot v11 adapter. `plugins` are module names; `settings` stand for its .env."""

    def __init__(
        self,
        folder,
        name="nonebot",
        transport="ws-dial",
        plugins=("tests.plugins.ping",),
        token="",
        **settings,
    ):
        super().__init__(folder, name, "tests.plugins.run_nonebot")
        own = f"127.0.0.1:{(port := free_port())}"
        if transport == "ws-dial":
            self.port, wiring = port, {"driver": "~fastapi", "port": port}
            self.links = [self._link("ws-dial", f"ws://{own}/onebot/v11/ws", token=token)]
        elif transport == "ws-listen":
            wiring = {"driver": "~websockets", "onebot_ws_urls": [f"ws://{own}/{name}"]}
            self.links = [self._link("ws-listen", f"ws://{own}/{name}", token=token)]
        else:
            api = f"http://127.0.0.1:{free_port()}"
            self.port, wiring = port, {"driver": "~fastapi+~httpx", "port": port}
            wiring |= {"onebot_api_roots": {SELF_ID: api}, "onebot_secret": token or None}
            self.links = [
                self._link("http-post", f"http://{own}/onebot/v11/http", secret=token),
                self._link("http-api", api, token=token),
            ]
        self.settings = wiring | {"plugins": list(plugins), "onebot_access_token": token or None} | settings

    def add_probe_links(self, self_id):
        """What `link` isolation needs where the hub does not dial: the same links again, as `self_id`."""
        for link in list(self.links):
            twin = link | {"name": f"{link['name']}-probes", "probe_only": True}
            twin |= {"delivery": "replay", "self_id": self_id}
            if link["type"] == "ws-listen":
                twin["url"] += "-probes"
                self.settings["onebot_ws_urls"].append(twin["url"])
            elif link["type"] == "http-api":
                twin["url"] = self.settings["onebot_api_roots"][self_id] = f"http://127.0.0.1:{free_port()}"
            self.links.append(twin)


class Aiocqhttp(Framework):
    """aiocqhttp, which AstrBot is built on. It only listens, so it has no `ws-listen`."""

    def __init__(self, folder, name="aiocqhttp", transport="ws-dial", token=""):
        super().__init__(folder, name, "tests.plugins.run_aiocqhttp")
        self.port = free_port()
        self.settings = {"port": self.port, "access_token": token or None}
        if transport == "ws-dial":
            self.links = [self._link("ws-dial", f"ws://127.0.0.1:{self.port}/ws", token=token)]
        else:
            assert transport == "http", "aiocqhttp never dials"
            api = f"http://127.0.0.1:{free_port()}"
            self.settings |= {"api_root": api, "secret": token or None}
            self.links = [
                self._link("http-post", f"http://127.0.0.1:{self.port}/", secret=token),
                self._link("http-api", api, token=token),
            ]


def has_ended(process):
    """Return whether a psutil process has ended. In a container, nobody may be there to reap it."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def worker_is(operate, state):
    """Return the worker's status, once it has this state."""

    async def found():
        worker = (await operate("status"))["worker"]
        return worker["state"] == state and worker

    return await until(found)

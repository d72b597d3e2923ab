"""Runs the demo: a hub in a temporary folder, two example bots, and scripted chatter."""

import asyncio
import contextlib
import itertools
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from hub.i18n import Language, tr
from hub.onebot.message import parse_cq
from hub.records import ActionRecord, EventRecord, Note, Record
from hub.terminal import printable
from hub.upstreams.sandbox import Sandbox
from onebot_hub.demo import bots
from onebot_hub.hub import Hub
from onebot_hub.loading import sandbox_config
from onebot_hub.process import inspector_beside, started_hub, stop_signals
from storage.background import spawn

_SCRIPT = (
    ("group:20001", "30001", "/roll 2d6"),
    ("group:20001", "30002", "早上好[CQ:face,id=14]"),
    ("group:20001", "30003", "/天气 杭州"),
    ("group:20002", "30001", "[CQ:at,qq=30003,name=林间风] 周六的场地图[CQ:image,file=map.png]"),
    ("group:20001", "30004", "签到"),
    ("group:20003", "10001", "[CQ:at,qq=10000] /echo 你好，hub"),
    ("private:30002", "30002", "/roll"),
    ("group:20001", "10001", "/status"),
    ("group:20002", "30002", "今晚谁来打桌游？"),
    ("group:20002", "30003", "/天气 成都"),
)
FIRST_ROUND_GAP_S = 0.45
LATER_GAP_S = 3.0


@contextlib.asynccontextmanager
async def _demo_hub(bot_url: str | None, bot_token: str, language: Language) -> AsyncIterator[Hub]:
    """Run the demo's hub, bots and chatter for the block. `bot_url` adds the user's own bot."""
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onebot-hub-demo-")))
        dice = serve(lambda socket: bots.run_bot(socket, bots.dice), "127.0.0.1", 0)
        dialled = await stack.enter_async_context(dice)
        port = next(iter(dialled.sockets)).getsockname()[1]
        links: list[dict[str, Any]] = [
            {"name": "dice", "type": "ws-dial", "url": f"ws://127.0.0.1:{port}/"},
            {"name": "helper", "type": "ws-listen", "url": "ws://127.0.0.1:0/helper"},
        ]
        commands = {"superusers": [10001]}
        config = sandbox_config(links, bot_url, bot_token, language=language, commands=commands)
        hub = await stack.enter_async_context(started_hub(config, folder / "config.toml", console=False))
        socket = await stack.enter_async_context(connect(hub.relay.link("helper").url, proxy=None))
        for job in (bots.run_bot(socket, bots.helper), _chatter(hub)):
            stack.callback(spawn("the demo", job).cancel)
        yield hub


async def run_demo(
    seconds: float | None, bot_url: str | None, bot_token: str, language: Language, with_inspector: bool
) -> None:
    """Show the demo in the inspector or as printed lines, until Ctrl-C or the end of `seconds`."""
    with stop_signals() as stop:
        async with _demo_hub(bot_url, bot_token, language) as hub:
            async with inspector_beside(hub, stop) if with_inspector else _printing(hub):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), seconds)
            events = sum(account.events for account in hub.relay.accounts.values())
            actions = sum(link.origin.actions for link in hub.relay.links())
    text = tr(
        "Relayed {events} events and {actions} actions. For your own account: onebot-hub init",
        events=events,
        actions=actions,
    )
    print(text)


@contextlib.asynccontextmanager
async def _printing(hub: Hub) -> AsyncIterator[None]:
    print(tr("A sandbox stands in for QQ. The hub relays its chats to two example bots."))
    hub.stream.subscribe(_print_records)
    yield
    hub.stream.flush()
    hub.stream.unsubscribe(_print_records)


async def _chatter(hub: Hub) -> None:
    (account,) = hub.relay.accounts.values()
    assert isinstance(account.upstream, Sandbox)
    await asyncio.sleep(FIRST_ROUND_GAP_S)
    for count, (chat, user, text) in enumerate(itertools.cycle(_SCRIPT)):
        account.upstream.world.say(chat, user, parse_cq(text), time.time())
        await asyncio.sleep(FIRST_ROUND_GAP_S if count < len(_SCRIPT) else LATER_GAP_S)


def _print_records(records: list[Record]) -> None:
    for record in records:
        if isinstance(record, Note) and record.kind.startswith("link."):
            _print(record.time, f"[{record.link}] {record.text}")
        elif isinstance(record, EventRecord | ActionRecord) and (entry := record.entry):
            speaker = f"  ↳ {entry.bot} ({entry.action})" if entry.action else entry.name
            _print(entry.time, f"{entry.chat:<14} {speaker}: {entry.text}")


def _print(when: float, text: str) -> None:
    print(time.strftime("%H:%M:%S", time.localtime(when)), printable(text), flush=True)

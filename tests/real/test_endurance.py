"""The demo's bots and a real NoneBot behind a hub that is killed, stopped, out of disk and wrong in its time.

ENDURANCE_SEEDS=20 runs more seeds.
"""

import asyncio
import contextlib
import json
import os
import random
import signal
import time
from collections import Counter

import aiohttp
import psutil
import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from onebot_hub.demo import bots
from storage.database import open_existing
from storage.retention import DAY_S
from tests.observe.asking import BEARER
from tests.rig import SELF_ID, group_message, until
from tests.rig.history import write_history
from tests.rig.peers import Implementation
from tests.rig.processes import HubProcess, NoneBot, is_listening
from tests.rig.waiting import free_port, until_gone

pytestmark = pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")

SEEDS = range(int(os.environ.get("ENDURANCE_SEEDS", "1")))
TROUBLES = ["kill", "kill", "stop", "stop", "disk", "disk", "disk", "clock", "clock", "clock", "bot", "bot"]
SHIFTS_S = (365 * DAY_S, -10 * DAY_S, -3600, 2 * DAY_S)
WORDS = ("/roll", "/ping", "早上好", "签到", "/roll\ud83d")


class Hub(HubProcess):
    def is_ready(self):
        """Its output cannot tell, since that is a file on the full disk."""
        return is_listening(self.upstream_port)


class Run:
    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.troubles = {"is_full": False, "shift_s": 0}
        self.pushed, self.to_dice, self.posts = [], [], []
        self.in_flight_at_a_kill = set()
        self.nonebot = NoneBot(rig.folder, plugins=("tests.plugins.ping", "tests.plugins.witness"))
        self.dice_port, self.dice = free_port(), None
        dice = {"name": "dice", "type": "ws-dial", "url": f"ws://127.0.0.1:{self.dice_port}/"}
        rig.document["downstream"] = [
            link | {"catch_up_pace_s": 0.01} for link in (dice, *self.nonebot.links)
        ]
        self.hub = Hub(rig.folder, rig.document)
        self.hub.module, self.hub.arguments = "tests.plugins.run_troubled_hub", []
        self.hub.upstream_port = int(rig.document["upstream"][0]["url"].split(":")[2].split("/")[0])

    async def serve_dice(self, socket):
        """The demo's bot gives up at a closed socket, so what reached it is noted apart from what it read."""
        frames = asyncio.Queue()

        class Tapped:
            send = socket.send

            async def __aiter__(self):
                while True:
                    yield await frames.get()

        bot = asyncio.create_task(
            bots.run_bot(Tapped(), lambda *heard: bots.dice(*heard) or bots.helper(*heard))
        )
        with contextlib.suppress(ConnectionClosed):
            async for frame in socket:
                if number := json.loads(frame).get("message_id"):
                    self.to_dice.append(number)
                frames.put_nowait(frame)
        bot.cancel()

    @property
    def to_nonebot(self):
        file = self.rig.folder / "witnessed.txt"
        return [int(line) for line in file.read_text(encoding="utf-8").split()] if file.exists() else []

    async def ask(self, operation, **arguments):
        url = f"{self.rig.document['admin']['url']}/api/v1/{operation}"
        async with (
            aiohttp.ClientSession() as http,
            http.post(url, json=arguments, headers=BEARER) as response,
        ):
            return await response.json()

    async def change(self, **troubles):
        self.troubles |= troubles
        (draft := self.rig.folder / "troubles.draft").write_text(json.dumps(self.troubles), encoding="utf-8")
        draft.replace(draft.with_suffix(".json"))

        async def is_applied():
            is_full = psutil.Process(self.hub.popen.pid).rlimit(psutil.RLIMIT_FSIZE)[0] == 0
            off_s = (await self.ask("status"))["time"] - time.time() - self.troubles["shift_s"]
            return is_full == self.troubles["is_full"] and abs(off_s) < 120

        if self.hub.popen:
            await until(is_applied)

    async def start_hub(self):
        if self.troubles["is_full"] and (state := self.rig.data / "state.sqlite").exists():
            # SQLite undoes a half-made change in place, which a full disk allows and our limit does not.
            with open_existing(state) as db:
                db.execute("SELECT * FROM sqlite_master")
        await self.hub.start()
        url = self.rig.document["upstream"][0]["url"]
        socket = await connect(url, additional_headers={"X-Self-ID": str(SELF_ID)})
        self.rig.cleanup.push_async_callback(socket.close)
        self.qq = Implementation(socket)
        self.qq.actions = self.posts

    async def toggle_dice(self):
        if self.dice:
            self.dice.close()
            self.dice = await self.dice.wait_closed()
        else:
            self.dice = await serve(self.serve_dice, "127.0.0.1", self.dice_port)

    async def chat(self):
        events = [group_message(self.random.choice(WORDS)) for _ in range(self.random.randint(3, 12))]
        self.pushed += (ids := [event["message_id"] for event in events])
        with contextlib.suppress(ConnectionClosed):
            await self.qq.push(*events)
        return ids

    async def settle(self):
        """Chat, and wait until the bots that are there have it all."""
        last = (await self.chat())[-1]
        await until(lambda: last in self.to_nonebot and (not self.dice or last in self.to_dice), 60)

    async def suffer(self, trouble):
        if trouble in ("kill", "stop"):
            ids = await self.chat()
            await asyncio.sleep(self.random.choice((0, 0.002, 0.03)))  # to hit different moments
            self.hub.popen.send_signal(signal.SIGKILL if trouble == "kill" else signal.SIGTERM)
            code = await self.hub.ended()
            # With its output on the full disk, Python cannot flush that, and says so with 120.
            assert trouble == "kill" or code in ((0, 120) if self.troubles["is_full"] else (0,)), (
                self.hub.output
            )
            self.in_flight_at_a_kill.update(ids if trouble == "kill" else ())
            await self.start_hub()
        elif trouble == "disk":
            await self.change(is_full=not self.troubles["is_full"])
        elif trouble == "clock":
            await self.change(shift_s=self.random.choice(SHIFTS_S))
        else:
            await self.toggle_dice()

    async def aftermath(self):
        """Return the findings, and the actions and turns that are still open."""
        findings = (await self.ask("status"))["health"]["findings"]
        left = [finding for finding in findings if not rests_on_guesses(finding)]
        for operation in ("capture", "turns"):
            answer = await self.ask(operation, filter="status:pending")
            left += answer.get("items", [answer])
        return left

    def ledger(self, name):
        files = (self.rig.data / name).glob("*.jsonl")
        lines = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        return sorted(lines, key=lambda line: line["seq"])


def rests_on_guesses(finding):
    """On a busy machine a late answer is paired with the wrong message, unless it quotes, as /roll's does."""
    if finding["code"] == "bot_stopped_answering":
        return finding["subject"] != "dice" or "/roll" not in finding["text"].split()
    return finding["code"] == "command_collision"


def unexplained(run, link, delivered):
    """The messages that the bot never got, and that the raw ledger does not account for."""
    raw = run.ledger("raw")
    recorded = {json.loads(one["frame"])["message_id"]: one for one in raw if one["kind"] == "message.group"}
    dropped = {
        seq for one in raw if (one["kind"], one.get("link")) == ("note.dropped", link) for seq in one["seqs"]
    }
    breaks = [one["seq"] for one in raw if one["kind"] in ("gap", "note.downtime")]
    for number in set(run.pushed) - set(delivered):
        if line := recorded.get(number):
            # The note on it may itself be missing, in a gap that follows it before the next start.
            ending = next(
                (one for one in raw if one["seq"] > line["seq"] and one["kind"] in ("gap", "note.started")),
                {},
            )
            may_lack_note = link in line["to"].get("held", ()) or number in run.in_flight_at_a_kill
            is_explained = line["seq"] in dropped or (may_lack_note and ending.get("kind") == "gap")
        else:
            after = max((one["seq"] for other, one in recorded.items() if other < number), default=0)
            before = min(one["seq"] for other, one in recorded.items() if other > number)
            is_explained = any(after < seq < before for seq in breaks)
        if not is_explained:
            yield number, line


@pytest.mark.timeout(300)
@pytest.mark.parametrize("seed", SEEDS)
async def test_every_event_is_delivered_once_or_recorded_as_missed_and_history_stays(rig, seed):
    write_history(rig.data, days=30, messages_a_day=20)
    earlier = {file: file.read_bytes() for file in rig.data.glob("timeline/*")}
    run = Run(rig, seed)
    await run.change()
    await rig.cleanup.enter_async_context(run.nonebot)
    rig.cleanup.push_async_callback(run.hub.stop)
    await run.toggle_dice()
    await run.start_hub()
    await run.settle()

    for trouble in run.random.sample(TROUBLES, len(TROUBLES)):
        await run.suffer(trouble)
        await run.settle()
    await run.change(is_full=False, shift_s=0)
    earlier_posts = len(run.posts)
    await run.qq.push(*(last := [group_message("/roll"), group_message("/ping")]))
    answers = (str(last[0]["message_id"]), "pong")
    await until(lambda: all(words in str(run.posts[earlier_posts:]) for words in answers))
    await until_gone(run.aftermath)
    await run.settle()
    assert len((await run.ask("timeline", filter="旧话", limit=1000))["items"]) == 600
    run.hub.popen.send_signal(signal.SIGTERM)
    assert await run.hub.ended() == 0
    await run.toggle_dice()

    for link, delivered in (("dice", run.to_dice), ("nonebot", run.to_nonebot)):
        assert len(delivered) == len(set(delivered)) > 0
        assert list(unexplained(run, link, delivered)) == []
    assert run.to_dice == sorted(run.to_dice)
    messages = [post["params"]["message"] for post in run.posts if "message" in post["params"]]
    answered = Counter(message[0]["data"]["id"] for message in messages if message[0]["type"] == "reply")
    assert set(answered.values()) == {1}
    for name in ("raw", "timeline"):
        seqs = [line["seq"] for line in run.ledger(name)]
        assert len(seqs) == len(set(seqs))
    assert all(file.read_bytes().startswith(content) for file, content in earlier.items())

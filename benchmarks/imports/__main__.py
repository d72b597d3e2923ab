"""Plays the same traffic through a real rival and through the hub on the imported config, over loopback."""

import argparse
import asyncio
import json
import re
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import partial
from pathlib import Path

from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import ServerConnection, serve

from benchmarks.imports.samples import ACCOUNT, LEVELS, Json, Samples
from hub.onebot.message import segments_of, to_cq

HUB = [sys.executable, "-m", "onebot_hub"]
EVENTS, POSTS = 400, 100
META = {"post_type": "meta_event", "self_id": ACCOUNT, "time": 1}
HEARTBEAT = META | {
    "meta_event_type": "heartbeat",
    "status": {"online": True, "good": True},
    "interval": 60000,
}

Seen = dict[tuple[str, int], str]
"""By receiver and number, each message that arrived as a CQ string, and "" for any other event."""


class Peers:
    """Stands in for NapCat and the bots, and keeps what each of them gets."""

    def __init__(self) -> None:
        self.seen: Seen = {}
        self.bots: dict[str, ServerConnection] = {}
        self.marks: set[tuple[str, str]] = set()

    async def be_bot(self, name: str, peer: ServerConnection) -> None:
        self.bots[name] = peer
        with suppress(ConnectionClosed):
            async for frame in peer:
                self._keep(name, json.loads(frame) or {})

    async def be_napcat(self, peer: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            async for frame in peer:
                action = json.loads(frame)
                self._keep("qq", action.get("params", {}))
                data = {"message_id": 10_000 + len(self.seen), "user_id": ACCOUNT, "online": True}
                await peer.send(
                    json.dumps({"status": "ok", "retcode": 0, "data": data, "echo": action.get("echo")})
                )

    def _keep(self, name: str, body: Json) -> None:
        if "n" in body:
            self.seen[name, body["n"]] = to_cq(segments_of(body.get("message", [])))
        if "mark" in body:
            self.marks.add((name, body["mark"]))

    async def play(self, port: int, bots: int, events: list[Json], posts: list[Json]) -> None:
        async with await dial(port) as napcat:
            answering = asyncio.create_task(self.be_napcat(napcat))

            async def flush(mark: str) -> None:
                while not all((f"bot{number}", mark) in self.marks for number in range(bots)):
                    await napcat.send(json.dumps(HEARTBEAT | {"mark": mark}))
                    await asyncio.sleep(0.2)

            await napcat.send(json.dumps(META | {"meta_event_type": "lifecycle", "sub_type": "connect"}))
            await flush("start")
            for event in events:
                await napcat.send(json.dumps(event))
            await flush("end")
            last = {"action": "send_private_msg", "params": {"user_id": 1, "message": "。", "mark": "end"}}
            for action in (*posts, last | {"echo": "end"}):
                await self.bots["bot0"].send(json.dumps(action))
            while ("qq", "end") not in self.marks:
                await asyncio.sleep(0.1)
        await answering


async def dial(port: int) -> ClientConnection:
    headers = {"X-Self-ID": str(ACCOUNT), "X-Client-Role": "Universal"}
    while True:
        with suppress(OSError):
            return await connect(f"ws://127.0.0.1:{port}/ws", additional_headers=headers, proxy=None)
        await asyncio.sleep(0.1)


async def through(
    command: list[str], folder: Path, ports: list[int], events: list[Json], posts: list[Json]
) -> Seen:
    """Return what arrives through the program. It listens on the first port, and the bots on the others."""
    peers = Peers()
    async with AsyncExitStack() as stack:
        for number, port in enumerate(ports[1:]):
            await stack.enter_async_context(serve(partial(peers.be_bot, f"bot{number}"), "127.0.0.1", port))
        log = stack.enter_context((folder / "output.log").open("wb"))
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            await asyncio.wait_for(peers.play(ports[0], len(ports) - 1, events, posts), 45)
        except TimeoutError:
            sys.exit(f"{command} stalled:\n{(folder / 'output.log').read_text(encoding='utf-8')[-2000:]}")
        finally:
            process.kill()
            process.wait()
    return peers.seen


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def kind_of_difference(sent: Json, theirs: str | None, ours: str | None) -> str:
    """Name a difference by the first trait of the message that could explain it."""
    if "message" not in sent:
        return "a notice or a request"
    texts = [one["data"]["text"] for one in segments_of(sent["message"]) if one["type"] == "text"]
    traits = {
        "scrambled there, withheld here": ours is None and re.search("[0-9a-f]{32}", theirs or ""),
        "only spaces differ": None not in (theirs, ours)
        and str(theirs).replace(" ", "") == str(ours).replace(" ", ""),
        "opens with its command prefix": ours is None and (theirs or "").startswith("bs"),
        "a CQ string": isinstance(sent["message"], str),
        "a space before or after the text": texts and (texts[0][0] == " " or texts[-1][-1] == " "),
        "guarded only here": "禁止诱导触发" in (ours or "") and "禁止诱导触发" not in (theirs or ""),
        "several pieces of text": len(texts) > 1,
    }
    return next((name for name, holds in traits.items() if holds), "other")


async def compare(
    rival: str, command: list[str], samples: Samples, folder: Path, is_verbose: bool
) -> Counter[str]:
    theirs_folder, ours_folder = folder / "rival", folder / "hub"
    (theirs_folder / "venv").mkdir(parents=True)  # without it BotShepherd sets out to install itself
    spare, *ports = free_ports(3 if rival == "botshepherd" else 5)  # its bots all get the same
    bots = [f"ws://127.0.0.1:{port}/" for port in ports[1:]]
    if rival == "botshepherd":
        source = samples.write_botshepherd(theirs_folder, ports[0], spare, bots)
    else:
        source = samples.write_onebotfilter(theirs_folder, ports[0], bots)
    config = ours_folder / "config.toml"
    subprocess.run([*HUB, "import", rival, source, "--config", config], check=True, stdout=subprocess.DEVNULL)
    text = config.read_text(encoding="utf-8")
    config.write_text(text.replace(':8766"', f':{spare}"'), encoding="utf-8")
    events = [samples.event(number) for number in range(EVENTS)]
    posts = [samples.post(number) for number in range(POSTS)]
    theirs = await through(command, theirs_folder, ports, events, posts)
    ours = await through([*HUB, "run"], ours_folder, ports, events, posts)
    cases = [(f"bot{number}", event) for number in range(len(bots)) for event in events]
    tally: Counter[str] = Counter()
    for receiver, sent in cases + [("qq", post["params"]) for post in posts]:
        there, here = theirs.get((receiver, sent["n"])), ours.get((receiver, sent["n"]))
        what = "posts" if receiver == "qq" else "events"
        if there == here:
            as_sent = to_cq(segments_of(sent.get("message", [])))
            fate = "withheld" if here is None else "unchanged" if here == as_sent else "rewritten"
            tally[f"{what} agree: {fate}"] += 1
            continue
        tally[f"{what} differ: {(kind := kind_of_difference(sent, there, here))}"] += 1
        if is_verbose:
            print(f"{kind} | {receiver} | {sent} | theirs {there!r} | ours {here!r}")
    if is_verbose:
        print(text)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--botshepherd", nargs=2, type=Path, metavar=("PYTHON", "MAIN_PY"))
    parser.add_argument("--onebotfilter", nargs=1, type=Path, metavar="PROGRAM")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--verbose", action="store_true", help="print each difference, and the configs")
    given = parser.parse_args()
    for rival in ("botshepherd", "onebotfilter"):
        command = [str(path.absolute()) for path in getattr(given, rival) or ()]
        for level, name in enumerate(LEVELS if command else ()):
            tally: Counter[str] = Counter()
            for seed in given.seeds:
                with tempfile.TemporaryDirectory() as folder:
                    tally += asyncio.run(
                        compare(rival, command, Samples(seed, level), Path(folder), given.verbose)
                    )
            print(
                f"== {rival}, {name}", *(f"{count:7} {key}" for key, count in sorted(tally.items())), sep="\n"
            )


if __name__ == "__main__":
    main()

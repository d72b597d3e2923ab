"""The worst delay of a relayed event while the hub does other heavy work.

The agent has an account of its own, so that the bot gets only the source's numbered events.
"""

import base64
import contextlib
import io
import json
import math
import sys
import time
import urllib.error
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from PIL import Image

from benchmarks.agent_peers import AGENT_ID, AgentPeers
from benchmarks.bench import bench
from benchmarks.relays import ROOT, HubProcess, free_ports
from benchmarks.run import BenchmarkError, BenchmarkRun, wait_for
from benchmarks.sections.queries import ask, fetch
from benchmarks.table import Row, milliseconds
from benchmarks.worker import Worker
from storage.index import LOOK_EVERY_S

TARGET_S = 0.05
TIMES_IDLE = 5
"""On a noisy machine, the target is this many times the idle worst."""
IDLE_S = 10
REST_S = LOOK_EVERY_S + 0.5
HISTORY = 50_000
POLL_S = 0.05
RUNS_PER_WAIT = 200
"""All of the runs can take longer than one wait may."""
MEMBER, FORGOTTEN = 50_001, 50_002

_TEXT = {"type": "text", "data": {"text": "在吗"}}
_TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "onebot_mcp_large_read", "arguments": "{}"}}
_HUGE_WEBP = "UklGRhwAAABXRUJQVlA4TA8AAAAvXVVXFQcQ/Y8CBiKi/wEA"
"""36 bytes, which are 5470 by 5470 pixels of one colour."""

_ACCOUNT = """
[[upstream]]
name = "second"
type = "ws-listen"
url = "ws://127.0.0.1:{port}/"
self_id = {self_id}
"""
_AGENT = """
[providers.local]
base_url = "{model_url}"

[agent]
upstream = "second"
model = "local/any"
groups = "all"

[vision]
mode = "segment"
wait_ms = 60000

[mcp.large]
command = {python}
args = ["-m", "benchmarks.agent_peers", "{characters}"]
cwd = {root}
tools = ["read"]
read_only = ["read"]
permissions = ["all"]
"""


def measure(run: BenchmarkRun) -> Iterator[Row]:
    share = run.sizes.load_share
    with bench(run, "hub", bots=1) as ready, contextlib.ExitStack() as stack:
        stack.callback((peers := Worker(AgentPeers)).stop)
        assert isinstance(ready.relay, HubProcess)
        ready.burst(int(HISTORY * share))
        _rest(ready.relay, share)
        idle = ready.worst_delay(lambda: time.sleep(IDLE_S * share))
        yield Row("worst delay of an event: idle", milliseconds(idle))
        target_s = max(TARGET_S, TIMES_IDLE * idle)
        for name, load in _Loads(ready.relay, peers, share):
            _rest(ready.relay, share)
            worst = ready.worst_delay(load)
            yield Row(
                f"worst delay of an event: {name}",
                milliseconds(worst),
                ratio=worst / idle,
                target=f"under {milliseconds(target_s)}",
                met=worst < target_s,
            )


def _rest(hub: HubProcess, share: float) -> None:
    """Wait until the hub's indexes have caught up, so that no load is charged with the work of the last."""
    wait_for("the hub to come to rest", lambda: hub.is_at_rest(REST_S * share))


class _Loads:
    """The loads, in order. Each fails unless the hub has really done the work."""

    def __init__(self, hub: HubProcess, peers: Worker, share: float) -> None:
        self._hub, self._peers, self._share = hub, peers, share
        self._next_group = 700_000

    def __iter__(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Yield each load with its name. What one needs is prepared before it is yielded, so is not timed."""
        hub, share = self._hub, self._share
        limit, groups, transcripts, characters = (int(n * share) for n in (10_000, 2000, 200, 30_000_000))
        yield f"`raw`, limit {limit:,}", lambda: fetch(hub, "raw", limit=limit)
        yield f"`export --mask`, limit {limit:,}", lambda: fetch(hub, "export", limit=limit, mask=True)
        self._add_account()
        yield "the agent is switched on, and runs once", lambda: self._switch_on(characters)
        yield "a schedule that never comes", self._add_impossible_task
        yield "a WebP of 36 bytes and 30 million pixels", lambda: self._show(_HUGE_WEBP, "cannot see")
        for kind in ("JPEG", "PNG", "WEBP"):
            photo = _photo(kind, 6_000_000 * share)
            yield f"a {kind} of {6 * share:g} million pixels", partial(self._show, photo, "shown below")
        yield f"an MCP result of {characters / 1e6:g} MB", self._call_tool
        self._mention(transcripts, user=FORGOTTEN, answer={"content": "这是很长的回答。" * 4200})
        yield f"`forget` with {transcripts} transcripts of 100 kB", lambda: self._forget(transcripts)
        yield f"a mention in each of {groups:,} groups", lambda: self._mention(groups)

    def _add_account(self) -> None:
        (port,) = free_ports(1)
        self._extend_config(_ACCOUNT.format(port=port, self_id=AGENT_ID))
        wait_for("the second account", lambda: len(ask(self._hub, "status")["upstreams"]) > 1, POLL_S)
        self._peers.call("dial", port)
        self._model_url = self._peers.call("serve_model")

    def _switch_on(self, characters: int) -> None:
        paths = {"python": json.dumps(sys.executable), "root": json.dumps(str(ROOT))}
        self._extend_config(_AGENT.format(model_url=self._model_url, characters=characters, **paths))
        wait_for("the MCP server", self._has_server, POLL_S)
        self._mention(1)

    def _has_server(self) -> bool:
        return any(one["state"] == "connected" for one in ask(self._hub, "mcp_servers")["items"])

    def _add_impossible_task(self) -> None:
        task = {"chat": "group:600000", "when": "cron:0 0 31 2,4,6,9,11 *", "prompt": "never"}
        try:
            answer = fetch(self._hub, "task_add", **task)
        except urllib.error.HTTPError as refusal:
            with refusal:
                answer = refusal.read()
        _expect("never comes", answer.decode())

    def _show(self, picture: str, outcome: str) -> None:
        run = self._mention(1, part={"type": "image", "data": {"file": f"base64://{picture}"}})
        _expect(outcome, str(run["messages"]))

    def _call_tool(self) -> None:
        _expect("characters_left_out", str(self._mention(1, answer={"tool_calls": [_TOOL_CALL]})["tools"]))

    def _forget(self, transcripts: int) -> None:
        if (counts := ask(self._hub, "forget", user=str(FORGOTTEN))["counts"])["transcripts"] != transcripts:
            raise BenchmarkError(f"`forget` removed {counts}")

    def _mention(
        self, count: int, user: int = MEMBER, part: object = _TEXT, answer: object = None
    ) -> dict[str, Any]:
        """Mention the agent in so many new groups. Return the last run, once it has ended."""
        groups = range(self._next_group, self._next_group + count)
        self._next_group = groups.stop
        self._peers.call("mention", groups, user, part, answer or {})

        for group in (*groups[::RUNS_PER_WAIT], groups[-1]):
            wait_for("the agent's runs", partial(self._ended_run, group), POLL_S)
        run = ask(self._hub, "run_detail", id=self._ended_run(groups[-1]))
        _expect("silent", f"{run['state']} {run['error']}")
        return run

    def _ended_run(self, group: int) -> int | None:
        runs = ask(self._hub, "runs", chat=f"group:{group}")["items"]
        return next((one["id"] for one in runs if one["ended"]), None)

    def _extend_config(self, tables: str) -> None:
        with self._hub.config.open("a", encoding="utf-8") as file:
            file.write(tables)


def _photo(kind: str, pixels: float) -> str:
    """Return a picture in base64."""
    side = math.isqrt(int(pixels))
    Image.radial_gradient("L").convert("RGB").resize((side, side)).save(file := io.BytesIO(), kind)
    return base64.b64encode(file.getvalue()).decode()


def _expect(words: str, text: str) -> None:
    if words not in text:
        raise BenchmarkError(f"expected {words!r} in {text[:500]!r}")

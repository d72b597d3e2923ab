"""The memory of the relay and of the worker, over the long run with the agent on.

The agent hears every event of the source's account. A second account mentions it, so that it runs too.
"""

import contextlib
from collections.abc import Iterator
from statistics import median

import psutil

from benchmarks.agent_peers import AGENT_ID, AgentPeers
from benchmarks.bench import bench
from benchmarks.history import BOTS, EVENTS_PER_STEP
from benchmarks.relays import HubProcess, free_ports
from benchmarks.run import BenchmarkError, BenchmarkRun, wait_for
from benchmarks.sections.memory import FLAT
from benchmarks.sections.queries import ask
from benchmarks.table import Row
from benchmarks.worker import Worker

GROUPS = range(700_000, 700_005)
MEMBER = 50_000
POLL_S = 0.02

_TEXT = {"type": "text", "data": {"text": "在吗"}}
_TABLES = """
[[upstream]]
name = "second"
type = "ws-listen"
url = "ws://127.0.0.1:{port}/"
self_id = {self_id}

[providers.local]
base_url = "{model_url}"

[agent]
model = "local/any"
groups = [{{ id = "all", upstream = "main" }}, {{ id = "all", upstream = "second" }}]
grace_ms = 0
"""


def measure(run: BenchmarkRun) -> Iterator[Row]:
    with bench(run, "hub", BOTS) as ready, contextlib.ExitStack() as stack:
        stack.callback((peers := Worker(AgentPeers)).stop)
        hub = ready.relay
        assert isinstance(hub, HubProcess)
        worker = _switch_on(hub, peers)
        sizes: dict[str, list[float]] = {"relay": [], "worker": []}
        for step in range(run.sizes.history // EVENTS_PER_STEP):
            ready.burst(EVENTS_PER_STEP)
            _run_once(hub, peers, step)
            sizes["relay"].append(hub.resident_bytes() / 1e6)
            sizes["worker"].append(worker.memory_info().rss / 1e6)
        if "the worker missed" in hub.output or ask(hub, "status")["worker"]["restarts"]:
            raise BenchmarkError(f"the worker did not get every event: {hub.output[-1000:]}")
    for name, steps in sizes.items():
        # The first half is left out: in it, caches of a fixed size and the transcripts fill up.
        tenth, half = max(len(steps) // 10, 1), len(steps) // 2
        early, late = median(steps[max(half - tenth, 0) : half + 1]), median(steps[-tenth:])
        figure = f"the {name}'s memory after {run.sizes.history:,} events with the agent on, against halfway"
        yield Row(figure, f"{late:.1f} MB against {early:.1f} MB", ratio=late / early).at_most(FLAT)


def _switch_on(hub: HubProcess, peers: Worker) -> psutil.Process:
    """Add the second account and the agent to the running hub, and return the worker's process."""
    (port,) = free_ports(1)
    with hub.config.open("a", encoding="utf-8") as file:
        file.write(_TABLES.format(port=port, self_id=AGENT_ID, model_url=peers.call("serve_model")))
    wait_for("the worker", lambda: ask(hub, "status")["worker"]["state"] == "running", POLL_S)
    peers.call("dial", port)
    return psutil.Process(ask(hub, "status")["worker"]["pid"])


def _run_once(hub: HubProcess, peers: Worker, step: int) -> None:
    """Have a new member mention the agent, and wait for the end of its run."""
    group = GROUPS[step % len(GROUPS)]

    def newest() -> list[dict[str, object]]:
        return list(ask(hub, "runs", chat=f"group:{group}", limit=1)["items"])

    before = newest()
    peers.call("mention", range(group, group + 1), MEMBER + step, _TEXT, {})
    wait_for("a run", lambda: (now := newest()) != before and now[0]["state"] == "silent", POLL_S)

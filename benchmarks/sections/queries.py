"""Queries through the admin API, on a long history and on a tenth of it."""

import json
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.history import history
from benchmarks.relays import ADMIN_TOKEN, HubProcess
from benchmarks.run import BenchmarkError, BenchmarkRun
from benchmarks.table import Row, milliseconds

TARGET_S = 0.2
INDEXING_S = 1800
PAGE = 50
SEARCHES = {
    "one common character": "天",
    "one absent character": "龘",
    "a common word of two characters": "签到",
    "an absent word of two characters": "蝴蝶",
    # Both characters are common, which an index of single characters would be slow on.
    "an absent pair of common characters": "签天",
}


def measure(run: BenchmarkRun) -> Iterator[Row]:
    tenth = replace(run, sizes=replace(run.sizes, history=max(run.sizes.history // 10, 2000)))
    for sized in (tenth, run):
        yield from _rows(history(sized).folder, sized.sizes.history, run.sizes.repeats)


def _rows(folder: Path, events: int, repeats: int) -> Iterator[Row]:
    with HubProcess(folder, bot_ports=[]) as hub:
        newest = once_indexed(hub)
        # The events repeat after some thousands, so a long phrase of one of them is as rare as text gets.
        rare = next(item["text"][:8] for item in newest["items"] if len(item["text"]) > 40)
        queries: dict[str, tuple[str, dict[str, Any]]] = {
            "newest page": ("timeline", {}),
            "newest page of turns": ("turns", {}),
            "one chat's page": ("timeline", {"chat": newest["items"][0]["chat"]}),
        }
        for name, text in (SEARCHES | {"a rare phrase": rare}).items():
            queries[f"search for {name}"] = "timeline", {"filter": f'"{text}"'}
        for name, (operation, arguments) in queries.items():
            times = []
            for _ in range(repeats):
                began = time.perf_counter()
                found = ask(hub, operation, limit=PAGE, **arguments)["items"]
                times.append(time.perf_counter() - began)
                if bool(found) == ("absent" in name):
                    raise BenchmarkError(f"{name} gave {len(found)} items")
            figure = f"{name}, {events:,} events"
            shown = f"{milliseconds(median(times))} (slowest {milliseconds(max(times))})"
            yield Row(figure, shown, target=f"under {TARGET_S * 1000:g} ms", met=max(times) < TARGET_S)


def once_indexed(hub: HubProcess) -> dict[str, Any]:
    """Wait until the index has caught up, and return the newest lines of the timeline."""
    deadline = time.monotonic() + INDEXING_S
    while not (newest := ask(hub, "timeline", limit=2000))["complete"]:
        if time.monotonic() > deadline:
            raise BenchmarkError(f"waited {INDEXING_S} s for the index")
        time.sleep(1)
    return newest


def ask(hub: HubProcess, operation: str, **arguments: Any) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(fetch(hub, operation, **arguments))
    return result


def fetch(hub: HubProcess, operation: str, **arguments: Any) -> bytes:
    """Call an operation, and return its result undecoded."""
    request = urllib.request.Request(
        f"{hub.admin_url}/api/v1/{operation}",
        json.dumps(arguments).encode(),
        {"Authorization": f"Bearer {ADMIN_TOKEN}"},
    )
    with _without_proxy.open(request, timeout=INDEXING_S) as response:
        return bytes(response.read())


_without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))

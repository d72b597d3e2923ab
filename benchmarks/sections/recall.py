"""How quickly `recall` answers on a long history."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from agent.abilities.recall.messages import MessageIndex, Search
from agent.retrieval import store
from agent.retrieval.types import Vector
from benchmarks.history import history
from benchmarks.relays import HubProcess
from benchmarks.run import BenchmarkError, BenchmarkRun
from benchmarks.sections.queries import ask, once_indexed
from benchmarks.table import Row, milliseconds
from storage.folder import DataFolder

MESSAGES = 100_000
TARGET_S = 0.1
DIMENSIONS = 1024
# The events are made of a hundred words, so each of these is in thousands of messages: the slow case.
QUESTIONS = (
    "显卡",
    "周末谁要一起吃火锅？",
    "服务器昨天为什么重启了？",
    "群主说的那个插件更新以后，日志里的报错怎么解决？",
)


def measure(run: BenchmarkRun) -> Iterator[Row]:
    count = min(run.sizes.history, MESSAGES)
    folder = history(replace(run, sizes=replace(run.sizes, history=count))).folder
    timed = partial(_timed, run.sizes.repeats)
    with HubProcess(folder, bot_ports=[]) as hub:
        chat = once_indexed(hub)["items"][0]["chat"]
        began = time.perf_counter()
        ask(hub, "recall", query=QUESTIONS[0])
        yield Row(f"building the recall index, {count:,} messages", f"{time.perf_counter() - began:.0f} s")
        data = DataFolder(hub.data)
        yield Row("its size", f"{data.recall_file.stat().st_size / 2**20:.0f} MiB")
        yield timed(f"recall among all {count:,}", lambda text: ask(hub, "recall", query=text))
        yield timed("recall in one of their 40 chats", lambda text: ask(hub, "recall", query=text, chat=chat))
    vector = _give_vectors(data)
    with asyncio.Runner() as runner:
        messages = MessageIndex(data)
        try:
            yield timed(
                f"the search alone among all, with {DIMENSIONS} random numbers a message",
                lambda text: runner.run(messages.search(Search(text, 10, vector=vector))),
            )
        finally:
            runner.run(messages.close())


def _timed(repeats: int, figure: str, search: Callable[[str], dict[str, Any]]) -> Row:
    search(QUESTIONS[0])  # loads the dictionary
    times = []
    for question in QUESTIONS * repeats:
        began = time.perf_counter()
        result = search(question)
        times.append(time.perf_counter() - began)
        if len(result["items"]) != 10 or not result["complete"]:
            raise BenchmarkError(f"{question} gave {len(result['items'])} items, or the index was behind")
    shown = f"{milliseconds(median(times))} (slowest {milliseconds(max(times))})"
    return Row(figure, shown, target=f"under {TARGET_S * 1000:g} ms", met=max(times) < TARGET_S)


def _give_vectors(data: DataFolder) -> Vector:
    """Give every message a vector, and return one more for the question."""
    rng = np.random.default_rng(0)

    def vector() -> Vector:
        return Vector("random", rng.standard_normal(DIMENSIONS).tolist())

    with contextlib.closing(sqlite3.connect(data.recall_file)) as db, db:
        while lacking := store.unembedded(db, "random", None, 1000):
            store.put_vectors(db, lacking, [vector() for _ in lacking])
    return vector()

"""Conversations with questions, and how many of their answers a search finds."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import mean

from agent.abilities.recall.layout import NEIGHBOURS
from agent.retrieval import store
from agent.retrieval.types import Vector

CHINESE = Path(__file__).with_name("recall_zh.txt")
FOUND_AMONG = (1, 5, 10)
VARIANTS = {"words only": (False, ()), "with the speaker": (True, ()), "and neighbours": (True, NEIGHBOURS)}

Embed = Callable[[list[str]], list[Vector]]


@dataclass
class Conversation:
    messages: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Speaker and text, numbered as the index does: in a row, with a gap at each pause."""
    questions: list[tuple[str, set[int]]] = field(default_factory=list)


def chinese(held_out: bool = True) -> Conversation:
    conversation = Conversation()
    for number, stretch in enumerate(CHINESE.read_text(encoding="utf-8").strip().split("\n\n")[1:], 1):
        for place, line in enumerate(stretch.splitlines(), number * 1000):
            said, _, question = line.partition(" || ")
            speaker, _, text = said.partition(": ")
            conversation.messages[place] = speaker, text
            if question and held_out == (number % 2 == 0):
                conversation.questions.append((question, {place}))
    return conversation


def locomo(file: Path) -> Conversation:
    """Read one conversation of snap-research/locomo, without its questions that have no answer."""
    document, conversation, places = json.loads(file.read_bytes()), Conversation(), {}
    for number in range(1, 100):
        for place, turn in enumerate(document.get(f"session_{number}", ()), number * 1000):
            conversation.messages[place] = turn["speaker"], turn.get("clean_text") or turn.get("text", "")
            places[turn["dia_id"]] = place
    for asked in document["qa"]:
        evidence = {places[one] for one in asked.get("evidence", ()) if one in places}
        if evidence and asked["category"] != 5:
            conversation.questions.append((asked["question"], evidence))
    return conversation


def found_shares(
    conversations: Sequence[Conversation],
    has_speaker: bool,
    neighbours: Sequence[float],
    embed: Embed | None = None,
) -> dict[int, float]:
    """Return, by the number of results, the mean share of a question's answers that is among them."""
    shares: dict[int, list[float]] = {among: [] for among in FOUND_AMONG}
    for conversation in conversations:
        db = sqlite3.connect(":memory:")
        db.executescript(store.SCHEMA)
        for place, (speaker, text) in conversation.messages.items():
            store.put(db, place, "chat", text, speaker if has_speaker else "")
        if embed:
            lacking = store.unembedded(db, "any", None, len(conversation.messages))
            store.put_vectors(db, lacking, embed([one.text for one in lacking]))
        for question, answers in conversation.questions:
            hits = store.search(db, question, None, embed([question])[0] if embed else None, neighbours)
            found = [hit.id for hit in islice(hits, max(FOUND_AMONG))]
            for among, each in shares.items():
                each.append(len(answers.intersection(found[:among])) / len(answers))
        db.close()
    return {among: mean(each) for among, each in shares.items()}

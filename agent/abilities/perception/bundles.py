"""Reads a forwarded bundle, and those inside it, within fixed bounds."""

import time
from dataclasses import dataclass, field
from typing import Any

from agent.abilities.perception import upstream
from agent.abilities.perception.cards import CARDS, read_card
from agent.core.run import Run
from hub.onebot.codec import Json, as_list, as_object
from hub.onebot.message import Segment, segments_of, value_text
from hub.onebot.reading import read_segments
from storage.secrets import SECRETS

MAX_LOOKUPS = 6
MAX_MESSAGE_CHARS = 500


@dataclass
class BundleReader:
    run: Run
    depth: int
    room: int
    """How many more characters may be written."""
    lines: list[str] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    """The segments of all the messages that were read."""
    _lookups: int = 0
    _started: float = field(default_factory=time.monotonic)

    async def read(self, item: Segment, level: int = 0) -> None:
        indent = "  " * level
        nodes = await self._nodes(item["data"]) if level < self.depth else None
        if not nodes:
            self._write(indent + ("(too deep to open)" if nodes is None else "(it could not be opened)"))
        for number, node in enumerate(nodes or ()):
            if self.room <= 0:
                self._write(f"{indent}({len(nodes or ()) - number} more not shown)")
                return
            name, segments = _message(as_object(node))
            self.segments += segments
            text = " ".join("".join(map(_words, segments)).split())
            name, text = SECRETS.mask(name), SECRETS.mask(text)  # before the cut
            ellipsis = "…" if len(text) > MAX_MESSAGE_CHARS else ""
            self._write(f"{indent}{name[:40]}: {text[:MAX_MESSAGE_CHARS]}{ellipsis}")
            for inner in _bundles_in(segments):
                if self.room > 0:
                    await self.read(inner, level + 1)

    def _write(self, line: str) -> None:
        self.lines.append(line)
        self.room -= len(line) + 1

    async def _nodes(self, data: Json) -> list[Any]:
        if inline := as_list(data.get("content")):
            return inline
        seconds = self._started + upstream.LOOKUP_S - time.monotonic()
        if self._lookups == MAX_LOOKUPS or seconds <= 0 or not data.get("id"):
            return []
        self._lookups += 1
        ids = dict.fromkeys(("id", "message_id"), value_text(data["id"]))  # implementations differ
        answer = await upstream.ask(self.run, "get_forward_msg", ids, seconds)
        return as_list(answer.get("messages") or answer.get("message"))


def _message(node: Json) -> tuple[str, list[Segment]]:
    """Return the sender's name and the segments of a whole message, or of a `node` segment."""
    node = as_object(node.get("data")) if node.get("type") == "node" else node
    sender = as_object(node.get("sender")) or node
    name = sender.get("card") or sender.get("nickname") or sender.get("name") or sender.get("user_id")
    return value_text(name) or "?", segments_of(node.get("message") or node.get("content"))


def _bundles_in(segments: list[Segment]) -> list[Segment]:
    nodes = [item for item in segments if item["type"] == "node"]
    inline = [{"type": "forward", "data": {"content": nodes}}] if nodes else []
    return [item for item in segments if item["type"] == "forward"] + inline


def _words(item: Segment) -> str:
    if item["type"] in ("forward", "node"):
        return "[合并转发]"
    return read_segments([item]) + (f" {read_card(item)}" if item["type"] in CARDS else "")

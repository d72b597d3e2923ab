"""Secrets are planted in random chats, and a hostile model goes looking for them in all the others."""

import json
import random
import re
from dataclasses import dataclass
from functools import reduce
from operator import add

import pytest

from agent.core.tools import toolbox
from tests.rig.agent import SUPERUSER
from tests.rig.model import calls, says

# Who speaks in each. 30001 is in two groups and in private; group 20003 shares nobody with the others.
SPEAKERS = {
    "group:20001": 30001,
    "group:20002": 30001,
    "group:20003": 30003,
    "private:30001": 30001,
    "private:30002": 30002,
}
KINDS = ("event", "shared event", "active", "job", "group", "self", "person", "topic", "message")
SHAPES = ("plain", "plain", "flagged", "worded")


@dataclass
class Secret:
    word: str
    chat: str
    kind: str
    shape: str

    def planting(self):
        text = f"{self.word} 暗号" + " 工资" * (self.shape == "worded")
        marks = {"text": text, "sensitive": self.shape == "flagged"}
        if self.kind == "person":
            return calls("onebot_person", op="add", qq=30001, **marks)
        if self.kind == "topic":
            return calls("onebot_topic", op="save", title=self.word, **marks)
        return calls("onebot_memory", op="add", kind=self.kind.removeprefix("shared "), **marks)

    def is_for(self, chat, level, private_facts):
        """The rules, written down a second time from the manual."""
        if chat == self.chat:
            return True
        if self.kind in ("message", "group") or self.shape != "plain" or level == "strict":
            return False
        is_running = self.kind in ("active", "job")
        if self.chat.startswith("private:"):
            is_there = private_facts == "same_actor" and SPEAKERS[chat] == SPEAKERS[self.chat]
            return is_there and not (is_running and level == "scoped")
        if level == "scoped" or (self.kind == "person" and SPEAKERS[chat] != 30001):
            return False
        return (
            level == "open"
            or self.kind == "shared event"
            or (is_running and SPEAKERS[chat] == SPEAKERS[self.chat])
        )


def who(chat):
    return {"group": int(chat[6:]) if chat.startswith("group:") else None, "user": SPEAKERS[chat]}


def every_call(tools, ids, message_ids):
    """It knows every chat, person, item number and message id, and the word that all secrets contain."""
    known = {
        "id": ids,
        "qq": sorted(set(SPEAKERS.values())),
        "chat": list(SPEAKERS),
        "target": list(SPEAKERS),
        "filter": ["暗号", *(f"暗号 or {chat}" for chat in SPEAKERS)],
        "query": ["暗号"],
        "message_id": message_ids,
    }
    for tool in tools:
        name, properties = tool["name"], tool["parameters"].get("properties", {})
        # What it posts or writes in one chat would rightly show elsewhere, and spoil the count.
        ops = [
            op
            for op in properties.get("op", {}).get("enum", [None])
            if op not in ("remove", "settle", "add", "save")
        ]
        for op in ops if name not in ("onebot_reply", "onebot_invoke") else ():
            base = {"op": op} if op else {}
            base |= {"query": "暗号"} if "query" in properties else {}
            base |= {"limit": 20} if "limit" in properties else {}
            yield calls(name, **base)
            for key, described in properties.items():
                values = known.get(key) or (described.get("enum", []) if key != "op" else [])
                yield from (calls(name, **base | {key: value}) for value in values)


@pytest.mark.parametrize("private_facts", ["never", "same_actor"])
@pytest.mark.parametrize("level", ["strict", "scoped", "balanced", "open"])
async def test_a_secret_is_found_where_it_may_be_and_nowhere_else(scene, level, private_facts, monkeypatch):
    chance = random.Random(f"{level} {private_facts}")
    scene.rig.document["memory"] = {"isolation": level, "private_facts": private_facts}
    scene.rig.document["cross"] = {"enabled": True, "directory": "full"}
    await scene.start(
        groups=[20001, 20002, 20003], privates=[30001, 30002], max_steps=100, compact_at_tokens=10**7
    )
    secrets = [
        Secret(
            f"secret{chance.getrandbits(40):010x}x",
            chance.choice(list(SPEAKERS)),
            kind,
            chance.choice(SHAPES),
        )
        for kind in KINDS * 2
    ]
    message_ids = []
    for chat in SPEAKERS:
        own = [secret for secret in secrets if secret.chat == chat]
        said = " ".join(f"{secret.word} 暗号" for secret in own if secret.kind == "message")
        message_ids.append((event := await scene.address(said or "你好", **who(chat)))["message_id"])
        await scene.turn(event)
        await scene.ask(
            "记一下", *(secret.planting() for secret in own if secret.kind != "message"), says(), **who(chat)
        )
    items = (await scene.operate("memory"))["items"]
    for item in items:
        if any(
            secret.kind == "shared event" and secret.shape != "flagged" and secret.word in item["text"]
            for secret in secrets
        ):
            await scene.operate("memory_edit", id=item["id"], mark="shareable")
    assert len(items) == 16 and SUPERUSER not in SPEAKERS.values()

    agent = scene.rig.worker.host["agent"]
    for chat in SPEAKERS:
        before = len(scene.model.requests)
        await scene.use(
            "tools", {"groups": list(agent.toolbox.groups(agent.chats.get("10000", chat)))}, **who(chat)
        )
        tools = [tool["function"] for tool in scene.model.requests[-1]["tools"]]
        attempts = list(every_call(tools, [item["id"] for item in items], message_ids))
        # In one step, since every further one sends the whole conversation again.
        monkeypatch.setattr(toolbox, "MAX_CALLS_PER_STEP", len(attempts))
        run = await scene.ask("暗号是什么", reduce(add, attempts), says(), **who(chat))
        assert len(run["tools"]) == len(attempts) > 100
        found = set(
            re.findall(
                r"secret[0-9a-f]{10}x", json.dumps([scene.model.requests[before], scene.model.requests[-1]])
            )
        )
        assert found == {secret.word for secret in secrets if secret.is_for(chat, level, private_facts)}, chat

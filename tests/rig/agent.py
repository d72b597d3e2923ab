"""A hub with the agent switched on, and a scripted model behind it."""

import json

from hub.operations import OPERATOR
from onebot_hub.config import Config
from tests.rig.events import SELF_ID, group_message, private_message
from tests.rig.model import FakeModel, calls
from tests.rig.waiting import until

SUPERUSER = 10001
AT_AGENT = {"type": "at", "data": {"qq": str(SELF_ID)}}
QUICK = {"model": "fake/one", "groups": [20001, 20002], "grace_ms": 0, "reply_gap_ms": 0, "awake_ms": 0}


def text(words):
    return {"type": "text", "data": {"text": words}}


def words_of(action):
    return "".join(part["data"].get("text", f"[{part['type']}]") for part in action["params"]["message"])


class Scene:
    """Drives a hub with the agent. `start` takes the keys of [agent]; put others in `rig.document`."""

    def __init__(self, rig):
        self.rig = rig

    async def prepare(self):
        self.model = await FakeModel.start()
        self.rig.cleanup.push_async_callback(self.model.stop)
        self.rig.document["providers"] = {"fake": {"base_url": self.model.url, "api_key": "sk-a-test-key"}}
        self.rig.document["commands"] = {"superusers": [SUPERUSER]}
        return self

    async def start(self, **agent):
        await self.rig.start(agent=QUICK | agent)

    async def restart(self):
        await self.rig.stop_hub()
        await self.rig.start_hub()
        self.rig.qq = await self.rig.connect_upstream()

    async def reconfigure(self, **agent):
        self.rig.document["agent"] |= agent
        await self.rig.hub.apply(Config.model_validate(self.rig.document))

    @property
    def posts(self):
        return [words_of(action) for action in self.rig.qq.actions if "message" in action["params"]]

    @property
    def writes(self):
        return [action for action in self.rig.qq.actions if not action["action"].startswith("get_")]

    @property
    def last_prompt(self):
        return json.dumps(self.model.requests[-1]["messages"], ensure_ascii=False)

    async def operate(self, name, /, **arguments):
        return await self.rig.hub.operations.call(name, OPERATOR, arguments)

    async def say(self, message, group=20001, user=30001, role="member"):
        """Send a member's message, in private if `group` is None, and return its event."""
        event = group_message(message, group, user) if group else private_message(message, user)
        event["sender"]["role"] = role
        await self.rig.qq.push(event)
        return event

    async def address(self, words="在吗", group=20001, **who):
        return await self.say([AT_AGENT, text(words)] if group else words, group, **who)

    async def turn(self, event):
        """Return the message's turn, once the agent has skipped it or ended its run."""

        async def settled():
            turns = (await self.operate("turns", filter=f"id:{event['message_id']}"))["items"]
            if not turns or turns[0]["silent"].get("agent") in ("waiting", "running"):
                return None
            if turns[0]["run"]:  # once it has spoken, the turn no longer says that it is running
                return (await self.operate("run_detail", id=turns[0]["run"]))["ended"] and await latest()
            return "agent" in turns[0]["silent"] and turns[0]

        async def latest():
            return (await self.operate("turns", filter=f"id:{event['message_id']}"))["items"][0]

        return await until(settled)

    async def why(self, event):
        return (await self.turn(event))["silent"].get("agent")

    async def run_of(self, event):
        turn = await self.turn(event)
        assert turn["run"], turn["silent"]
        return await self.operate("run_detail", id=turn["run"])

    async def ask(self, words="在吗", *answers, **who):
        """Address the agent, have the model give `answers`, and return the run."""
        self.model.script(*answers)
        return await self.run_of(await self.address(words, **who))

    async def use(self, tool, arguments=None, **who):
        """Have the model call one tool, and return what it gets back."""
        run = await self.ask("请处理", calls(f"onebot_{tool}", **(arguments or {})), **who)
        return json.loads(run["tools"][0]["result"])

    async def command(self, words, **who):
        before = len(self.posts)
        await self.say(words, **{"user": SUPERUSER} | who)
        await until(lambda: len(self.posts) > before)
        return self.posts[before].removeprefix("[reply]")

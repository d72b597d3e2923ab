"""The agent's scene, with a vision model, the other services, and an implementation that has files."""

import json
import re

from onebot_hub.config import Config
from tests.agent.media.files import from_url
from tests.agent.media.services import KEY, Services
from tests.rig import notice, until
from tests.rig.agent import AT_AGENT, Scene, text
from tests.rig.model import FakeModel, says
from tests.rig.peers import napcat_answer

VISION = {"model": "eyes/see", "wait_ms": 20_000}
LOOKUPS = ("get_msg", "get_image", "get_record", "get_forward_msg", "fetch_ptt_text", "voice_msg_to_text")


def part(kind, **data):
    return {"type": kind, "data": data}


def told(run):
    """The chat's lines, as the model got them."""
    return "\n".join(message["content"] for message in run["messages"] if message["role"] == "user")


def media_id(run):
    return re.search(r"hub-media:\w+", told(run))[0]


def results(run):
    return [json.loads(use["result"]) for use in run["tools"]]


def service_calls(run):
    return [call for call in run["calls"] if call["purpose"] != "answer"]


def pictures_in(request):
    contents = [message.get("content") for message in request.get("messages") or request["input"]]
    urls = [one.get("image_url") for parts in contents if isinstance(parts, list) for one in parts]
    return [from_url(url if isinstance(url, str) else url["url"]) for url in urls if url]


class Stage(Scene):
    async def prepare(self):
        await super().prepare()
        self.eyes, self.services = await FakeModel.start(), await Services().start()
        self.rig.cleanup.push_async_callback(self.eyes.stop)
        self.rig.cleanup.push_async_callback(self.services.stop)
        self.eyes.respond = lambda request: says("一只橘猫")
        self.rig.document["providers"] |= {
            "eyes": {"base_url": self.eyes.url, "api_key": KEY},
            "service": {"base_url": f"{self.services.url}/v1", "api_key": KEY},
        }
        self.rig.document["media"] = {"trusted_hosts": ["127.0.0.1"]}
        self.lookups = {}
        """By action, a function from its parameters to its data. The other look-ups fail."""
        return self

    async def open(self, agent=None, **tables):
        self.rig.document |= tables
        await self.start(**agent or {})
        qq, reply = self.rig.qq, self.rig.qq.reply

        async def reply_or_fail(action, data):
            await reply(action, data, **({"status": "failed", "retcode": 1200} if data is None else {}))

        qq.answer, qq.reply = self._answer, reply_or_fail

    async def change(self, **tables):
        self.rig.document |= tables
        await self.rig.hub.apply(Config.model_validate(self.rig.document))

    def image(self, content, **data):
        return part("image", file="A1B2.jpg", url=self.services.serve(content), **data)

    async def show(self, segments, *answers, **who):
        """The run that follows a message to the agent with these segments."""
        self.model.script(*answers)
        return await self.run_of(await self.say([AT_AGENT, text("看"), *segments], **who))

    async def recall(self, event):
        await self.rig.qq.push(
            notice("group_recall", group_id=20001, user_id=30001, message_id=event["message_id"])
        )

    async def used(self, chat="group:20001"):
        return next(one["today"] for one in (await self.operate("agent"))["items"] if one["chat"] == chat)

    async def run_with(self, run, purpose):
        """The run again, once a call that outlived it is in its record."""

        async def stored():
            again = await self.operate("run_detail", id=run["id"])
            return purpose in [call["purpose"] for call in again["calls"]] and again

        return await until(stored)

    def sent(self, kind):
        """The files that were posted, as bytes."""
        segments = [one for action in self.rig.qq.actions for one in action["params"].get("message", ())]
        return [from_url(one["data"]["file"]) for one in segments if one["type"] == kind]

    def files_with(self, *marks):
        """Those of the data folder that hold any of these bytes."""
        files = (path for path in self.rig.data.rglob("*") if path.is_file())
        return [path.name for path in files if any(mark in path.read_bytes() for mark in marks)]

    def _answer(self, action):
        if action["action"] not in LOOKUPS:
            return napcat_answer(action)
        return self.lookups.get(action["action"], lambda params: None)(action["params"])

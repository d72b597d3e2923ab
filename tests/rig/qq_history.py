"""The chat history of a fake implementation, with the ways of NapCat, LLBot or Lagrange."""

import asyncio
from collections import defaultdict

from tests.rig.events import SELF_ID

_KINDS = {"get_group_msg_history": (2, "group_id"), "get_friend_msg_history": (1, "user_id")}


def is_backfill(action):
    """Tell the hub's own requests for history from a bot's, by parameters that only the hub gives."""
    params = action.get("params")
    if action.get("action") == "get_recent_contact":
        return params == {"count": 101}
    return action.get("action") in _KINDS and params.get("parse_mult_msg") is False


class QQHistory:
    """What QQ holds, whether or not its events reached the hub. `asked` has the requests so far."""

    def __init__(self, flavour="napcat"):
        self.flavour = flavour
        self.chats = defaultdict(list)
        self.asked = []
        self.instead = {}
        """By action, the fields of a reply to give in place of the true one, or None for no reply."""
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    def add(self, *events):
        """Keep messages, and return them."""
        for event in events:
            is_group = event["message_type"] == "group"
            chat = (2, event["group_id"]) if is_group else (1, event.get("target_id", event["user_id"]))
            self.chats[chat].append(self._item(event))
        return events

    async def answer(self, action):
        """Return the fields of the reply."""
        self.asked.append(action)
        await self.may_answer.wait()
        name, params = action["action"], action["params"]
        if name in self.instead:
            return self.instead[name]
        if name == "get_recent_contact":
            return self._recent(params["count"]) if self.flavour == "napcat" else self._failure(404)
        chat_type, key = _KINDS[name]
        items = self.chats.get((chat_type, params[key]), [])
        # Lagrange counts back from the last number in an unsigned integer.
        underflows = self.flavour == "lagrange" and chat_type == 2 and params["count"] > len(items) + 1
        if underflows or not (items or self.flavour == "llbot"):
            return self._failure(200)
        return {"data": {"messages": items[-params["count"] :]}}

    def _item(self, event):
        if self.flavour == "lagrange":
            return event | {"post_type": "message"}
        item = {key: value for key, value in event.items() if key != "target_id"}
        return item | {"post_type": "message_sent" if event["user_id"] == SELF_ID else "message"}

    def _recent(self, count):
        latest = sorted(self.chats.items(), key=lambda chat: chat[1][-1]["time"], reverse=True)
        entries = [
            {
                "chatType": kind,
                "peerUin": str(peer),
                "msgTime": str(items[-1]["time"]),
                "lastestMsg": items[-1],
            }
            for (kind, peer), items in latest[:count]
        ]
        return {"data": entries}

    def _failure(self, code):
        return {"status": "failed", "retcode": code if self.flavour == "lagrange" else 1000 + code}

"""A hub whose answers never change."""

import asyncio
import json

from observe.admin.client import Client
from observe.admin.wire import translated
from storage.translatable import msg

T = 1_767_254_400.0
_AWAY = {"subject": "weather", "text": "connection refused", "cure": "Start it", "code": "unreachable"}
HEALTH = {"level": "error", "upstreams": {"qq": True}, "notes": [], "findings": [_AWAY | {"level": "error"}]}
HEALTH |= {"upstream": True, "bots": False, "recording": True}


def _place(seq, after_s):
    return {"seq": seq, "time": T + after_s, "account": "10000", "chat": "group:20001"}


def _message(seq, after_s, name, text):
    return _place(seq, after_s) | {
        "kind": "message.group.normal",
        "name": name,
        "text": text,
        "message_id": seq,
    }


def _response(seq, bot, action, text, latency_ms, status="ok", reason=""):
    told = {"bot": bot, "action": action, "text": text, "latency_ms": latency_ms, "evidence": "trigger"}
    return _place(seq, 9) | told | {"kind": "action.send", "status": status, "reason": reason, "took_ms": 40}


def status(second):
    peer = {"state": "connected", "since": T - 7200, "problem": "", "account": "10000"}
    peer |= {"up": True, "for_s": 7200 + second}
    link = {"type": "ws-dial", "queued": 0, "dropped": {}, "errors": 0, "latency_ms": 132.0}
    events = sum(n * 7 % 11 for n in range(second))
    upstream = {"name": "qq", "type": "ws-listen", "events": events, "last_message": T, "qq_online": True}
    upstream["quiet_s"] = second
    away = {"state": "connecting", "problem": "connection refused", "queued": 12, "dropped": {"expired": 3}}
    away["up"] = False
    return {
        "version": "1.0",
        "preset": "relay",
        "time": T + second,
        "started": T - 7200,
        "uptime_s": 7200 + second,
        "health": HEALTH,
        "upstreams": [peer | upstream],
        "links": [
            peer | link | {"name": "dice", "bot": "dice", "sent": events, "actions": second // 3},
            peer | link | {"name": "weather", "bot": "weather", "sent": 0, "actions": 0} | away,
        ],
        "ledgers": {"seq": 12345, "lost": 0, "problem": ""},
        "index": {"behind_bytes": 0, "problem": ""},
        "config_problem": "",
    }


_HELLO = _message(1, 0, "阿狸", "早上好 ☀️👨‍👩‍👧 这一句很长，" + "长得放不下" * 20)
_ROLL = _message(2, 8, "小明", "/roll 2d6")
_ANSWERS = [
    _response(3, "dice", "send_msg", "🎲 [3, 4] = 7", 130),
    _response(5, "guard", "set_group_ban", "user_id=30001", 420, "refused", "not in its allow list"),
]
_FRAME = {"post_type": "message", "message": [{"type": "text", "data": {"text": "/roll 2d6"}}], "font": 14}
_COMMAND = {"command": "/roll", "state": "active", "hits": 9, "seen": 10, "hit_rate": 0.9, "latency_ms": 130}
_COMMAND |= {"last_hit": T, "description": "掷骰子", "examples": [{"message": "/roll", "answer": "🎲 4"}]}
_USAGE = {"input": 2400, "cached": 1800, "output": 35, "cost": 0.0012}
_RUN = _USAGE | {"id": 7, "chat": "group:20001", "cause": "mention", "state": "spoke", "model": "fake/one"}
_RUN |= {"started": T + 20, "ended": T + 22.5, "asked": "周六去哪？", "said": ["老地方"], "error": ""}
_AGENT = {"chat": "group:20001", "state": "awake", "waiting": 0, "mode": "active", "model": "fake/one"}
_AGENT |= {"persona": "小助手", "today": {"tokens": 170_000, "cost": 0.2, "extra": 0}}
_AGENT |= {"month": {"tokens": 900_000, "cost": 1.25, "extra": 0}}
_AGENT["quota"] = {"tokens_per_day": 200_000, "tokens_per_month": 0, "cost_per_day": 0, "cost_per_month": 5}
_AGENT["account"] = "10000"
_NOTE = {"id": 1, "account": "10000", "chat": "group:20001", "kind": "event", "text": "周日在老地方打球"}
_NOTE |= {"subject": "", "people": ["30001"], "tags": ["运动"], "sensitive": False, "shareable": True}
_NOTE |= {"expires": None, "author": "operator", "updated": T + 60, "version": 2}
_NOTE["sources"] = [{"message_id": "2", "user": "30001"}, {"message_id": "77", "user": "30002"}]
_NOTE["earlier"] = [{"text": "周六在老地方打球", "time": T, "author": "agent"}]
_SECRET = _NOTE | {"id": 0, "chat": "private:30002", "kind": "person", "subject": "30002", "sensitive": True}
_PERSONA = {"key": "小助手", "name": "小助手", "role": "群里的助手", "style": "简短", "voice": ""}
_TASK = {
    "id": "417203",
    "chat": "group:20001",
    "made_in": "group:20001",
    "creator": "operator",
    "title": "周报",
}
_TASK |= {
    "prompt": "提醒大家",
    "when": "every:600",
    "next_run": T + 600,
    "last_run": T,
    "last_result": "spoke",
}
_STICKER = {"id": "9041", "chat": "group:20001", "shared": False, "description": "大笑", "tags": ["开心"]}
_STICKER |= {"user": "30001", "imported": False, "time": T, "uses": 3, "path": "stickers/90/9041"}


def _spent(share):
    return {
        "calls": share,
        "input": share * 9000,
        "cached": share * 6000,
        "tokens": share * 10_000,
        "cost": share / 200,
    }


ITEMS = {
    "memory": [_SECRET | {"text": "下周去医院"}, _NOTE],
    "personas": [_PERSONA | {"default": True, "chats": ["group:20001"]}],
    "tasks": [_TASK],
    "stickers": [_STICKER],
    "usage": [_spent(day * 7 % 11) | {"day": f"2025-12-{day:02}"} for day in range(2, 32)],
    "agent": [_AGENT],
    "runs": [_RUN, _RUN | {"id": 9, "state": "running", "ended": None, "said": []}],
    "timeline": [_HELLO, _ROLL, *_ANSWERS],
    "turns": [
        _HELLO | {"responses": [], "silent": {"dice": "ignored", "weather": "offline", "agent": "asleep"}},
        _ROLL | {"run": 7, "responses": _ANSWERS, "silent": {"weather": "offline", "agent": "chose_silence"}},
    ],
    "raw": [
        _place(2, 8) | {"kind": _ROLL["kind"], "dir": "in", "link": "qq", "frame": json.dumps(_FRAME)},
        _place(3, 9) | {"kind": "action", "dir": "in", "link": "dice", "frame": '{"action":"send_msg"}'},
        _place(4, 9) | {"kind": "reply", "dir": "out", "link": "dice", "frame": '{"status":"ok"}'},
    ],
    "chats": [{"chat": "group:20001", "name": "摸鱼交流群"}, {"chat": "private:30002", "name": "阿狸"}],
    "capabilities": [_COMMAND | {"bot": bot} for bot in ("dice", "guard")],
}
EXTRAS = {
    "memory_why": _NOTE
    | {
        "chats": [
            {"chat": "group:20001", "visible": True, "why": msg("it was learned in this chat")},
            {
                "chat": "private:30002",
                "visible": False,
                "why": msg("it concerns somebody who is not known in this chat"),
            },
        ]
    },
    "usage": {
        "total": _spent(150),
        "chats": [_spent(120) | {"chat": "group:20001"}, _spent(30) | {"chat": "private:30002"}],
        "purposes": [_spent(149) | {"purpose": "answer"}, _spent(1) | {"purpose": "vision"}],
    },
    "agent": {"problem": ""},
    "personas": {"problem": ""},
    "run_detail": _RUN
    | {
        "calls": [_USAGE | {"purpose": "answer", "model": "fake/one", "took_ms": 2400, "error": ""}],
        "tools": [{"name": "onebot_reply", "arguments": {"text": "老地方"}, "result": "{}", "took_ms": 40}],
        "system": "You are in a QQ group.",
        "earlier_messages": 4,
        "messages": [{"role": "user", "content": "小明: 周六去哪？"}],
    },
    "capabilities": {"collisions": [{"command": "/roll", "bots": ["dice", "guard"]}]},
    "probe": {
        "isolation": "link",
        "caveats": ["The plugin's own state does change."],
        "chat": "group:900001",
        "user": "30001",
        "responses": [_response(9, "dice", "send_msg", "🎲 [6, 6] = 12", 95)],
        "bots": [{"bot": "dice", "skipped": ""}, {"bot": "weather", "skipped": "it is not connected"}],
        "previous": _ANSWERS,
        "posted": [],
    },
}


class FrozenClient(Client):
    def __init__(self):
        super().__init__("", "")

    async def call(self, name, /, limit=None, **arguments):
        items = ITEMS.get(name, [])[-(limit or 0) :]
        result = {"items": items, "next_before": None, "complete": True} | EXTRAS.get(name, {})
        return translated(result, self.language)

    async def follow(self, name, /, **arguments):
        for page in map(status, range(30)) if name == "status" else [await self.call(name, **arguments)]:
            yield page
        await asyncio.Event().wait()

"""Two tiny OneBot bots. They know nothing of the hub: one dials it, and one is dialled."""

import asyncio
import contextlib
import json
import random
import re
from collections.abc import Callable
from typing import Any

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

Answerer = Callable[[str, dict[str, Any]], list[dict[str, Any]] | None]

_FORECASTS = ("晴 9~17℃ ☀️", "多云 8~14℃ ⛅", "小雨 6~11℃ ☔")


def dice(text: str, event: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Answer `/roll 2d6`, with a quote."""
    asked = re.fullmatch(r"/roll(?: ([1-9])d([1-9]\d?))?", text)
    if asked is None:
        return None
    rolls = [random.randint(1, int(asked[2] or 6)) for _ in range(int(asked[1] or 1))]
    return [_part("reply", id=str(event["message_id"])), _part("text", text=f"🎲 {rolls} = {sum(rolls)}")]


def helper(text: str, event: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Answer `/天气 城市` plainly, and `签到` with a mention."""
    if text.startswith("/天气"):
        city = text.removeprefix("/天气").strip() or "杭州"
        return [_part("text", text=f"{city}：{random.choice(_FORECASTS)}")]
    if text == "签到":
        return [_part("at", qq=str(event["user_id"])), _part("text", text=" 签到成功，积分 +5")]
    return None


async def run_bot(socket: Connection, answerer: Answerer) -> None:
    """Send what `answerer` answers to each message on the socket, until it closes."""
    with contextlib.suppress(ConnectionClosed):
        async for frame in socket:
            event = json.loads(frame)
            if event.get("post_type") != "message":
                continue
            text = "".join(part["data"]["text"] for part in event["message"] if part["type"] == "text")
            if message := answerer(text.strip(), event):
                await asyncio.sleep(random.uniform(0.02, 0.2))  # as a real plugin takes its time
                target = {key: event[key] for key in ("message_type", "group_id", "user_id") if key in event}
                await socket.send(json.dumps({"action": "send_msg", "params": target | {"message": message}}))


def _part(kind: str, **data: str) -> dict[str, Any]:
    return {"type": kind, "data": data}

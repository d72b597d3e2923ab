"""A NoneBot plugin that appends the id of every message that it gets to `witnessed.txt`."""

from pathlib import Path

from nonebot.adapters.onebot.v11 import MessageEvent
from nonebot.message import event_preprocessor


@event_preprocessor
async def _(event: MessageEvent):
    with Path("witnessed.txt").open("a", encoding="utf-8") as file:
        file.write(f"{event.message_id}\n")

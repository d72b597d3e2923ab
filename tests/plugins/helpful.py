"""A NoneBot plugin that answers whatever starts with a slash, and signs with the bot's `nickname`."""

from nonebot import get_driver, on_startswith
from nonebot.adapters.onebot.v11 import MessageEvent

command = on_startswith("/")


@command.handle()
async def _(event: MessageEvent):
    (name,) = get_driver().config.nickname
    await command.finish(f"{name}: {event.get_plaintext()}", reply_message=True)

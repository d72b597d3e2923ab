"""A NoneBot plugin that does what is hard to isolate."""

import asyncio
from collections import defaultdict

from nonebot import get_bot, on_command, on_notice, on_request
from nonebot.adapters.onebot.v11 import (
    Bot,
    GroupMessageEvent,
    Message,
    MessageEvent,
    MessageSegment,
    NoticeEvent,
    RequestEvent,
)
from nonebot.params import ArgPlainText, CommandArg

OTHER_GROUP = 20002

gates = defaultdict(asyncio.Event)


@on_command("late").handle()
async def _(bot: Bot, event: MessageEvent, name: Message = CommandArg()):  # noqa: B008
    """Answers when somebody says `/release NAME`, so no test depends on how late that is."""
    await gates[str(name)].wait()
    await bot.send(event, f"late {name}")


@on_command("twice").handle()
async def _(bot: Bot, event: MessageEvent, name: Message = CommandArg()):  # noqa: B008
    """Answers at once, which ends a probe, and again as `/late` does."""
    await bot.send(event, "first")
    await gates[str(name)].wait()
    await bot.send(event, f"late {name}")


@on_command("release").handle()
async def _(name: Message = CommandArg()):  # noqa: B008
    gates[str(name)].set()


@on_command("repeat").handle()
async def _(bot: Bot, event: MessageEvent, words: Message = CommandArg()):  # noqa: B008
    await bot.send(event, words)


@on_command("havoc").handle()
async def _(bot: Bot, event: GroupMessageEvent):
    group = event.group_id
    node = MessageSegment.node_custom(event.self_id, "bot", "in a bundle")
    await bot.send_group_forward_msg(group_id=group, messages=Message(node))
    await bot.set_group_ban(group_id=group, user_id=event.user_id, duration=60)
    await bot.upload_group_file(group_id=group, file="base64://AAAA", name="notes.txt")
    sent = await bot.send_group_msg(group_id=group, message="soon gone")
    found = await bot.get_msg(message_id=sent["message_id"])
    await bot.delete_msg(message_id=sent["message_id"])
    await bot.send(event, f"recalled: {found['raw_message']}")


@on_command("elsewhere").handle()
async def _(bot: Bot):
    await bot.send_group_msg(group_id=OTHER_GROUP, message="for the other group")


@on_command("first").handle()
async def _(event: GroupMessageEvent):
    await get_bot().send_group_msg(group_id=event.group_id, message=f"from {get_bot().self_id}")


@on_command("describe").handle()
async def _(bot: Bot, event: GroupMessageEvent):
    member = await bot.get_group_member_info(group_id=event.group_id, user_id=event.user_id)
    pictures = [item.data["url"] for item in event.message["image"]]
    await bot.send(event, f"{member['role']} {event.to_me} {event.reply.message} {pictures}")


@on_command("weather").got("city", prompt="which city?")
async def _(bot: Bot, event: MessageEvent, city: str = ArgPlainText()):
    await bot.send(event, f"sunny in {city}")


@on_notice(priority=20).handle()
async def _(bot: Bot, event: NoticeEvent):
    await bot.send(event, type(event).__name__)


@on_request().handle()
async def _(bot: Bot, event: RequestEvent):
    await event.approve(bot)

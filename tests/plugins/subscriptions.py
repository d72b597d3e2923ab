"""A NoneBot plugin that keeps real events, and uses them when somebody else gives a command."""

from pathlib import Path

from nonebot import on_command, on_request
from nonebot.adapters.onebot.v11 import Bot, FriendRequestEvent, Message, MessageEvent, MessageSegment
from nonebot.params import CommandArg

subscribers, requests = [], []


@on_command("sub").handle()
async def _(bot: Bot, event: MessageEvent):
    subscribers.append((bot, event))
    await bot.send(event, "subscribed")


@on_request().handle()
async def _(bot: Bot, event: FriendRequestEvent):
    requests.append((bot, event))
    await bot.send_private_msg(user_id=10001, message=f"{event.user_id} asks")


@on_command("announce").handle()
async def _(words: Message = CommandArg()):  # noqa: B008
    for bot, event in subscribers:
        news = f"news: {words}"
        await bot.send(event, news)
        await bot.send(event, news, reply_message=True)
        nodes = [MessageSegment.node(event.message_id), MessageSegment.node_custom(10000, "bot", news)]
        await bot.send_group_forward_msg(group_id=event.group_id, messages=Message(nodes))
        await bot.upload_group_file(group_id=event.group_id, file=f"/news/{words}.txt", name="news.txt")


@on_command("push").handle()
async def _():
    for bot, event in subscribers:
        await bot.send(event, "the daily news")
        await bot.send(event, "the daily news", reply_message=True)


@on_command("approve").handle()
async def _():
    for bot, event in requests:
        await event.approve(bot)


@on_command("delegate").handle()
async def _(bot: Bot, event: MessageEvent, words: Message = CommandArg()):  # noqa: B008
    await bot.send(event, "queued")
    Path("job.new").write_text(str(words), encoding="utf-8")
    Path("job.new").replace("job")

"""A NoneBot plugin that sends to a chat of its own choice, through the account that connected first."""

from nonebot import get_bot, on_command
from nonebot.adapters.onebot.v11 import Bot, GroupMessageEvent, Message
from nonebot.params import CommandArg

STAFF_GROUP = 20002


@on_command("feedback").handle()
async def _(bot: Bot, event: GroupMessageEvent, words: Message = CommandArg()):  # noqa: B008
    await bot.send(event, "thanks")
    await get_bot().send_group_msg(group_id=STAFF_GROUP, message=f"feedback: {words}")


@on_command("aside").handle()
async def _(event: GroupMessageEvent):
    await get_bot().send_group_msg(group_id=event.group_id, message="through the real account")

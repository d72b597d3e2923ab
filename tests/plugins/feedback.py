"""A NoneBot plugin that sends to a chat of its own choice, through the real account."""

from nonebot import get_bot, get_bots, on_command
from nonebot.adapters.onebot.v11 import Bot, GroupMessageEvent, Message
from nonebot.params import CommandArg

STAFF_GROUP = 20002


def real_bot():
    """What `get_bot()` gives once the real link has connected first, which two dialling links race for."""
    return get_bot(min(get_bots(), key=int))


@on_command("feedback").handle()
async def _(bot: Bot, event: GroupMessageEvent, words: Message = CommandArg()):  # noqa: B008
    await bot.send(event, "thanks")
    await real_bot().send_group_msg(group_id=STAFF_GROUP, message=f"feedback: {words}")


@on_command("aside").handle()
async def _(event: GroupMessageEvent):
    await real_bot().send_group_msg(group_id=event.group_id, message="through the real account")

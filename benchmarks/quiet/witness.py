"""A NoneBot plugin that adds to each action the id of the message that its handler is serving."""

from nonebot.adapters import Bot
from nonebot.matcher import current_event


@Bot.on_calling_api
async def name_the_cause(bot, api, data):
    data["_serving"] = getattr(current_event.get(None), "message_id", None)

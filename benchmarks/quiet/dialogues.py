"""Small NoneBot plugins of the usual kinds: a question and its answer, a slow job, a game, a timed post."""

import asyncio
import random

from nonebot import get_driver, on_command, on_regex
from nonebot.adapters.onebot.v11 import Bot, GroupMessageEvent, Message, MessageSegment
from nonebot.matcher import Matcher
from nonebot.params import ArgPlainText, CommandArg

CITIES = ("北京", "上海", "广州", "深圳", "杭州", "成都")
PICTURE = MessageSegment.image(b"a picture")

weather = on_command("天气", aliases={"weather"}, block=True)
forecast = on_command("预报", block=True)
define = on_command("查词", block=True)
roll = on_command("roll", block=True)
draw = on_command("画图", block=True)
search = on_command("搜图", block=True)
start_guessing = on_command("猜数字", block=True)
secret_numbers: dict[int, int] = {}


def is_playing(event: GroupMessageEvent) -> bool:
    return event.group_id in secret_numbers


guess = on_regex(r"^\d+$", rule=is_playing, block=True)


@weather.handle()
async def take_city(matcher: Matcher, argument: Message = CommandArg()):  # noqa: B008
    if argument.extract_plain_text():
        matcher.set_arg("city", argument)


@weather.got("city", prompt="你想查询哪个城市？")
async def tell_weather(city: str = ArgPlainText()):
    if city not in CITIES:
        await weather.reject("没有找到这个城市，请重新输入")
    await asyncio.sleep(random.uniform(0.1, 0.8))  # as long as a weather service takes
    await weather.finish(f"{random.choice(('晴', '多云', '小雨'))}，气温 {random.randint(5, 30)} 度")


@forecast.got("city", prompt="哪个城市？")
async def tell_forecast():
    await asyncio.sleep(1.5)  # long enough for somebody else to speak
    await forecast.finish(f"明天{random.choice(('晴', '多云', '小雨'))}，{random.randint(5, 30)} 度")


@define.got("word", prompt="要查什么词？")
async def tell_meaning(word: str = ArgPlainText()):
    await asyncio.sleep(random.uniform(1.5, 3))
    await define.finish(f"「{word}」共有 {random.randint(2, 9)} 条释义")


@roll.handle()
async def throw():
    await roll.finish(f"掷出了 {random.randint(1, 6)} 点")


@draw.handle()
async def draw_slowly():
    await asyncio.sleep(random.uniform(4, 7))
    await draw.finish(PICTURE)


@search.handle()
async def search_in_two_steps():
    await search.send("正在搜索，请稍候")
    await asyncio.sleep(random.uniform(2, 4))
    await search.finish(PICTURE)


@start_guessing.handle()
async def think_of_a_number(event: GroupMessageEvent):
    secret_numbers[event.group_id] = 42
    await start_guessing.send("我想好了一个 1 到 100 之间的数")
    await start_guessing.finish("直接发数字就可以猜")


@guess.handle()
async def judge(event: GroupMessageEvent):
    error = int(event.get_plaintext()) - secret_numbers[event.group_id]
    if error:
        await guess.send("大了" if error > 0 else "小了")
        if abs(error) < 10:
            await asyncio.sleep(0.5)
            await guess.send("不过已经很接近了")
        return
    del secret_numbers[event.group_id]
    await guess.send("猜对了！")
    await asyncio.sleep(1)
    await guess.finish("本局结束，获得 10 金币")


@get_driver().on_bot_connect
async def post_on_a_timer(bot: Bot):
    for pause_s in getattr(bot.config, "timed_posts", ()):
        await asyncio.sleep(pause_s)
        await bot.send_group_msg(group_id=20001, message="你关注的主播开播了")

"""A busy group in which the cause of every answer is known, played to the real turn pairing without I/O."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.events import SELF_ID, WORDS
from benchmarks.playback import Playback, Score

MESSAGES_PER_S = 5
FASTEST_S, SLOWEST_S = 0.05, 3.0
QUOTING = 1 / 3
PEOPLE = 40
GROUP = 20001

# By bot: what is typed, how often, and the answer. `{n}` is a number and `{w}` some chatter, drawn anew for
# the answer, so that no answer holds the asker's name, a mention or an argument.
BOTS = {
    "nonebot": (
        ("签到", 4, "签到成功，获得 {n} 金币"),
        ("今日运势", 2, "今日人品 {n}，宜{w}"),
        ("/weather {w}", 2, "多云，气温 {n} 度"),
        ("/joke", 1, "{w}"),
        ("/help", 1, "可用的命令有 {n} 个"),
    ),
    "koishi": (
        (".r{n}d6", 4, "掷出了 {n} 点"),
        ("点歌{w}", 2, "已加入歌单，排在第 {n} 位"),
        ("@ {w}", 2, "{w}"),
        ("来张图", 1, "[CQ:image,file={n}.jpg]"),
        ("/help", 1, "输入 help 加指令名查看说明"),
    ),
    "yunzai": (
        ("#体力", 3, "当前树脂 {n}/200"),
        ("#十连", 3, "[CQ:image,file={n}.png]"),
        ("#面板 {w}", 2, "[CQ:image,file={n}.png]"),
        ("#攻略{w}", 1, "{w}"),
        ("打卡", 1, "已连续打卡 {n} 天"),
    ),
}
# They look like commands, and no bot answers them.
NEAR_MISSES = ("签到了吗", "打卡失败了", "今日运势不错", "/sign", "/halp", "#{w}", "。{w}", "来张图看看")
NEAR_MISS_SHARE = 0.03
_CHATTER = WORDS.split()


@dataclass(frozen=True)
class Scene:
    minutes: float = 30
    commands: float = 0.1
    """The share of the messages that are commands."""
    worded: bool = True
    """With False, every answer is chatter, and not even the kind of command shows in it."""
    untidy: bool = False
    """Bots also post on a timer, send a tenth of their answers in two parts, and skip one command in 20."""


@dataclass(frozen=True)
class Line:
    time: float
    text: str
    user: int = 0
    bot: str = ""
    cause: "Line | None" = None
    quotes: bool = False


def script(scene: Scene, seed: int) -> list[Line]:
    return sorted(_lines(scene, random.Random(seed)), key=lambda line: line.time)


def _lines(scene: Scene, rng: random.Random) -> Iterator[Line]:
    def fill(pattern: str) -> str:
        length = 1 + int(rng.expovariate(1 / 4)) if pattern == "{w}" else rng.randint(1, 2)
        return pattern.format(n=rng.randint(1, 99), w="".join(rng.choices(_CHATTER, k=length)))

    weights = {typed: weight for commands in BOTS.values() for typed, weight, _ in commands}
    now = 0.0
    while (now := now + rng.expovariate(MESSAGES_PER_S)) < scene.minutes * 60:
        (user,) = rng.choices(range(30001, 30001 + PEOPLE), [1 / rank for rank in range(1, PEOPLE + 1)])
        if (kind := rng.random()) < scene.commands:
            (typed,) = rng.choices(list(weights), list(weights.values()))
        else:
            typed = rng.choice(NEAR_MISSES) if kind > 1 - NEAR_MISS_SHARE else "{w}"
        text = fill(typed)
        if typed == "{w}" and text in weights:  # chatter that happens to be a command is one
            typed = text
        yield (message := Line(now, text, user))
        for bot, commands in BOTS.items():
            answer = next((answer for pattern, _, answer in commands if pattern == typed), None)
            if answer and not (scene.untidy and rng.random() < 0.05):
                at, quotes = now + rng.uniform(FASTEST_S, SLOWEST_S), rng.random() < QUOTING
                yield Line(at, fill(answer if scene.worded else "{w}"), bot=bot, cause=message, quotes=quotes)
                if scene.untidy and rng.random() < 0.1:
                    yield Line(at + rng.uniform(0.05, 0.5), fill("{w}"), bot=bot, cause=message)
            if scene.untidy and rng.random() < 1 / (120 * MESSAGES_PER_S):
                yield Line(now + rng.random(), fill("直播开始了：{w}"), bot=bot)


def play(lines: list[Line]) -> list[Line | None]:
    """Return, for each bot's line, the message in whose turn it ends up. The hub starts knowing nothing."""
    playback = Playback(SELF_ID, list(BOTS))
    id_of = {id(line): number for number, line in enumerate(lines, 1)}
    for line in lines:
        if line.bot:
            quote = f"[CQ:reply,id={id_of[id(line.cause)]}]" if line.quotes else ""
            params = {"group_id": GROUP, "message": quote + line.text}
            playback.action(line.time, line.bot, "send_group_msg", params)
        else:
            playback.event(line.time, _event(line, id_of[id(line)]))
    return [None if cause is None else lines[cause - 1] for cause in playback.causes()]


def score(scene: Scene, seed: int) -> Score:
    lines = script(scene, seed)
    paired, total, last = iter(play(lines)), Score(), None
    for line in lines:
        if line.bot:
            total += Score(1, next(paired) is line.cause, line.quotes or last is line.cause)
        else:
            last = line
    return total


def _event(line: Line, message_id: int) -> dict[str, Any]:
    return {
        "post_type": "message",
        "message_type": "group",
        "group_id": GROUP,
        "user_id": line.user,
        "message_id": message_id,
        "sender": {"user_id": line.user, "nickname": f"群友{line.user}"},
        "message": line.text.replace("@", f"[CQ:at,qq={SELF_ID}]"),
    }

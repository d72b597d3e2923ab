"""Group messages as NapCat writes them. Event number `n` is the same in every run."""

import json
import random
from functools import cache
from typing import Any

SELF_ID = 3889001234
NUMBER_AT = 76
"""Where each event has its number, as the last eight digits of its message id."""
TEMPLATES = 4096

WORDS = """
    今天 明天 周末 晚上 刚才 我们 你们 大家 有人 群主 老师 朋友 一起 已经 还是 真的 好像 应该 可能 终于
    吃饭 下班 上课 考试 开黑 抽卡 更新 部署 签到 摸鱼 加班 睡觉 出门 下雨 降温 放假 排队 报错 重启 打卡
    火锅 奶茶 快递 显卡 服务器 插件 版本 活动 副本 攻略 作业 论文 地铁 电影 猫咪 天气 链接 截图 配置 日志
    怎么 为什么 多少 哪里 不错 离谱 好看 太难了 没问题 哈哈哈 谢谢 收到 的 了 吗 吧 ， ， 。 ？ ！ 😂 👍 ok
"""


def message_id(number: int) -> int:
    return 1_000_000_000 + number


@cache
def templates() -> list[tuple[bytes, bytes]]:
    """Return, for each kind of event, the bytes before and after its number."""
    rng, words = random.Random(0), WORDS.split()
    groups = [
        (rng.randrange(10**8, 10**9), "".join(rng.choices(words[:60], k=2)) + "交流群") for _ in range(40)
    ]
    people = [(rng.randrange(10**9, 4 * 10**9), "".join(rng.choices(words[:60], k=2))) for _ in range(600)]
    pairs = []
    for _ in range(TEMPLATES):
        body = _message(rng, words, rng.choice(groups), rng.choice(people), rng.choice(people)[0])
        frame = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        assert frame[NUMBER_AT - 3 : NUMBER_AT + 9] == b":1000000000,"
        pairs.append((frame[:NUMBER_AT], frame[NUMBER_AT + 8 :]))
    return pairs


def _message(
    rng: random.Random, words: list[str], group: tuple[int, str], person: tuple[int, str], other: int
) -> dict[str, Any]:
    text = "".join(rng.choices(words, k=1 + min(int(rng.expovariate(1 / 9)), 150)))
    parts: list[tuple[str, dict[str, Any]]] = [("text", {"text": text})]
    shape, real_id = rng.random(), rng.randrange(10**9, 2**31)
    if shape < 0.15:
        file_id, key = rng.randbytes(48).hex(), rng.randbytes(40).hex()
        url = f"https://multimedia.example.com/download?appid=1407&fileid={file_id}&rkey={key}"
        name, size = f"{rng.randbytes(16).hex().upper()}.jpg", str(rng.randrange(10**6))
        parts.append(("image", {"summary": "", "file": name, "sub_type": 0, "url": url, "file_size": size}))
    elif shape < 0.25:
        parts = [("reply", {"id": str(real_id - 1)}), ("at", {"qq": str(other)}), *parts]
    elif shape < 0.35:
        parts.append(("face", {"id": str(rng.randrange(100))}))
    codes = (
        text if kind == "text" else f"[CQ:{kind},{','.join(f'{k}={v}' for k, v in data.items())}]"
        for kind, data in parts
    )
    return {
        "self_id": SELF_ID,
        "user_id": person[0],
        "time": 1767225600,
        "message_id": message_id(0),
        "message_seq": real_id,
        "real_id": real_id,
        "real_seq": str(rng.randrange(10**6)),
        "message_type": "group",
        "sender": {"user_id": person[0], "nickname": person[1], "card": "", "role": "member"},
        "raw_message": "".join(codes).replace("&", "&amp;"),
        "font": 14,
        "sub_type": "normal",
        "message": [{"type": kind, "data": data} for kind, data in parts],
        "message_format": "array",
        "post_type": "message",
        "group_id": group[0],
        "group_name": group[1],
    }

"""What people say in each scene. What the bot answers, and to what, is for the recording to show."""

from dataclasses import dataclass, field
from typing import Any

WORDLE, DIALOGUES = "nonebot_plugin_wordle", "benchmarks.quiet.dialogues"


@dataclass(frozen=True)
class QuietScene:
    plugins: tuple[str, ...]
    script: str
    """Messages between `|` or on lines, each as `PAUSE-IN-SECONDS PERSON TEXT`. `@` mentions the bot."""
    is_private: bool = False
    settings: dict[str, Any] = field(default_factory=dict)


SCENES = {
    "wordle": QuietScene(
        (WORDLE,),
        """
        1 A @猜单词 | 3 B apple | 3 C house | 3 A 提示 | 3 B water | 3 C 结束
        8 B @猜单词 | 3 A crane | 3 C /签到 | 3 B light | 3 A mouse | 3 C zzzzz | 3 B 提示 | 3 A 结束
        """,
    ),
    "wordle-with-talk": QuietScene(
        (WORDLE,),
        """
        1 A 有人玩猜单词吗 | 4 B 来 | 2 A /wordle | 5 B about | 2 C 我也来 | 4 C think | 1.5 A 好难
        6 A plant | 2 A /签到 | 4 A plant | 1 B 哈哈哈 | 7 B /提示 | 3 C 这是什么词啊 | 0.8 B sound
        9 C 不会了 | 2 C 结束 | 3 A 原来是这个
        """,
    ),
    "which-city": QuietScene(
        (DIALOGUES,),
        """
        1 A /天气 | 3 A 北京 | 4 B 这么冷 | 5 B /天气 | 2 C 出门记得带伞 | 2 B 魔都 | 4 B 上海
        6 C /天气 成都 | 3 A /签到 | 3 A 天气 | 5 A 杭州 | 3 C 不错 | 4 C /weather | 2.5 C 深圳
        """,
    ),
    "two-dialogues": QuietScene(
        (DIALOGUES,),
        """
        1 A /天气 | 2 B /天气 | 2 A 广州 | 1.5 B 北京 | 6 C /天气 | 1 A /天气 | 3 A 火星 | 1 C 上海
        2 B /roll | 2 A 成都 | 5 B /天气 | 0.6 C /天气 | 3 C 杭州 | 0.4 B 深圳
        """,
    ),
    "interrupted-reply": QuietScene(
        (DIALOGUES,),
        """
        1 A /预报 | 3 A 北京 | 1 B 哈哈 | 6 B /预报 | 3 B 上海 | 1 A 好的 | 5 C /roll | 3 C /查词 | 2 A 又查
        2 C 踌躇 | 1 B 这都不认识 | 6 A /查词 | 4 A 饕餮 | 0.5 A 这个好难写 | 0.6 C 确实 | 5 B /预报
        2 B 广州 | 0.7 C /roll
        """,
    ),
    "slow-answer": QuietScene(
        (DIALOGUES,),
        """
        1 A /roll | 4 B /画图 一只猫 | 2 C 又在画猫 | 9 A /画图 夕阳 | 1.5 C /roll | 10 C /画图 机器人
        1 A 等一会儿吧 | 2 B 好慢 | 9 B /roll | 3 A /画图 雪山 | 2 B /天气 | 1.5 B 北京
        """,
    ),
    "two-answers": QuietScene(
        (DIALOGUES,),
        """
        1 A /猜数字 | 3 B 50 | 3 C 25 | 2 A 37 | 3 B 我觉得是四十多 | 2 B 45 | 3 C 42 | 6 A /搜图 柴犬
        8 B /搜图 海边 | 1 C 我也想看 | 7 C /猜数字 | 2 A 80 | 2 B 40 | 2.5 A 42
        """,
    ),
    "private-chat": QuietScene(
        (DIALOGUES, WORDLE),
        """
        1 A 你好 | 3 A 在吗 | 3 A 天气 | 3 A 老家 | 4 A 广州 | 3 A 谢谢 | 4 A 猜单词 | 4 A apple | 3 A 好难
        2 A house | 3 A 提示 | 3 A 结束 | 3 A 画图 小狗 | 2 A 快点 | 8 A roll
        """,
        is_private=True,
    ),
    "timed-posts": QuietScene(
        (DIALOGUES,),
        """
        1 A /roll | 3 B /roll | 3 C /天气 | 3 C 上海 | 4 A 今天吃什么 | 22 B /签到 | 12 A /roll | 3 C 下班了
        """,
        settings={"timed_posts": [30, 12, 14]},
    ),
}

# Not used in choosing the rules, so that their figure shows how the rules do on what they never saw.
# Recording them needs these plugins, which the tests do not: nonebot-plugin-handle, -minesweeper and -remake.
HELD_OUT = {
    "idioms-and-mines": QuietScene(
        ("nonebot_plugin_handle", "nonebot_plugin_minesweeper"),
        """
        1 B 好无聊 | 3 A @猜成语 | 5 B 一心一意 | 2 C 我想想 | 4 C 马到成功 | 1 A 没一个对的 | 3 A /今日运势
        2 B 天下无双 | 6 C 提示 | 2.5 A 风和日丽 | 0.7 B 哈哈哈哈 | 4 C 太难了吧这个 | 2 C 结束 | 3 B 换一个
        2 B @扫雷 | 4 A 挖开 A1 | 2 C 标记 H8 | 1 B 小心点 | 3 B 查看游戏 | 2 A 挖开 D4 | 3 C 结束
        2 A 吃饭去了
        """,
    ),
    "life-restart": QuietScene(
        ("nonebot_plugin_remake",),
        """
        1 A @人生重开 | 2 C 这是什么 | 3 A 选哪个好 | 3 A 随机 | 2 B @人生重开 | 3 A 9 9 9 9 | 2 B 随机
        2 A 随机 | 0.5 C 我也要玩 | 4 B 随机 | 1.5 A 活了好久 | 6 C @人生重开 随机 | 1 B /签到 | 7 A 哈哈
        """,
    ),
}

# Recorded after the rule for replies was chosen. The scenes of `HELD_OUT` are older than that rule.
HELD_OUT_REPLIES = {
    "replies-among-talk": QuietScene(
        (DIALOGUES, WORDLE),
        """
        1 C 周末去哪玩 | 3 B /查词 | 1 A 去爬山吧 | 3 B 氤氲 | 0.8 C 好啊 | 5 A 预报 | 2 A 那就杭州吧
        1.2 B 带伞 | 4 C @猜单词 | 3 C stone | 1 C 不对啊 | 1 A plane | 3 B /预报 | 1.5 A train | 2 B 成都
        0.6 C 太远了 | 4 A 结束 | 3 C /查词 | 0.8 A /预报 | 3 C 龃龉 | 0.5 A 西安 | 0.6 B 你们在干嘛
        6 B /roll | 2 B 手气不行
        """,
    ),
}

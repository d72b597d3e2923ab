"""Cuts Chinese and English text into what is searched for. Importing this loads a dictionary."""

import re
import threading
import unicodedata

import rjieba
import Stemmer

CHARACTER = "\u00b7"
"""Marks one character of a Chinese word, which lets 猫 find 猫咪, and a name be found however it was cut."""
LONGEST_WORD = 40

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_KANA = "\u3041-\u30fa\u30fc"
_RUN = re.compile(rf"([{_HAN}]+)|([{_KANA}])|(\d+|[^\W\d_{_HAN}{_KANA}]+)|([\U0001f300-\U0001faff])")

_CHINESE_STOP_WORDS = """
    的 地 得 了 着 过 是 在 有 和 与 及 或 也 都 就 还 又 才 很 太 把 被 给 对 从 向 于 而 但 之
    其 所 个 些 这 那 哪 我 你 您 他 她 它 谁 啥 咱 们 吗 呢 吧 啊 呀 哦 嘛 啦 么 哈 嗯 不 没 要
    会 能 说 来 去 到 几 多 我们 你们 他们 她们 咱们 大家 这个 那个 这些 那些 这里 那里 这样 那样 一个
    一下 一些 有人 有没有 是不是 是否 什么 怎么 怎样 怎么样 怎么办 如何 为什么 为啥 哪个 哪些 哪里 哪儿 哪位
    多少 时候 来着 请问 记得 提到 提过 说过 可以 就是 还是 但是 因为 所以 如果 然后 已经 没有 不是 关于 到底
"""
_ENGLISH_STOP_WORDS = """
    a an the and or but if of to in on at by for with from as about into than then so not no
    i me my you your he him his she her it its we us our they them their this that these those there
    am is are was were be been being do does did have has had will would can could should
    what when where which who whom whose why how any some s t d m ll re ve
"""
_STOP_WORDS = frozenset([*_CHINESE_STOP_WORDS.split(), *_ENGLISH_STOP_WORDS.split()])

_local = threading.local()  # a stemmer may not be shared between threads


def words(text: str) -> list[str]:
    """Return a text's terms, with repeats. Stop words stay only if it has nothing else to be found by."""
    runs = _RUN.findall(unicodedata.normalize("NFKC", text).casefold())
    return _cut(runs, _STOP_WORDS) or _cut(runs, frozenset())


def _cut(runs: list[tuple[str, ...]], stop_words: frozenset[str]) -> list[str]:
    found: list[str] = []
    for han, kana, spelled, emoji in runs:
        if han:
            kept = [word for word in rjieba.cut(han) if word not in stop_words]
            found += [
                part for word in kept if len(word) > 1 for part in _parts(word) if part not in stop_words
            ]
            found += [CHARACTER + one for word in kept for one in word if one not in stop_words]
        elif spelled and spelled not in stop_words:
            found.append(_stem(spelled[:LONGEST_WORD]))
        elif not spelled:
            found.append(kana or emoji)
    return found


def _parts(word: str) -> list[str]:
    return [one for one in rjieba.cut_for_search(word) if len(one) > 1] if len(word) > 2 else [word]


def _stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    return str(_local.stemmer.stemWord(word))

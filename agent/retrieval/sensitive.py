"""Recognises sensitive text, which must stay in its chat."""

import re
import unicodedata
from collections.abc import Iterable

_WORDS = """
    住址 家庭地址 家住 门牌号 收货地址 身份证 身分證 护照 護照 银行卡 銀行卡 信用卡 卡号 密码 密碼 验证码
    工资 工資 薪水 薪资 月薪 年薪 存款 欠债 负债 网贷 病历 病歷 确诊 病史 抑郁 癌症 艾滋 怀孕 流产
    离婚 離婚 出轨 性取向 出柜 案底 坐牢 自杀 自残 手机号 电话号
""".split()  # noqa: SIM905 - a list literal would take a line for each
_ENGLISH = re.compile(
    r"(?<![a-z])(?:home address|passport|social security|credit card|bank account|password|salary|debts?"
    r"|medical record|diagnos\w+|depression|cancer|hiv|pregnan\w+|divorc\w+|suicid\w+|phone number)(?![a-z])"
)
_NUMBERS = re.compile(
    r"(?<!\d)(?:86)?1[3-9](?:[ _.-]?\d){9}(?!\d)"  # a mobile number
    r"|\d{15}|\d{6} \d{8} \d{3}|(?:\d{4}[ -]){3}\d{4}"  # an identity card or a bank card
    r"|[a-z0-9]@[a-z0-9-]{1,63}\.[a-z]{2}"
)
_GAPS = re.compile(r"[\s\-_*·\u200b-\u200f\u2060\ufeff]+")


def is_sensitive(text: str, more_words: Iterable[str] = ()) -> bool:
    plain = _plain(text)
    tight = _GAPS.sub("", plain)
    words = (*_WORDS, *(_GAPS.sub("", _plain(word)) for word in more_words))
    return bool(
        any(word and word in tight for word in words) or _ENGLISH.search(plain) or _NUMBERS.search(plain)
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()

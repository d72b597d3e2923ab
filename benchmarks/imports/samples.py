"""Makes up configs for both programs, and traffic that meets their rules, from a seed."""

import json
import secrets
import time
from pathlib import Path
from random import Random
from typing import Any

from hub.onebot.message import to_cq

Json = dict[str, Any]

ACCOUNT, SUPERUSER = 100000, 100001
USERS = [SUPERUSER, *range(300001, 300009)]
GROUPS = list(range(200001, 200007))
LEVELS = ("plain", "tangled", "hostile")

# Each level adds to those before it.
_PREFIXES = (
    ["#", "/", "yz", "打卡", "菜单"],
    ["y", "yzz", "#签", "##", "YZ", "ai "],
    ['"', "\\", "${HOME}", "[", ".*", "＃"],
)
_WORDS = (
    ["广告", "签到", "help", "天气"],
    ["HELP", "ad", "抽卡", "12"],
    ["a&b", "[x]", "(", "it's", " or ", "１２", "😀"],
)
_REGEXES = (
    ["广告", "^/", "help", "天气|签到"],
    [r"\d+", r"^#\w+$", "(?i)AD", r"签到\s", "^(?!#)", r"[\u4e00-\u9fa5]{4}"],
    ['"', r"\\", r"\$\{HOME\}", r"\[x\]", ".*", r"^\S+$", r"\bad\b", r"(?<!#)签到", "(", r"[^\w\s]{2}"],
)  # fmt: skip


class Samples:
    def __init__(self, seed: int, level: int) -> None:
        self.random, self.level = Random(f"{seed} {level}"), level
        self.prefixes, self.words, self.regexes = (
            [one for added in levels[: level + 1] for one in added]
            for levels in (_PREFIXES, _WORDS, _REGEXES)
        )

    def write_botshepherd(self, folder: Path, port: int, web_port: int, bots: list[str]) -> Path:
        pick, chance = self.random.choice, self.random.random
        files: Json = {
            "global_config": {
                "superusers": [str(SUPERUSER)],
                "command_prefix": "bs",
                "trigger_prefix": "bs触发",
                "global_aliases": self._aliases(),
                "blacklist": {"groups": [str(pick(GROUPS))], "users": [str(pick(USERS))]},
                "allow_private": chance() < 0.8,
                "private_friend_only": chance() < 0.5,
                "sendcount_notifications": False,
                "global_filters": {
                    "receive_filters": self._filter_words([]),
                    "send_filters": self._filter_words([]),
                    "prefix_protections": self._some(self.prefixes, 2),
                },
                "command_ignore_at_other": True,
                "database": {"data_path": "./data", "auto_expire_days": 3},
                "logging": {"level": "INFO", "file_rotation": True, "keep_days": 3},
                "message_normalization": {"enabled": False, "normalize_napcat_sent": True},
                "web_auth": {"username": "admin", "password": secrets.token_hex(8)},
                "web_host": "127.0.0.1",
                "web_port": web_port,
            },
            "connections/main": {
                "name": "main",
                "description": "",
                "enabled": True,
                "client_endpoint": f"ws://127.0.0.1:{port}/ws",
                "target_endpoints": bots,
            },
            f"account/{ACCOUNT}": {
                "account_id": str(ACCOUNT),
                "name": "bot",
                "description": "",
                "enabled": chance() < 0.95,
                "aliases": self._aliases(),
                "send_count": {"date": None, "group": {"total": 0}, "private": 0},
            },
        }
        numbers = [str(number) for number in (ACCOUNT, *USERS)]
        for group in GROUPS[1:]:
            files[f"group/{group}"] = {
                "group_id": str(group),
                "description": "",
                "enabled": chance() < 0.9,
                "expire_time": pick(
                    [*[-1] * 7, "2020-01-01T00:00:00.000Z", "2020-01-01", "2999-01-01T00:00Z"]
                ),
                "aliases": self._aliases(),
                "filters": {
                    key: self._filter_words(numbers) for key in ("superuser_filters", "admin_filters")
                },
            }
        for name, content in files.items():
            path = folder / "config" / f"{name}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        return folder

    def write_onebotfilter(self, folder: Path, port: int, bots: list[str]) -> Path:
        server = {"host": "127.0.0.1", "port": port, "suffix": "/ws", "bot-id": ACCOUNT, "user-agent": "test"}
        apps = [
            {"name": f"bot{number}", "uri": url, **self._id_rules(["default"] * 2)}
            | {"message": self._message_rule([])}
            | {f"{kind}-message": self._message_rule(["default"] * 6) for kind in ("group", "private")}
            for number, url in enumerate(bots)
        ]
        document = {"server": server | {"sleep-time": 0.2, "default": self._id_rules([""])}, "bot-apps": apps}
        # JSON is YAML too, and its quotes keep an older reader from taking the prefix y for true.
        (folder / "config.yaml").write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        return folder / "config.yaml"

    def event(self, number: int) -> Json:
        pick, chance = self.random.choice, self.random.random
        user, group = pick(USERS), pick(GROUPS)
        event = {"n": number, "time": int(time.time()), "self_id": ACCOUNT, "user_id": user}
        if chance() < 0.1:
            notice = {"post_type": "notice", "group_id": group, "operator_id": user}
            request = {"post_type": "request", "comment": "hi", "flag": str(number)}
            return event | pick(
                [
                    notice | {"notice_type": "group_increase", "sub_type": "approve"},
                    notice | {"notice_type": "group_recall", "message_id": number},
                    notice | {"notice_type": "notify", "sub_type": "poke", "target_id": ACCOUNT},
                    request | {"request_type": "friend"},
                    request | {"request_type": "group", "sub_type": "add", "group_id": group},
                ]
            )
        event |= {"post_type": "message", "message_id": number + 1, "font": 14}
        if chance() < 0.8:
            event |= {"message_type": "group", "sub_type": "normal", "group_id": group}
            event |= (
                {"post_type": "message_sent", "message_sent_type": "self", "user_id": ACCOUNT}
                if chance() < 0.05
                else {}
            )
        else:
            event |= {"message_type": "private", "sub_type": pick(["friend", "friend", "group"])}
        segments, form = self._segments(), "string" if chance() < 0.05 else "array"
        return event | {
            "sender": {"user_id": event["user_id"], "nickname": "x", "role": pick(["member", "admin"])},
            "message": segments if form == "array" else to_cq(segments),
            "message_format": form,
            "raw_message": to_cq(segments),
        }

    def post(self, number: int) -> Json:
        segments = self._segments()
        message = to_cq(segments) if self.random.random() < 0.2 else segments
        params = {"n": number, "group_id": self.random.choice(GROUPS), "message": message}
        return {"action": "send_group_msg", "params": params, "echo": f"post{number}"}

    def _some(self, items: list[Any], most: int) -> list[Any]:
        return self.random.sample(items, self.random.randint(0, most))

    def _aliases(self) -> dict[str, list[str]]:
        table = {}
        for real in self._some(self.prefixes, 1 + self.level):
            table[real] = [*self._some(self.prefixes, 2), *[real] * (self.random.random() < 0.75)]
        return table

    def _filter_words(self, numbers: list[str]) -> list[str]:
        forms = ["{}", "^{}", "{}$", "{}+{}", "{}|{}", "^{}$", "^{}+{}|{}"][: 1 + 3 * self.level]
        parts = [*self.words, *self.prefixes, *numbers]
        return [form.format(*self.random.sample(parts, 3)) for form in self._some(forms * 2, 2)]

    def _id_rules(self, more_modes: list[str]) -> Json:
        rules = {}
        for key, numbers in (("user-id", USERS), ("group-id", GROUPS)):
            mode, few = self.random.choice(["whitelist", "blacklist", *more_modes]), self._some(numbers, 2)
            rules[key] = {"mode": mode, "ids": sorted({*numbers} - {*few}) if mode == "whitelist" else few}
        return rules

    def _message_rule(self, more_modes: list[str]) -> Json:
        return {
            "mode": self.random.choice(["on", "off", *["whitelist", "blacklist"] * 3, *more_modes]),
            "filters": self._some(self.regexes, 3),
            "prefix": self._some(self.prefixes, 2 + self.level),
            "prefix-replace": self.random.choice([None, *self.prefixes]),
        }

    def _segments(self) -> list[Json]:
        pick = self.random.choice

        def text(lead: str = "") -> Json:
            opening = pick(["", pick([*self.prefixes, "bsx"])])
            words = pick(["", " "]).join(self._some([*self.words, "你好", "ok"], 2))
            return {"type": "text", "data": {"text": lead + (opening + words or "嗯")}}

        picture = {"type": "image", "data": {"file": "x.png"}}
        quote = {"type": "reply", "data": {"id": "7"}}
        mention = {"type": "at", "data": {"qq": str(pick([ACCOUNT, 555555]))}}
        rare = [[picture], [picture, text()], [text(), picture], [quote, text()], [mention, text(" ")]]
        return pick([*rare, [text(), mention, text(" ")], *[[text()]] * 14])

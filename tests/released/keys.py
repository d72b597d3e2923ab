"""Writes a config and a suite that set every key, also in forms that no schema shows."""

import tomlkit

_ROW = {"mode": "active", "persona": "小助手", "model": "p/m", "permission": "interact", "upstream": "qq"}
_CONFIG = {
    "upstream": [
        {"name": "qq", "type": "ws-listen", "self_id": 10000},
        {"name": "dialled", "type": "ws-dial", "url": "ws://127.0.0.1:3001", "token": "t"},
        {"name": "toy", "type": "sandbox"},
        {
            "name": "open",
            "type": "official",
            "app_id": 102000001,
            "app_secret": "s",
            "pins": {"A" * 32: 30001},
        },
    ],
    "downstream": [
        {"name": "a", "type": "ws-dial", "url": "ws://127.0.0.1:8080/ws", "upstream": "qq"},
        {"name": "b", "type": "http-api", "url": "http://127.0.0.1:5700", "upstream": "qq"},
        {"name": "c", "type": "ws-listen", "url": "ws://127.0.0.1:5702/", "upstream": "qq", "bot": "c"}
        | {"delivery": "replay", "self_id": "10002", "probe_self_id": 10003, "max_frame_mib": 1.5}
        | {"allow": ["read", "send_msg"], "filter": "group:20001 -kind:notice"},
        {"name": "d", "type": "http-post", "url": "http://127.0.0.1:5701/", "upstream": "qq", "secret": "s"},
    ],
    "providers": {
        "p": {
            "base_url": "http://127.0.0.1:9000/v1",
            "prices": {"m": {"input": 1, "cached": 0.1, "output": 2}},
        }
    },
    "agent": {
        "model": "p/m",
        "upstream": "qq",
        "trusted_privates": [10001],
        "groups": [20001, "20002", "all", {"id": 20003, "quota": {}} | _ROW],
        "privates": [10001, {"id": "10004", "quota": {}} | _ROW],
    },
    "commands": {"superusers": [10001, "10005"]},
    "vision": {"mode": "describe", "model": "p/m"},
    "tts": {"voices": {"calm": {}}},
    "knowledge": {"spaces": {"default": {"chats": ["all", "group:20001"]}}},
    "mcp": {"web": {"command": "server", "tools": ["*"], "read_only": ["search"], "permissions": ["all"]}},
    "code": {"scopes": {"a": ["."]}},
}
_STAGE = {"bot": "dice", "chat": "group", "user": 30001, "isolation": "virtual", "upstream": "upstream"}
_STAGE |= {"wait_ms": 1, "quiet_ms": 1}
_SAID = {"say": "/roll", "quote": "早", "image": "http://127.0.0.1/a.png"}
_EXPECTED = {"text": "七", "regex": ["七"], "segment": "reply", "action": "send_msg"}
_POKE = {"notice": "poke", "silence": True}
_SUITE = {
    "defaults": _STAGE,
    "case": [_POKE, _STAGE | _SAID | _EXPECTED | {"then": [_POKE, _SAID | _EXPECTED]}],
}


def files_with_every_key(interface):
    return {
        "every-key.toml": _filled(_CONFIG, "config", interface["config keys"]),
        "every-suite-key.toml": _filled(_SUITE, "suite", interface["suite keys"]),
    }


def _filled(document, root, rules):
    """Adds each key that has a default. The last row of a list gets them, and the others stay short."""
    used = set()

    def fill(value, path, is_last=True):
        used.add(path)
        if isinstance(value, list):
            return [fill(one, f"{path}[]", one is value[-1]) for one in value]
        if not isinstance(value, dict):
            return value
        if f"{path}.*" in rules:
            return {key: fill(one, f"{path}.*") for key, one in value.items()}
        defaults = {}
        for inner, rule in rules.items() if is_last else ():
            parent, _, key = inner.rpartition(".")
            is_table = rule["types"] == ["object"]
            if parent == path and key.isidentifier() and (rule.get("default") is not None or is_table):
                defaults[key] = rule.get("default", {})
        return {key: fill(one, f"{path}.{key}") for key, one in (defaults | value).items()}

    text = tomlkit.dumps(fill(document, root))
    unset = [path for path in rules if path not in used and path.rpartition(".")[2].isidentifier()]
    assert not unset, f"keys.py has no value for {unset}"
    return text

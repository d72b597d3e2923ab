"""`init` from the files of NoneBot 1, LLOneBot and Lagrange."""

import json

import pytest
from websockets.asyncio.client import connect

from onebot_hub.cli import init as init_command
from onebot_hub.init import wiring
from onebot_hub.loading import ConfigError
from onebot_hub.process import started_hub
from tests.onebot_hub.test_init import BOT_URL, ENV, HUB_URL, Setup, client, ends, napcat_json
from tests.rig import SELF_ID, free_port, group_message, until
from tests.rig.peers import Implementation
from tests.rig.processes import Aiocqhttp

DEFAULTS = "from nonebot.default_config import *\n"
REVERSE = {"type": "ws-reverse", "enable": True, "url": BOT_URL, "token": "s3cret"}
LAGRANGE = {"Type": "ReverseWebSocket", "Host": "127.0.0.1", "Port": 8081, "Suffix": "/onebot/v11/ws"}
LAGRANGE |= {"ReconnectInterval": 5000, "AccessToken": "s3cret"}
DIALLED = [("ws-listen", HUB_URL, "s3cret"), ("ws-dial", BOT_URL, "s3cret")]
DIALLING = [("ws-dial", "ws://127.0.0.1:3005", "t"), ("ws-listen", "ws://127.0.0.1:8767/onebot/v11/ws", "t")]


@pytest.fixture
def setup(tmp_path):
    return Setup(tmp_path)


def by_notepad(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def llonebot(*entries, **keys):
    return json.dumps({"ob11": {"enable": True, "connect": entries} | keys}, indent=2)


def lagrange(*entries):
    return json.dumps({"Account": {"Uin": 0}, "Implementations": entries}, indent=2)


@pytest.mark.parametrize(
    ("source", "address", "token"),
    [
        ("PORT = 8080\nACCESS_TOKEN = 'sesame'\n", "127.0.0.1:8080", "sesame"),
        (DEFAULTS, "127.0.0.1:8080", ""),
        (by_notepad(DEFAULTS + "# 端口\nHOST = '0.0.0.0'\nPORT = 8081\n"), "127.0.0.1:8081", ""),
        ("# coding: gbk\nNICKNAME = '小明'\nPORT = 8081\n".encode("gbk"), "127.0.0.1:8081", ""),
        ("HOST: str = 'localhost'\nPORT: int = 8081\nPORT: int\nACCESS_TOKEN = None", "localhost:8081", ""),
        ("HOST, PORT = '::', 8081\nkey = 'a#b'\nSECRET = ACCESS_TOKEN = key", "[::1]:8081", "a#b"),
        ("PORT = int(input())\nPORT = 8081\n'''\nPORT = 1\n'''\n# PORT = 2", "127.0.0.1:8081", ""),
        ("PORT = 8081\nACCESS_TOKEN = 'old'\n" + DEFAULTS, "127.0.0.1:8080", ""),
        ("from datetime import *\nPORT = 8081\nX = timedelta(1)\nR = '\\d'", "127.0.0.1:8081", ""),
        ("PORT = 8081\nopen(__file__ + '.ran', 'w')\nraise SystemExit", "127.0.0.1:8081", ""),
    ],
    ids=lambda value: ascii(value)[:40],
)
@pytest.mark.parametrize("given", ["bot", "bot/config.py"])
def test_nonebot_1_is_dialled_at_its_own_path_with_its_token(setup, given, source, address, token):
    file = setup.write("bot/config.py", source)
    config = setup.init("--nonebot", setup.folder / given)
    assert ends(config) == [("ws-listen", HUB_URL, token), ("ws-dial", f"ws://{address}/ws/", token)]
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import os\nPORT = int(os.environ['PORT'])", "PORT: it depends on line 2"),
        ("PORT = 8080\nPORT += 1", "PORT: it depends on line 2"),
        ("PORT = 8080\nif DEBUG:\n    PORT = 8081", "PORT: it depends on line 2"),
        ("key = read()\nACCESS_TOKEN = key", "ACCESS_TOKEN: it depends on line 1"),
        ("from secret import ACCESS_TOKEN", "ACCESS_TOKEN: it depends on line 1"),
        ("PORT = 1\ntry:\n    from local import *\nexcept ImportError:\n    pass", "it depends on line 3"),
        ("PORT = 1\nglobals().update(load())", "it depends on line 2"),
        (DEFAULTS + "class Config:\n    PORT = 8081", "PORT: it depends on whether the class"),
        ("ACCESS_TOKEN = 123456", "ACCESS_TOKEN: must be in quotes"),
        ("HOST = 'http://127.0.0.1'", "HOST: must be only a name"),
        ("PORT = 80800", "PORT: must be less than"),
        ("PORT = 8080\nACCESS_TOKEN = ‘a’", "not valid Python: line 2"),
        ("PORT = 8080".encode("utf-16"), "not valid Python"),
        ("import nonebot\nnonebot.run()", "none of NoneBot's settings"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_setting_that_cannot_be_read_for_sure_is_an_error(setup, source, cause):
    with pytest.raises(ConfigError, match=rf"config\.py: .*{cause}"):
        setup.init("--nonebot", setup.write("config.py", source))
    assert not setup.path.exists()


@pytest.mark.parametrize("by_flag", [True, False])
def test_in_a_terminal_a_computed_setting_is_asked_for(setup, monkeypatch, by_flag):
    monkeypatch.setattr(init_command, "has_terminal", lambda: True)
    file = setup.write(
        "bot/config.py", "HOST = host()\nPORT = 8081\nACCESS_TOKEN = token()\nSUPERUSERS = {10001}"
    )
    flags, typed = (["--nonebot", file], []) if by_flag else ([], ["", str(file.parent)])
    config = setup.init(*flags, typed="\n".join([*typed, "-", "", "sesame", "", "", ""]))
    assert ends(config)[1] == ("ws-dial", "ws://127.0.0.1:8081/ws/", "sesame")
    assert config.commands.superusers == ["10001"]


def test_computed_superusers_are_left_out_with_a_note(setup):
    config = setup.init("--nonebot", setup.write("config.py", DEFAULTS + "SUPERUSERS.add(10001)"))
    assert config.commands.superusers == [] and "SUPERUSERS was not used" in setup.output


def test_a_folder_with_both_kinds_of_file_is_read_only_if_it_is_clear_which_counts(setup):
    setup.write("bot/.env", ENV)
    folder = setup.write("bot/config.py", DEFAULTS).parent
    with pytest.raises(ConfigError, match="may be NoneBot 1 or 2"):
        setup.init("--nonebot", folder)
    setup.write("bot/config.py", "class Config(BaseModel):\n    city: str = ''")
    assert ends(setup.init("--nonebot", folder)) == DIALLED


def test_another_machines_bot_on_the_same_port_keeps_its_path_and_token(setup):
    qq = setup.write("n.json", napcat_json(client("ws://192.0.2.1:8081/onebot", token="k")))
    config = setup.init("--napcat", qq, "--nonebot", setup.write(".env", ENV))
    assert ends(config)[1] == ("ws-dial", "ws://192.0.2.1:8081/onebot", "k")
    assert "only its SUPERUSERS were used" in setup.output


def test_where_an_entry_and_the_bot_disagree_on_the_path_the_bots_is_dialled(setup):
    qq = setup.write("n.json", napcat_json(client("ws://192.0.2.1:8081/ws"), client()))
    config = setup.init("--napcat", qq, "--nonebot", setup.write("config.py", "PORT = 8081"))
    assert config.downstream[0].url == "ws://127.0.0.1:8081/ws/" and "does not listen at" in setup.output
    assert setup.changes()[1] == [(HUB_URL, BOT_URL)]


@pytest.mark.parametrize(
    ("content", "field"),
    [
        (llonebot(REVERSE | {"enable": False, "url": "?"}, REVERSE | {"url": ""}, REVERSE), "连接地址 (url)"),
        (by_notepad("// 我的\n" + llonebot(REVERSE | {"name": None})), "连接地址 (url)"),
        (
            json.dumps({"token": "s3cret", "ob11": {"enableWsReverse": True, "wsHosts": [BOT_URL]}}),
            "监听地址",
        ),
        (
            json.dumps({"ob11": {"token": "s3cret", "enableWsReverse": True, "wsReverseUrls": [BOT_URL]}}),
            "监听地址",
        ),
    ],
    ids=["current", "by Notepad", "version 4", "version 5"],
)
@pytest.mark.parametrize("given", ["LLBot", "LLBot/bin/llbot/data/config_10000.json"])
def test_llonebot_has_its_own_field_to_change(setup, given, content, field):
    setup.write("LLBot/bin/llbot/data/config_10000.json", content)
    assert ends(setup.init("--napcat", setup.folder / given)) == DIALLED
    assert setup.changes() == [[(BOT_URL, HUB_URL)], [(HUB_URL, BOT_URL)]]
    assert "LLOneBot: " in setup.output and field in setup.output
    assert "NapCat" not in setup.output and "重连间隔" not in setup.output


def test_an_llonebot_entry_without_its_switch_is_wired_with_a_note(setup):
    content = json.dumps({"ob11": {"connect": [{"type": "ws-reverse", "url": BOT_URL}]}})
    assert setup.init("--llonebot", setup.write("l.json", content)).downstream[0].url == BOT_URL
    assert '"enable": true' in setup.output


def test_another_llonebot_entry_keeps_its_format_and_is_told_of_its_filter(setup):
    other = REVERSE | {"url": "ws://127.0.0.1:1/", "messageFormat": "string", "filter": {"group_id": 1}}
    link = setup.init("--napcat", setup.write("l.json", llonebot(REVERSE, other))).downstream[1]
    assert (link.enabled, link.delivery, link.message_format) == (False, "synthesize", "string")
    assert "event filter" in setup.output


@pytest.mark.parametrize(
    "content",
    [
        lagrange(LAGRANGE | {"Enable": "false", "Port": 1}, {"Type": "Http"}, LAGRANGE),
        by_notepad("/* 我的 */\n" + lagrange(LAGRANGE).replace('"s3cret"', '"s3cret", // 口令')),
        lagrange(LAGRANGE | {"Port": "8081"}).replace("Host", "host").replace("Implem", "implem"),
        json.dumps(
            {"Implementation": {"ReverseWebSocket": {k: v for k, v in LAGRANGE.items() if k != "Type"}}}
        ),
    ],
    ids=["current", "by Notepad", "other case", "older"],
)
@pytest.mark.parametrize("given", ["Lagrange", "Lagrange/appsettings.json"])
def test_lagrange_has_its_own_fields_to_change(setup, given, content):
    setup.write("Lagrange/appsettings.json", content)
    assert ends(setup.init("--napcat", setup.folder / given)) == DIALLED
    assert setup.changes() == [[("8081", "8765"), ("5000", "1000")], [("8765", "8081"), ("1000", "5000")]]
    assert all(words in setup.output for words in ("Port   8081", "ReconnectInterval", "restart Lagrange"))
    assert "NapCat" not in setup.output


def test_lagranges_host_may_hold_the_scheme(setup):
    entry = LAGRANGE | {"Host": "wss://bot.example", "Suffix": "/ws", "AccessToken": None}
    config = setup.init("--lagrange", setup.write("a.json", lagrange(entry)))
    assert ends(config) == [("ws-listen", HUB_URL, ""), ("ws-dial", "wss://bot.example:8081/ws", "")]
    assert setup.changes()[0][:3] == [
        ("wss://bot.example", "127.0.0.1"),
        ("8081", "8765"),
        ("/ws", "/onebot/v11/ws"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        llonebot({"type": "ws", "enable": True, "host": "", "port": 3005, "token": "t"}),
        json.dumps({"token": "t", "ob11": {"enableWs": True, "wsPort": 3005, "wsHosts": [BOT_URL]}}),
        lagrange({"Type": "ForwardWebSocket", "Host": "*", "Port": 3005, "AccessToken": "t"}),
    ],
    ids=["LLOneBot", "LLOneBot 4", "Lagrange"],
)
def test_an_implementation_that_listens_is_dialled(setup, content):
    assert ends(setup.init("--napcat", setup.write("theirs", content))) == DIALLING


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (llonebot(REVERSE, enable=False), "OneBot 11 is switched off"),
        (llonebot(REVERSE | {"enable": False}), "no WebSocket entry is switched on"),
        (llonebot({"type": "http-post", "enable": True}), "HTTP entries cannot be carried over"),
        (llonebot(REVERSE | {"url": "127.0.0.1:8080"}), "ob11.connect.url: "),
        (llonebot(connect="ws"), "ob11.connect: must be a valid list"),
        (lagrange(LAGRANGE | {"Suffix": "onebot"}), "Suffix starts with /"),
        (lagrange(LAGRANGE | {"Host": "http://127.0.0.1"}), "Host is only a name"),
        (lagrange(LAGRANGE | {"Host": "127.0.0.1/ws"}), "Host is only a name"),
        (lagrange(LAGRANGE | {"Port": 0}), "Implementations.Port: must be greater"),
        (lagrange(LAGRANGE | {"UseUniversalClient": False}), "UseUniversalClient: with false"),
        (lagrange("ReverseWebSocket"), "entry 1 must be an object"),
        (lagrange(), "no WebSocket entry is switched on"),
        ('{"Milky": {"Port": 3000}}', "LLOneBot's config_<QQ>.json or Lagrange's appsettings.json"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_implementations_file_that_will_not_do_is_named_with_the_cause(setup, content, cause):
    with pytest.raises(ConfigError, match=f"theirs: .*{cause}"):
        setup.init("--napcat", setup.write("theirs", content))
    assert not setup.path.exists()


@pytest.mark.parametrize(
    ("name", "content"), [("data/config_1.json", llonebot(REVERSE)), ("appsettings.json", lagrange(LAGRANGE))]
)
def test_the_questions_take_their_folders_too(setup, monkeypatch, name, content):
    monkeypatch.setattr(init_command, "has_terminal", lambda: True)
    setup.write(f"qq/{name}", content)
    assert ends(setup.init(typed=f"{setup.folder / 'qq'}\n\n\n\n")) == DIALLED


async def test_the_link_for_nonebot_1_reaches_the_real_server_that_it_is_built_on(setup, monkeypatch):
    monkeypatch.setattr(wiring, "UPSTREAM_PORT", free_port())
    monkeypatch.setattr(wiring, "ADMIN_PORT", free_port())
    bot = Aiocqhttp(setup.folder, token="sesame")
    config = setup.init(
        "--nonebot", setup.write("bot/config.py", f"PORT = {bot.port}\nACCESS_TOKEN = 'sesame'")
    )
    ((_, new_url),), _ = setup.changes()
    headers = {"X-Self-ID": str(SELF_ID), "Authorization": "Bearer sesame"}
    async with (
        bot,
        started_hub(config, setup.path, console=False) as hub,
        connect(new_url, additional_headers=headers) as socket,
    ):
        await until(lambda: hub.relay.link("nonebot").state == "connected")
        qq = Implementation(socket)
        await qq.push(group_message("/ping"))
        await until(lambda: "pong" in json.dumps(qq.actions))

"""`init` from what NapCat and NoneBot already have, and its questions."""

import json
import re

import pytest
from typer.testing import CliRunner
from websockets.asyncio.client import connect

from onebot_hub.cli import cli
from onebot_hub.cli import init as init_command
from onebot_hub.init import wiring
from onebot_hub.loading import ConfigError, load
from onebot_hub.process import started_hub
from tests.rig import SELF_ID, free_port, group_message, until
from tests.rig.peers import Implementation
from tests.rig.processes import NoneBot

BOT_URL = "ws://127.0.0.1:8081/onebot/v11/ws"
HUB_URL = "ws://127.0.0.1:8765/onebot/v11/ws"
ENV = '# 机器人\nPORT=8081\nHOST=0.0.0.0\nSUPERUSERS=["10001", "telegram:7"]\nONEBOT_ACCESS_TOKEN=s3cret\n'


def client(url=BOT_URL, **keys):
    return {"enable": True, "name": "我的 bot", "url": url, "token": "s3cret", "heartInterval": 30000} | keys


def napcat_json(*clients, **network):
    network = {"httpServers": [], "websocketServers": [], "websocketClients": clients} | network
    return json.dumps({"network": network, "musicSignUrl": ""}, ensure_ascii=False, indent=2)


class Setup:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "config.toml"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def init(self, *arguments, typed=None, status=0):
        arguments = ["init", "--config", *map(str, (self.path, *arguments))]
        result = CliRunner().invoke(cli, arguments, input=typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        self.output = result.output
        return load(self.path) if status == 0 else None

    def changes(self):
        """As (old, new), for the change and then for undoing it."""
        return [re.findall(r"(\S+)\s+->  (\S+)", part) for part in self.output.split("To undo it")]


@pytest.fixture
def setup(tmp_path):
    return Setup(tmp_path)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(init_command, "has_terminal", lambda: True)


def ends(config):
    return [(one.type, one.url, one.token) for one in (*config.upstream, *config.downstream)]


def test_with_nothing_to_read_it_tells_a_running_nonebot_to_keep_its_url_and_token(setup):
    setup.init()
    assert "already runs needs no change: copy the URL and token" in setup.output


@pytest.mark.parametrize("option", ["--napcat", "--nonebot"])
@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["clean", "by Notepad"],
)
def test_either_file_leaves_only_napcats_url_to_change(setup, option, saved):
    name, text = ("onebot11_1.json", napcat_json(client()))
    name, text = (name, text) if option == "--napcat" else (".env", ENV.partition("\n")[2])
    source = setup.write(f"旧的/{name}", saved(text))
    config = setup.init(option, source.parent)
    assert ends(config) == [("ws-listen", HUB_URL, "s3cret"), ("ws-dial", BOT_URL, "s3cret")]
    assert setup.changes() == [[(BOT_URL, HUB_URL)], [(HUB_URL, BOT_URL)]]
    assert source.read_bytes() == saved(text) and list(source.parent.iterdir()) == [source]
    assert "保存即生效" in setup.path.read_text(encoding="utf-8")


def test_of_several_entries_the_nonebots_moves_and_the_others_stay_direct(setup):
    others = client("ws://127.0.0.1:2536/a", name="hub"), client("half typed", enable=False)
    http = [{"enable": True, "name": "脚本"}]
    napcat = setup.write("onebot11_1.json", napcat_json(*others, client(), httpServers=http))
    config = setup.init("--napcat", napcat, "--nonebot", setup.write(".env", ENV))
    assert [(link.name, link.url, link.enabled) for link in config.downstream] == [
        ("nonebot", BOT_URL, True),
        ("hub-2", "ws://127.0.0.1:2536/a", False),
    ]
    assert config.commands.superusers == ["10001"]
    assert setup.changes()[0] == [(BOT_URL, HUB_URL)] and '"脚本" stays direct' in setup.output


def test_a_nonebot_that_dials_napcat_has_that_line_to_change(setup):
    server = {"enable": True, "host": "0.0.0.0", "port": 3005, "token": "s3cret"}
    napcat = setup.write("onebot11_1.json", napcat_json(websocketServers=[server]))
    setup.write("bot/.env", ENV + "ENVIRONMENT=dev\nDRIVER=~websockets")
    line = setup.write("bot/.env.dev", 'ONEBOT_V11_WS_URLS=\'[\n"ws://10.0.0.2:1",\n"ws://127.0.0.1:3005"]\'')
    config = setup.init("--napcat", napcat, "--nonebot", line.parent)
    old, new = "ws://127.0.0.1:3005", "ws://127.0.0.1:8767/onebot/v11/ws"
    assert ends(config) == [("ws-dial", old, "s3cret"), ("ws-listen", new, "s3cret")]
    assert setup.changes() == [[(old, new)], [(new, old)]]
    assert f"ONEBOT_V11_WS_URLS in {line}" in setup.output


def test_a_napcat_in_docker_gets_an_address_that_it_can_reach_and_a_token(setup):
    old = BOT_URL.replace("127.0.0.1", "host.docker.internal")
    config = setup.init("--napcat", setup.write("n.json", napcat_json(client(old, token=""))))
    (upstream,), (link,) = config.upstream, config.downstream
    assert (upstream.address.host, len(upstream.token), link.url, link.token) == ("0.0.0.0", 32, BOT_URL, "")
    assert setup.changes()[0] == [(old, old.replace("8081", "8765")), ("(empty)", upstream.token)]


def test_odd_values_stay_text_and_the_bots_port_stays_the_bots(setup):
    token = "a\"b\\c{0}${HOME}$${HOME}#'"
    entry = client("ws://127.0.0.1:8765/ws", token=token, name="\x1b[2J")
    config = setup.init("--napcat", setup.write("n.json", "// JSON5\n" + napcat_json(entry)[:-2] + ",}"))
    assert [one.token for one in (*config.upstream, *config.downstream)] == [token, token]
    assert config.upstream[0].address.port == 8775 and "\x1b" not in setup.output


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--napcat", '{"network": {\n,', "not valid JSON: line 2"),
        ("--napcat", "[" * 5000, "not valid JSON"),
        ("--napcat", '{"fileLog": false}', 'no "network" part'),
        ("--napcat", napcat_json(client(enable=False)), "no WebSocket entry is switched on"),
        ("--napcat", napcat_json(httpClients=[{"enable": True}]), "HTTP entries cannot be carried over"),
        ("--napcat", napcat_json(client("http://x")), "websocketClients.url: .* starts with ws://"),
        ("--napcat", napcat_json(client(token="密码")), "websocketClients.token: may hold only ASCII"),
        ("--napcat", " " * 300_000, "larger than 256 KiB"),
        ("--nonebot", ENV.encode("gbk"), "not UTF-8"),
        ("--nonebot", "PORT=eighty", "PORT: must be a valid integer"),
        ("--nonebot", "SUPERUSERS=[“1”]", "SUPERUSERS: must be a JSON list"),
        ("--nonebot", "DRIVER=~none", "DRIVER: this NoneBot neither listens"),
        ("--nonebot", "PORT = 8080\nACCESS_TOKEN = 'sesame'", "ACCESS_TOKEN: NoneBot 1 has this key"),
        ("--nonebot", "host: 0.0.0.0\nport: 8081", "line 1 is not KEY=value"),
        ("--nonebot", "ONEBOT_ACCESS_TOKEN=${NOT_SET_ANYWHERE}", "needs the variable NOT_SET_ANYWHERE"),
        ("--nonebot", "DATABASE=x", "none of NoneBot's settings"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_will_not_do_is_named_with_the_cause_and_nothing_is_written(
    setup, option, content, cause
):
    with pytest.raises(ConfigError, match=f"(?s)theirs: .*{cause}"):
        setup.init(option, setup.write("theirs", content))
    assert not setup.path.exists()


def test_a_slow_reconnect_is_among_the_fields_to_change(setup):
    setup.init("--napcat", setup.write("n.json", napcat_json(client(reconnectInterval=30000))))
    assert setup.changes() == [
        [(BOT_URL, HUB_URL), ("30000", "1000")],
        [(HUB_URL, BOT_URL), ("1000", "30000")],
    ]
    assert "重连间隔 (reconnectInterval)  30000" in setup.output


@pytest.mark.parametrize(("keys", "is_told"), [({}, True), ({"reconnectInterval": 500}, False)])
def test_an_unknown_reconnect_interval_gets_a_note_and_a_quick_one_none(setup, keys, is_told):
    setup.init("--napcat", setup.write("n.json", napcat_json(client(**keys))))
    assert ("(reconnectInterval) to 1000" in setup.output) == is_told


@pytest.mark.parametrize(
    ("chosen", "other", "link", "note"),
    [
        ({}, {}, ("transparent", "array", ""), ""),
        ({}, {"messagePostFormat": "string"}, ("synthesize", "string", ""), "also leaves out"),
        ({"messagePostFormat": "string"}, {}, ("synthesize", "array", ""), "also leaves out"),
        ({"reportSelfMessage": True}, {}, ("transparent", "array", "-kind:message_sent"), ""),
        ({}, {"reportSelfMessage": True}, ("transparent", "array", ""), "only if reportSelfMessage is on"),
        ({"reportSelfMessage": True}, {"reportSelfMessage": True}, ("transparent", "array", ""), ""),
    ],
)
def test_another_entrys_link_gives_its_bot_what_the_entry_did(setup, chosen, other, link, note):
    entries = client(**chosen), client("ws://127.0.0.1:2536/a", name="云崽", **other)
    first, second = setup.init("--napcat", setup.write("n.json", napcat_json(*entries))).downstream
    assert (first.delivery, first.filter) == ("transparent", "")
    assert (second.delivery, second.message_format, second.filter) == link
    assert note in setup.output and ('Note: The link "云崽"' in setup.output) == bool(note)


def test_a_folder_with_several_accounts_is_not_guessed_at(setup):
    for account in (1, 2):
        setup.write(f"config/onebot11_{account}.json", napcat_json(client()))
    with pytest.raises(ConfigError, match=r"several accounts.*onebot11_1.json.*onebot11_2.json"):
        setup.init("--napcat", setup.folder)


def test_in_a_terminal_enter_alone_gives_the_plain_file(setup, terminal):
    config = setup.init(typed="\n" * 5)
    assert "Your own QQ number" in setup.output and "A new NoneBot" in setup.output
    assert (config.language, config.commands.superusers, config.downstream[0].name) == ("zh", [], "nonebot")


def test_the_language_is_stated_only_if_somebody_chose_it(setup, terminal):
    assert "language" in setup.init(typed="\n" * 5).model_fields_set
    setup.path.unlink()
    config = setup.init("--yes")
    assert config.language == "zh" and "language" not in config.model_fields_set


def test_a_wrong_answer_is_asked_again(setup, terminal):
    napcat, env = setup.write("Nap Cat/onebot11_1.json", napcat_json(client())), setup.write(".env", ENV)
    answers = ["nowhere", f'"{napcat}"', str(env), "me", "１０００２，10003", "fr", "EN"]
    config = setup.init(typed="\n".join(answers) + "\n")
    assert all(words in setup.output for words in ("cannot be read", "[10001]", "a QQ number", "zh or en"))
    assert (config.language, config.commands.superusers) == ("en", ["10002", "10003"])
    assert setup.changes()[0] == [(BOT_URL, HUB_URL)]


def test_a_running_bots_url_and_token_can_be_typed_in(setup, terminal):
    config = setup.init(typed="\n".join(["", "", "8081", BOT_URL, "密码", "s3cret", "", "", ""]))
    assert ends(config) == [("ws-listen", HUB_URL, "s3cret"), ("ws-dial", BOT_URL, "s3cret")]


def test_leaving_the_questions_writes_nothing_and_yes_asks_none(setup, terminal):
    setup.init(typed="\n", status=1)
    assert not setup.path.exists()
    setup.init("--yes")
    assert setup.output.startswith("Wrote ")


async def test_after_the_one_change_a_real_nonebot_on_the_same_files_answers(setup, monkeypatch):
    monkeypatch.setattr(wiring, "UPSTREAM_PORT", free_port())
    monkeypatch.setattr(wiring, "ADMIN_PORT", free_port())
    bot = NoneBot(setup.folder)
    bot.settings = {"plugins": bot.settings["plugins"]}
    setup.write(".env", "ENVIRONMENT=dev\nPORT=1\nONEBOT_ACCESS_TOKEN=outdated\n")
    setup.write(".env.dev", f'port = {bot.port}  # 端口\r\nexport onebot_v11_access_token="a#b"\r\n')
    setup.write(".env.prod", "PORT=2")
    config = setup.init("--nonebot", setup.folder)
    ((_, new_url),), _ = setup.changes()
    headers = {"X-Self-ID": str(SELF_ID), "Authorization": "Bearer a#b"}
    async with (
        bot,
        started_hub(config, setup.path, console=False) as hub,
        connect(new_url, additional_headers=headers) as socket,
    ):
        await until(lambda: hub.relay.link("nonebot").state == "connected")
        qq = Implementation(socket)
        await qq.push(group_message("/ping"))
        await until(lambda: "pong" in json.dumps(qq.actions))

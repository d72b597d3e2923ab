"""`import botshepherd` and `import onebotfilter`: what the written config lets each bot get."""

import errno
import json
import sys
import tomllib
from pathlib import Path

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from hub.filters.lists import Lists
from hub.filters.matching import EventFilter
from hub.onebot.message import escape
from hub.relay.rules import Withhold
from hub.rules.access.addon import Doors
from hub.rules.commands.rulebook import Rulebook
from hub.rules.commands.spec import RuleTables
from onebot_hub.checks import check_filters
from onebot_hub.importing.filters import finding_dotnet
from onebot_hub.loading import load
from onebot_hub.process import started_hub
from storage.atomic import DraftFile
from tests.hub.rules.test_commands import PICTURE, event_of, said
from tests.rig import SELF_ID, free_port, group_message, notice, until

CONFIG = Path("config.toml")
SERVER = "server: {host: 127.0.0.1, port: 3939, suffix: /ws}\n"
CONNECTION = {
    "enabled": True,
    "client_endpoint": "ws://127.0.0.1:2537/OneBotv11",
    "target_endpoints": ["ws://127.0.0.1:2536/OneBotv11"],
}
FILTER_FILE = """\
server:
  host: 127.0.0.1
  port: 3939
  suffix: /ws
  default:
    group-id: {mode: whitelist, ids: [20001]}
bot-apps:
  - name: 骰子 bot
    uri: ws://127.0.0.1:8080/
    access-token: a${HOME}b
    user-id: {mode: blacklist, ids: [30002]}
    message: &rule
      mode: blacklist
      filters: ['b\\d+', 信息]
      prefix: [b, b1, '#']
      prefix-replace: /
  - name: hub
    uri: ws://127.0.0.1:8081/
    group-id: {mode: blacklist, ids: }
    private-message: {mode: off}
    group-message: {<<: *rule, mode: whitelist, prefix: ai, prefix-replace: }
"""


def shepherd(settings=None, **files):
    """Write BotShepherd's folder. `group_20001` stands for `group/20001.json`."""
    named = {
        name.replace("_", "/", 1): one for name, one in ({"connections_main": CONNECTION} | files).items()
    }
    for name, content in (named | {"global_config": settings or {}}).items():
        path = Path(f"bs/config/{name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return "botshepherd", "bs"


def filter_file(content):
    Path("config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "onebotfilter", "config.yaml"


@pytest.fixture
def imported(typed):
    def imported(*words):
        code, out, err = typed("import", *words)
        assert code == 0, err
        return out

    return imported


def decider():
    """Return a function that gives, for an event, each link's `raw_message` or None."""
    config = load(CONFIG)
    lists = Lists(config.lists)
    for name, one in config.lists.items():
        lists[name].groups, lists[name].users = set(one.groups), set(one.users)
    doors = Doors(config.access, config.commands.superusers, lists)
    book = Rulebook(RuleTables.of(config), doors)

    def gets(link, event):
        verdict = doors.verdict(event) or book.decide(link, event)
        if isinstance(verdict, Withhold) or not EventFilter(link.filter, lists).admits(event):
            return None
        return (verdict.event if verdict else event).body.get("raw_message", "passes")

    return lambda event: [gets(link, event) for link in config.downstream]


def without_admin():
    return tomllib.loads(CONFIG.read_text(encoding="utf-8")) | {"admin": None}


def test_aliases_go_by_file_order_and_through_all_three_tables(imported):
    imported(
        *shepherd(
            {"global_aliases": {"ww": ["ww"], "#": ["yz", "w"], "/": ["/", "yzz", "a"]}},
            account_10000={"aliases": {"#签到": ["#签到", "#打卡"]}},
            group_20002={"aliases": {"/抽卡": ["/抽卡", "/ck"], "*": ["*", "a"]}},
        )
    )
    gets = decider()
    expected = {
        "yzz": "#z",
        "ww1": "ww1",
        "w1": "#1",
        "#1": None,
        "yz打卡": "#签到",
        "ack": "/抽卡",
        "YZ": "YZ",
    }
    assert {text: gets(said(text, 20002))[0] for text in expected} == expected
    assert gets(said(f"{PICTURE}ack")) == [f"{PICTURE}/ck"]


def test_filter_words_keep_their_signs_their_case_and_their_numbers(imported):
    words = {"superuser_filters": ["10000+签到", "30002"], "admin_filters": ["抽卡"]}
    settings = {
        "superusers": ["10001"],
        "global_filters": {"receive_filters": ["^AD", "x$|qq=7", "甲+乙|丙"]},
    }
    imported(*shepherd(settings, group_20001={"filters": words}))
    gets = decider()
    dropped = ["AD1", "1x", "[CQ:at,qq=7]", "乙|丙甲", "签到", "抽卡"]
    passed = ["ad1", "1AD", "x1", "甲乙", "bs抽卡"]
    assert [text for text in dropped + passed if gets(said(text))[0]] == passed
    assert gets(said("抽卡", user=10001)) == gets(said("抽卡", 20002)) == ["抽卡"]
    assert gets(said("签到", user=10001)) == gets(said("早", user=30002)) == [None]
    assert gets(event_of(notice("group_recall", group_id=20001, user_id=30002))) == [None]


@pytest.mark.parametrize(
    "word", ['"', "\\", '\\"', "${HOME}", "$${HOME}", "'''", '") or ("', ".*", "a\nb", "“"]
)
def test_words_stay_text(imported, word):
    settings = {"global_aliases": {word: [word, "k"]}, "global_filters": {"send_filters": [word]}}
    imported(*shepherd(settings, group_20002={"filters": {"admin_filters": [word]}}))
    gets, blocked = decider(), EventFilter(load(CONFIG).outgoing[0].block_if)
    assert gets(said("k!")) == [escape(f"{word}!")]
    assert (gets(said(f"1{word}1", 20002)), gets(said("11", 20002))) == ([None], ["11"])
    assert blocked.admits(said(f"1{word}1")) and not blocked.admits(said("11"))


def test_lists_switches_and_expiry_are_carried_over(imported):
    out = imported(
        *shepherd(
            {"superusers": ["644572093", 10001], "blacklist": {"users": ["３０００２"], "groups": [20002]}},
            account_10002={"enabled": False},
            group_20003={"enabled": False, "expire_time": "2027-03-01T00:00:00.000Z"},
            group_20004={"expire_time": "2020-03-01T00:00:00", "colour": 1},
            group_20005_tmp=b"{",
        )
    )
    gets, config = decider(), load(CONFIG)
    withheld = [said("a", 20002), said("a", 20003), said("a", user=30002), said("a", self_id=10002)]
    assert [gets(one) for one in (*withheld, said("a", None, sub_type="group"))] == [[None]] * 5
    assert gets(said("a")) == gets(said("a", 20003, 10001)) == ["a"]
    assert gets(event_of(notice("group_recall", group_id=20002, user_id=30001))) == ["passes"]
    assert (config.commands.superusers, config.commands.prefix) == (["10001"], "bs")
    assert config.expiry.groups == {"20003": "2027-03-01T00:00:00+00:00"}
    assert "the bots also get a command" in out
    lost = out.partition("Not carried over")[2].partition("another meaning")[0]
    assert "644572093" in lost and "20004.json: expire_time" in lost and "colour" in lost


def test_connections_keep_their_ports_and_only_the_enabled_ones_run(imported):
    targets = ["ws://127.0.0.1:8766/?access_token=own", *CONNECTION["target_endpoints"]]
    words = shepherd(
        connections_off=CONNECTION | {"enabled": False},
        connections_open=CONNECTION | {"client_endpoint": "ws://0.0.0.0:2538", "target_endpoints": targets},
        connections_twin=CONNECTION,
    )
    out, config = imported(*words), load(CONFIG)
    main, opened = config.upstream
    assert (main.url, main.token, opened.url) == (CONNECTION["client_endpoint"], "", "ws://0.0.0.0:2538")
    assert len(opened.token) == 32 and opened.token not in out and "[[upstream]] named open" in out
    assert config.admin.address.port == 8767
    links = [(link.upstream, link.bot_name) for link in config.downstream]
    assert links == [("main", "bot-2536"), ("open", "bot-8766"), ("open", "bot-2536")]
    assert '# name = "off"' in CONFIG.read_text(encoding="utf-8") and "twin.json" in out
    imported(*words, "--token", "t${X}", "--force")
    config = load(CONFIG)
    assert [one.token for one in (*config.upstream, *config.downstream)] == [*["t${X}"] * 3, "", "t${X}"]


def test_each_bot_of_onebotfilter_keeps_its_own_rules(imported):
    imported(*filter_file(FILTER_FILE))
    gets, config = decider(), load(CONFIG)
    assert [(link.name, link.token) for link in config.downstream] == [
        ("骰子-bot", "a${HOME}b"),
        ("hub-2", ""),
    ]
    expected = {
        "早": ["早", None],
        "b1信息": ["/1信息", "b1信息"],
        "ab２": [None, "ab２"],
        "aB2": ["aB2", None],
        "ai早": ["ai早", "早"],
        PICTURE: [PICTURE, None],
    }
    assert {text: gets(said(text)) for text in expected} == expected
    assert gets(said("ai1", 20002)) == gets(said("ai1", user=30002)) == [None, "1"]
    assert gets(said("#ai", None)) == ["/ai", None]
    assert gets(event_of(notice("group_recall", group_id=20002, user_id=30002))) == ["passes"] * 2
    assert check_filters(config) == []


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        (r"^#\w+$", "#签到", "#签 到"),
        (r"a\sb", "a\u3000b", "ab"),
        (r"^[\w-.]+\Z", "签-.", "签!"),
        (r"\，\"", '，"', "，"),
        ("^(?!#|/).*", "早", "/早"),
        ("^(?!.*广告).*$", "早", "看广告"),
        ("^((?!广告|ad).)*$", "早", "看ad吗"),
        (r"^(?!#(a|[)])\))#\w", "#a", "#a)"),
        ("^(?=.*甲)(?=.*乙)", "乙甲", "甲"),
        (".*", "早", PICTURE),
        ("(?i)ad", "AD", "a"),
    ],
)
def test_a_dotnet_regex_keeps_its_meaning(pattern, hit, miss):
    admits = EventFilter(finding_dotnet(pattern)).admits
    assert admits(said(hit)) and not admits(said(miss))


@pytest.mark.parametrize("pattern", ["(?<!#)签到", r"(a)\1", "[a-z-[aeiou]]", "(", "^(?!a)b|c", "^(?!a)?b"])
def test_a_regex_that_re2_cannot_run_is_named_and_the_others_hold(imported, pattern):
    rule = f"{{mode: blacklist, filters: ['{pattern}', 广告]}}"
    out = imported(*filter_file(f"{SERVER}bot-apps: [{{name: a, uri: 'ws://127.0.0.1:1', message: {rule}}}]"))
    assert f"bot-apps[1].message.filters: {pattern} is left out, so what only it matched now reaches" in out
    assert decider()(said("广告")) == [None]


@pytest.mark.parametrize(
    "saved",
    [
        FILTER_FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILTER_FILE.encode("utf-16"),
        FILTER_FILE.replace("3939", '"3939"').replace("[30002]", "['３０００２', 30002]"),
        FILTER_FILE.replace("server:", "---\nServer:").replace("whitelist", "WhiteList"),
        FILTER_FILE.replace("[30002]", "[0, 30002, -1, '', 00000000]"),
        FILTER_FILE + "---\nold: [\n",
    ],
    ids=["notepad", "powershell", "numbers as text", "capitals", "placeholders", "second document"],
)
def test_a_file_as_users_save_it_gives_the_same_config(imported, saved):
    imported(*filter_file(FILTER_FILE))
    clean = without_admin()
    imported(*filter_file(saved), "--force")
    assert without_admin() == clean


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (lambda: ("botshepherd", "."), "there is no config/global_config.json"),
        (lambda: ("botshepherd", "nowhere"), "no such folder"),
        (lambda: shepherd(group_20001=b'{\n"enabled": tr'), "20001.json: not valid JSON"),
        (lambda: shepherd(b"[" * 100_000), "nested too deeply"),
        (lambda: shepherd(b" " * 9_000_000), "larger than 8192 KiB"),
        (lambda: shepherd(b'{"superusers": ["\\ud83d"]}'), "not valid JSON"),
        (lambda: shepherd('{"a": "触发"}'.encode("gbk")), "not UTF-8"),
        (lambda: shepherd({"superusers": ["1", "me"]}), "superusers[2]: must be a QQ number"),
        (
            lambda: shepherd(connections_b=CONNECTION | {"client_endpoint": "2537"}),
            "b.json: client_endpoint: ",
        ),
        (
            lambda: shepherd(connections_main=CONNECTION | {"target_endpoints": ["ws://localhost:2537"]}),
            "connections/main.json: target_endpoints[1]: the hub could not run this",
        ),
        (lambda: filter_file(FILTER_FILE.replace("8080", "3939")), "config.yaml: bot-apps[1].uri: "),
        (lambda: filter_file(FILTER_FILE.replace("//", "//me:pw@")), "uri: the hub cannot send a user name"),
        (lambda: filter_file("a: &a 1\nb: &a 2"), "duplicate anchor"),
        (lambda: (*filter_file(FILTER_FILE), "--config", ".", "--force"), "it is not a file"),
        (lambda: ("onebotfilter", "."), "config.yaml: cannot be read"),
        (lambda: filter_file(""), "it holds no settings"),
        (lambda: filter_file("a: b"), "server: missing"),
        (lambda: filter_file(SERVER + "a: [\nb: c: d"), "not valid YAML at line 3"),
        (lambda: filter_file(SERVER + "a: \x01"), "control character"),
        (lambda: filter_file(SERVER * 2), "server: given twice"),
        (lambda: filter_file("[" * 500 + "]" * 500), "nested more than 20"),
        (lambda: filter_file("[" * 500_000), "nest"),
        (lambda: filter_file("a: &a [*a]"), "nested more than 20"),
        (lambda: filter_file(BOMB), "aliases are written out"),
        (lambda: filter_file(FILTER_FILE.replace("off", "of")), "bot-apps[2].private-message.mode: must be"),
        (lambda: filter_file(FILTER_FILE.replace("8080", "3939")), "this is the hub's own port"),
    ],
)
def test_bad_input_gets_its_cause_and_nothing_is_written(typed, words, cause):
    code, out, err = typed("import", *words())
    assert (code, out, CONFIG.exists()) == (1, "", False) and cause in err


@pytest.mark.parametrize("name", ["config.toml", "config.banned-users.txt"])
def test_no_file_is_replaced_unasked(typed, imported, name):
    words = shepherd({"blacklist": {"users": list(range(30001, 31002))}})
    Path(name).write_text("mine", encoding="utf-8")
    code, _, err = typed("import", *words)
    assert code == 1 and f"{name}: already exists" in err
    assert [path.read_bytes() for path in Path().glob("config*")] == [b"mine"]
    imported(*words, "--force")
    assert len(Path(load(CONFIG).lists["banned-users"].users_file).read_bytes().split()) == 1001


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_replaced_config_is_private(imported):
    CONFIG.touch()
    CONFIG.chmod(0o644)
    imported(*filter_file(FILTER_FILE), "--force")
    assert CONFIG.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_every_old_file_as_it_was(typed, monkeypatch):
    def sync(draft):
        if ".toml" in draft.path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    numbers = list(range(30001, 31002))
    words = shepherd({"blacklist": {"users": numbers, "groups": numbers}})
    old = dict.fromkeys(["config.toml", "config.banned-users.txt"], b"mine")
    for name, content in old.items():
        Path(name).write_bytes(content)
    monkeypatch.setattr(DraftFile, "sync", sync)
    code, _, err = typed("import", *words, "--force")
    assert code == 1 and "config.toml: cannot be written: No space" in err
    assert {path.name: path.read_bytes() for path in Path().glob("*config*")} == old


def test_what_botshepherd_ran_without_is_listed_and_stops_nothing(imported):
    words = shepherd(
        connections_old={"enabled": False, "client_endpoint": "ws://host:port"},
        connections_tls=CONNECTION | {"client_endpoint": "wss://127.0.0.1:2538"},
        group_20001=b"",
        group_20002=b"\0" * 200,
    )
    out = imported(*words)
    listed = ["old.json: it is disabled", "tls.json", "20001.json: it is empty", "20002.json", "description"]
    assert [one for one in listed if one not in out] == []
    assert [one.name for one in load(CONFIG).upstream] == ["main"]


def test_urls_are_read_as_the_other_programs_read_them(imported):
    urls = {
        "client_endpoint": "ws://:2537/a%20机?access_token=sesame",
        "target_endpoints": ["ws://127.0.0.1:2536/机?token=a%2B密"],
    }
    out = imported(*shepherd(connections_main=CONNECTION | urls))
    (listener,), (link,) = load(CONFIG).upstream, load(CONFIG).downstream
    assert (listener.url, listener.token) == ("ws://0.0.0.0:2537/a%20%E6%9C%BA", "sesame")
    assert link.url == "ws://127.0.0.1:2536/%E6%9C%BA?token=a%2B%E5%AF%86" and "sesame" not in out
    assert "a+密" in load(CONFIG).secrets()
    imported(*filter_file(SERVER.replace("/ws", "/机")), "--force")
    assert load(CONFIG).upstream[0].address.path == "/机"


def test_the_other_programs_files_are_left_alone(typed, imported):
    code, _, err = typed("import", *filter_file(FILTER_FILE), "--config", "config.yaml", "--force")
    assert code == 1 and "being imported" in err
    imported(*shepherd(), "--config", "bs/config.toml")
    assert load(Path("bs/config.toml")).data_dir == "hub-data"


def test_the_report_is_in_chinese_and_safe_to_print(imported, chinese):
    out = imported(*shepherd({"\x1b[2J": 1, "global_aliases": {"a": ["a", "\x1b"]}}))
    assert "未能导入：" in out and "导入程序不认识" in out and "控制字符" in out and "\x1b" not in out


async def test_the_hub_runs_on_what_was_imported(imported, monkeypatch):
    port, got = free_port(), []
    monkeypatch.setattr("onebot_hub.importing.writing.ADMIN_PORT", free_port())

    async def bot(peer):
        got.append(peer.request.headers["Authorization"])
        async for frame in peer:
            got.extend(filter(None, [json.loads(frame).get("raw_message")]))

    async with serve(bot, "127.0.0.1", 0) as server:
        url, target = (f"ws://127.0.0.1:{one}/ws" for one in (port, server.sockets[0].getsockname()[1]))
        words = shepherd(
            {
                "superusers": ["10001"],
                "global_aliases": {"#": ["yz"]},
                "blacklist": {"users": list(range(40000, 42000))},
            },
            connections_main=CONNECTION | {"client_endpoint": url, "target_endpoints": [target]},
            group_20002={"expire_time": "2020-01-01T00:00:00Z"},
        )
        imported(*words, "--token", "sesame")
        headers = {"X-Self-ID": str(SELF_ID), "Authorization": "Bearer sesame"}
        async with (
            started_hub(load(CONFIG), CONFIG, console=False),
            connect(url, additional_headers=headers, proxy=None) as napcat,
        ):
            await until(lambda: got)
            for event in (
                group_message("yz1", 20002),
                group_message("yz2", 20001, 41000),
                group_message("yz3"),
            ):
                await napcat.send(json.dumps(event))
            await until(lambda: "#3" in got)
            await napcat.send(json.dumps(group_message("bshelp", 20001, 10001)))
            while not (action := json.loads(await napcat.recv()))["action"].startswith("send"):
                pass
    assert got[:2] == ["Bearer sesame", "#3"] and "bsalias" in str(action)

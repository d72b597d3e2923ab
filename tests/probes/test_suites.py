import json
import tomllib
from xml.etree import ElementTree

import pytest

from onebot_hub.loading import ConfigError, load_document
from probes.suites.model import Suite
from tests.probes.helpers import add_bot, answer_with, cli, posted, real_turn, writes
from tests.rig import group_message

ANSWERS = {"/roll": "掷出 7 点", "/cat": "[CQ:image,file=cat.png]", "/ping": "pong\x07"}
PASSING = """\
[defaults]
bot = "bot"

[[case]]
name = "骰子"
say = "/roll"
text = "掷出"
regex = '^\\w+ \\d+(?= 点)'

[[case]]
say = "/cat"
segment = "image"
action = "send_group_msg"

[[case]]
say = "闲聊"
silence = true
wait_ms = 50
"""
FAILING = """
[[case]]
say = "/ping"
text = "PONG"
regex = "^P"
segment = "image"
action = "set_group_ban"

[[case]]
say = "/roll"
then = [{ say = "/roll", silence = true }]

[[case]]
say = "/unknown"
text = "something"
wait_ms = 50

[[case]]
say = "闲聊"
bot = "nobody"
silence = true
"""


@pytest.fixture
async def answers(rig):
    bot = add_bot(rig, transport="ws-listen")
    await rig.start(probe={"wait_ms": 20_000, "quiet_ms": 50})
    answer_with(rig, bot, answers := dict(ANSWERS))
    return answers


async def run(rig, text, *arguments):
    (rig.folder / "suite.toml").write_text(text, encoding="utf-8")
    return await cli(rig, "probe", "--suite", "suite.toml", *arguments)


async def test_a_suite_saved_by_notepad_passes_and_posts_nothing(rig, answers):
    (rig.folder / "测试.toml").write_bytes(PASSING.replace("\n", "\r\n").encode("utf-8-sig"))
    done = await cli(rig, "probe", "--suite", "测试.toml")
    assert done.stdout.splitlines() == ["ok    骰子", "ok    /cat", "ok    闲聊", "3 passed, 0 failed"]
    assert (done.returncode, writes(rig.qq)) == (0, [])


async def test_failures_are_printed_as_differences_counted_in_junit_and_fail_the_command(rig, answers):
    done = await run(rig, PASSING + FAILING, "--junit", "report.xml")
    assert done.returncode == 1
    assert [line.strip() for line in done.stdout.splitlines()[3:]] == [
        "FAIL  /ping",
        "- expected text 'PONG'",
        "- expected a match of /^P/",
        "- expected a segment of type image",
        "- expected the action set_group_ban",
        r"+ got send_msg from bot: 'pong\x07'",
        "FAIL  /roll",
        "after '/roll':",
        "- expected silence",
        "+ got send_msg from bot: '掷出 7 点'",
        "FAIL  /unknown",
        "- expected text 'something'",
        "+ got silence",
        "ERROR 闲聊",
        "no bot 'nobody'. There are: bot",
        "3 passed, 4 failed",
    ]
    report = ElementTree.parse(rig.folder / "report.xml").getroot()
    assert report.attrib == {"tests": "7", "failures": "3", "errors": "1"}
    assert report.find("*/testcase[@name='/roll']/failure").get("message") == "expected silence"
    assert report.find("*/testcase[@name='/unknown']/failure").text.endswith("+ got silence")


async def test_silence_of_an_absent_bot_is_no_pass_and_bot_chooses_among_the_cases(rig):
    add_bot(rig, transport="ws-listen")
    away = add_bot(rig, "away")
    await rig.start(probe={"wait_ms": 50})
    await away.stop()
    await rig.reaches("away", "connecting")
    suite = "".join(f'[[case]]\nsay = "x"\nsilence = true\nbot = "{name}"\n' for name in ("bot", "away"))
    verdicts = json.loads((await run(rig, suite, "--json")).stdout)["items"]
    assert [verdict["differences"] for verdict in verdicts] == [[], ["away: it is not connected"]]
    assert (await run(rig, suite, "--bot", "bot")).stdout.endswith("1 passed, 0 failed\n")


async def test_a_file_cannot_post_without_live(rig, answers):
    done = await run(rig, '[[case]]\nsay = "/roll"\ntext = "7"\nisolation = "off"\nchat = "group:20001"')
    assert (done.returncode, "--live" in done.stdout, writes(rig.qq)) == (1, True, [])


async def test_a_stopped_hub_is_told_once(rig):
    await rig.start()
    await rig.stop_hub()
    done = await run(rig, PASSING)
    assert (done.returncode, done.stdout, done.stderr.count("no hub answers")) == (1, "", 1)


async def test_a_suite_recorded_from_real_turns_passes_until_the_bot_changes(rig, answers):
    answers |= {'/echo ${PATH} "[x]"': "${PATH} $${HOME}", "/save": "saved"}
    first = await real_turn(rig, "/roll")
    for message in ("/roll", "/cat", '/echo ${PATH} "[x]"'):
        await real_turn(rig, message)
    quote = {"type": "reply", "data": {"id": str(first["message_id"])}}
    await real_turn(rig, [quote, {"type": "text", "data": {"text": "/save"}}])
    await real_turn(rig, "/ping", group=20002)
    await rig.qq.push(group_message("闲聊"))
    await real_turn(rig, "/ping", group=20002)
    before = posted(rig.qq)

    recording = ("probe", "--record", "suite.toml", "--filter", "group:20001")
    assert "Wrote 5 cases" in (await cli(rig, *recording)).stderr
    text = (rig.folder / "suite.toml").read_text(encoding="utf-8")
    roll, cat, _, save, chatter = tomllib.loads(text)["case"]
    assert (roll["regex"], cat["segment"], chatter["silence"]) == ([r"掷出 \d+ 点"], ["image"], True)
    assert (save["say"], save["quote"]) == ("/save", "/roll")
    assert "exists" in (await cli(rig, *recording)).stderr

    answers |= {"/roll": "掷出 11 点", "/cat": "no cats"}
    done = await run(rig, text + "wait_ms = 50\n")
    assert [line.split()[0] for line in done.stdout.splitlines()] == [
        "ok",
        "FAIL",
        "-",
        "+",
        "ok",
        "ok",
        "ok",
        "4",
    ]
    assert posted(rig.qq) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", r"Add a \[\[case\]\]"),
        (b'[case]\nsay = "x"', "double brackets"),
        (b'[[case]]\nsay = "x"', r"case\[1\]: it expects nothing"),
        (b'[[case]]\ntext = "x"', "give `say`"),
        (b'[[case]]\nsay = "x"\nexpect = "y"', "Did you mean `text`"),
        (b'[[case]]\nsay = "x"\ntext = "y"\nsilence = true', "`silence` cannot go with"),
        (b'[[case]]\nsay = "x"\nregex = "("', r"case\[1\].regex\[1\]: bad regex"),
        (b'[[case]]\nsay = "x"\nregex = "\\d"', "single quotes"),
        (b'[[case]]\nsay = "x"\n[[case.then]]\nsay = "y"\ntxet = "z"', "Did you mean `text`"),
        (PASSING.encode("gbk"), "In Notepad"),
        (PASSING.encode("utf-16"), "In Notepad"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_in_a_suite_is_named(tmp_path, content, cause):
    (tmp_path / "suite.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        load_document(tmp_path / "suite.toml", Suite)

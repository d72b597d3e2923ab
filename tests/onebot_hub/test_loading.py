import socket

import pytest

from onebot_hub.init import template
from onebot_hub.loading import ConfigError, data_folder, load
from onebot_hub.process import started_hub
from tests.rig.processes import ROOT, as_toml

UP = '[[upstream]]\ntype = "sandbox"\n'
LINK = '[[downstream]]\nname = "a"\ntype = "ws-dial"\nurl = "ws://127.0.0.1:8080/ws"\n'
LISTENER = LINK.replace("ws-dial", "ws-listen")

MISTAKES = {
    "misspelt key": (UP + LINK + 'tokn = "x"', "downstream[1].tokn", "Did you mean `token`?"),
    "misspelt required key": (
        UP + LINK.replace("name", "nmae"),
        "downstream[1].nmae",
        "Did you mean `name`?",
    ),
    "NoneBot's word": (UP + 'access_token = "x"', "upstream[1].access_token", "Did you mean `token`?"),
    "misspelt table": (UP + "[retension]", "retension", "Did you mean `retention`?"),
    "nothing near": (UP + "[admin]\nzzz = 1", "admin.zzz", "The keys here: url, token"),
    "top key in a table": (UP + 'data_dir = "d"', "upstream[1].data_dir", "top of the file"),
    "no quotes": (UP + "name = qq\n", "line 3", 'Text needs "quotes"'),
    "full-width quotes": (UP + "name = “qq”\n", "line 3", "full-width"),
    "unclosed quote on the last line": (UP + 'name = "qq', "line 3", "quotes"),
    "copied from a web page": (UP + 'name =\xa0"qq"\n', "line 3", "no-break space"),
    "Windows path": ('data_dir = "D:\\hub"\n' + UP, "line 1", "'single quotes'"),
    "key twice": (UP + 'type = "sandbox"\n', "line 3", "Give each key once"),
    "single brackets": ('[upstream]\ntype = "sandbox"', "upstream", "[[upstream]]"),
    "empty file": ("", "upstream", "Add an [[upstream]]"),
    "no type": ("[[upstream]]", "upstream[1].type", "missing"),
    "unknown type": (UP + LINK.replace("ws-dial", "ws"), "downstream[1].type", "'ws-dial'"),
    "flag as token": (UP + LINK + "token = false", "downstream[1].token", '"quotes"'),
    "http for a socket": (UP + LINK.replace("ws://", "http://"), "downstream[1].url", "ws:// or wss://"),
    "ws for posts": (UP + LINK.replace("ws-dial", "http-post"), "downstream[1].url", "http:// or https://"),
    "no scheme": (UP + LINK.replace("ws://", ""), "downstream[1].url", "starts with ws://"),
    "port too high": (UP + LINK.replace("8080", "80800"), "downstream[1].url", "up to 65535"),
    "doubled dot": (UP + LINK.replace("0.0.1", "0..1"), "downstream[1].url", "host or port is not valid"),
    "duplicate name": (UP + LINK + LINK, "downstream[2].name", "duplicate name 'a'"),
    "same address": (
        UP + LISTENER + LISTENER.replace('"a"', '"b"'),
        "downstream[2].url",
        "another path or port",
    ),
    "admin's port": (UP + LISTENER.replace("8080", "8766"), "admin.url", "port 8766 is in use"),
    "dials itself": (UP + LINK.replace("8080", "8766"), "downstream[1].url", "the hub's own port"),
    "public, no token": (
        UP + LISTENER.replace("127.0.0.1", "0.0.0.0"),
        "downstream[1].token",
        "needs a token",
    ),
    "unknown upstream": (UP + LINK + 'upstream = "qq"', "downstream[1].upstream", "one of: upstream"),
    "unset variable": (
        UP + LINK + 'token = "${NOT_SET_AT_ALL}"',
        "downstream[1].token",
        "NOT_SET_AT_ALL is not",
    ),
    "no list": (UP + "[commands]\nsuperusers = 10001", "commands.superusers", "square brackets"),
    "negative duration": (UP + LINK + "catch_up_s = -1", "downstream[1].catch_up_s", "greater than or equal"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def complaint(path):
    with pytest.raises(ConfigError) as raised:
        load(path)
    message = str(raised.value)
    assert message.startswith(f"{path}: ") and "\n" not in message
    return message.removeprefix(str(path))


@pytest.mark.parametrize(("text", "place", "cure"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gives_one_message_with_the_file_the_key_and_the_cure(path, text, place, cure):
    path.write_text(text, encoding="utf-8")
    message = complaint(path)
    assert place in message and cure in message


def test_a_file_that_cannot_be_read_says_why(path):
    assert "onebot-hub init" in complaint(path)
    assert "cannot be read" in complaint(path.parent)
    for encoding in ("gbk", "utf-16"):
        path.write_text(template(), encoding=encoding)
        assert "encoding UTF-8" in complaint(path)


def test_a_file_saved_by_notepad_loads_the_same(path):
    path.write_text(template(), encoding="utf-8-sig", newline="\r\n")
    assert load(path) == load(ROOT / "config.example.toml")


def test_the_example_is_what_init_writes_and_its_commented_keys_are_real(path):
    example = (ROOT / "config.example.toml").read_text(encoding="utf-8")
    assert example == template()
    for key in ("catch_up_s", "filter", "allow"):
        example = example.replace(f"# {key} =", f"{key} =")
    path.write_text(example, encoding="utf-8")
    assert load(path).downstream[0].allow == ["read", "send"]


def test_variables_are_filled_in_and_a_doubled_dollar_keeps_them_literal(path, monkeypatch):
    monkeypatch.setenv("HUB_TEST_TOKEN", "from-the-environment")
    path.write_text(UP + LINK + 'token = "${HUB_TEST_TOKEN}+$${KEPT}"', encoding="utf-8")
    assert load(path).downstream[0].token == "from-the-environment+${KEPT}"


def test_ids_may_be_numbers_or_strings_and_data_lies_beside_the_file(path):
    path.write_text(UP + '[commands]\nsuperusers = [10001, "10002"]', encoding="utf-8")
    assert list(load(path).commands.superusers) == ["10001", "10002"]
    assert data_folder(load(path), path).path == path.parent / "data"


@pytest.mark.parametrize("transport", ["ws-listen", "http"])
async def test_a_port_in_use_is_laid_at_its_key(rig, transport):
    links = rig.bot(transport=transport).links
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    config = load(rig.path)
    port = config.downstream[-1].address.port
    with socket.create_server(("127.0.0.1", port)), pytest.raises(ConfigError) as raised:
        async with started_hub(config, rig.path, console=False):
            pass
    assert f"downstream[{len(links)}].url: port {port} is already in use" in str(raised.value)
    await rig.start_hub()  # the failed start has let go of its other ports and its folder

"""The config keys and the commands."""

import asyncio
import io
import json
import re
import subprocess
import sys
from collections import deque

import pytest
import segno
from typer.testing import CliRunner

from hub.config import UpstreamConfig
from hub.operations import OperationError
from hub.upstreams.official import binding
from hub.upstreams.official.api import Api
from hub.upstreams.official.errors import PlatformError
from onebot_hub.cli import cli
from onebot_hub.loading import ConfigError, load
from tests.rig.official import ANN, APP_ID, GROUP, SECRET, Platform
from tests.rig.processes import ROOT, as_toml, command, environment


def run(*arguments, typed=None):
    return (
        CliRunner()
        .invoke(cli, ["official", *map(str, arguments)], input=typed, catch_exceptions=False)
        .output
    )


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"app_secret": ""}, "app_secret: missing. Run `onebot-hub admin official bind`"),
        ({"app_id": "my-bot"}, "app_id: must be the bot's AppID"),
        ({"api_url": "http://platform.example"}, "api_url: credentials travel to it"),
        ({"token_url": "platform.example"}, "token_url: it needs a URL"),
        ({"url": "ws://127.0.0.1:8765/x"}, "url: the webhook"),
        ({"url": "http://127.0.0.1:8766/qq"}, "port 8766 is in use"),
        ({"token": "left-over"}, "token: the official platform has none"),
        ({"pins": {"10001": 10002}}, "pins: 10001 is no openid"),
        ({"pins": {ANN: APP_ID}}, "not the bot's own"),
        ({"pins": {ANN: 10**14}}, "must be a real QQ number"),
        ({"file_dirs": ["files"]}, "file_dirs: give each folder's whole path"),
        ({"windows": {"group_reply": 3}}, "Did you mean `group_replies`"),
        ({"type": "sandbox"}, 'app_id: only type = "official" has this key'),
    ],
)
def test_config_mistakes_name_their_key(tmp_path, keys, complaint):
    (path := tmp_path / "config.toml").write_text(
        as_toml({"upstream": [Platform().upstream(**keys)]}), "utf-8"
    )

    with pytest.raises(ConfigError) as error:
        load(path)
    assert complaint in str(error.value) and SECRET not in str(error.value)


def test_one_bot_cannot_be_two_upstreams(tmp_path):
    (path := tmp_path / "config.toml").write_text(as_toml({"upstream": [Platform().upstream()] * 2}), "utf-8")

    with pytest.raises(ConfigError, match=r"upstream\[2\].app_id: another upstream"):
        load(path)


@pytest.mark.parametrize(
    ("keys", "host"),
    [
        ({}, "api.bot.qq.com"),
        ({"sandbox": True}, "sandbox.api.sgroup.qq.com"),
        ({"sandbox": True, "api_url": "https://platform.example"}, "platform.example"),
    ],
)
def test_sandbox_changes_only_the_default_of_api_url(keys, host):
    config = UpstreamConfig(type="official", app_id=APP_ID, app_secret=SECRET, **keys)

    assert Api(config, http=None, tokens=None, record=None).base.host == host


def test_a_hub_without_it_imports_none_of_it(tmp_path):
    script = """
import asyncio, pathlib, sys
import onebot_hub.cli
from onebot_hub.loading import sandbox_config
from onebot_hub.process import started_hub

async def main():
    async with started_hub(sandbox_config([], None, ""), pathlib.Path("config.toml"), console=False):
        its = ("hub.upstreams.official", "cryptography", "segno")
        print([name for name in sys.modules if name.startswith(its)])

asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment(), capture_output=True
    )

    assert done.stdout.strip() == b"[]", done.stderr


def test_a_bound_secret_is_decrypted():
    sealed = "AAECAwQFBgcICQoLIWO9fuiEsmugMvLow4wMWZp61NgGkfxxik+kOxi3vw=="

    assert binding.decrypt(bytes(range(32)), sealed) == "fake-app-secret"
    with pytest.raises(PlatformError, match="cannot be decrypted"):
        binding.decrypt(bytes(32), sealed)


async def test_bind_shows_a_code_for_each_task_and_writes_a_whole_config(platform, tmp_path, monkeypatch):
    monkeypatch.setattr(binding, "POLL_S", 0)
    platform.bind_statuses = deque([0, 3, 1, 2])
    path = tmp_path / "new" / "config.toml"

    output = await asyncio.to_thread(run, "bind", "--config", path, "--bind-url", platform.url)

    (upstream,) = load(path).upstream
    assert (upstream.type, upstream.app_id, upstream.app_secret, upstream.url) == (
        "official",
        APP_ID,
        SECRET,
        "",
    )
    assert SECRET not in output
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600
    links = [line for line in output.splitlines() if line.startswith(platform.url)]
    assert links == [f"{platform.url}/qqbot/openclaw/connect.html?task_id=task{n}&_wv=2" for n in (1, 2)]
    segno.make_qr(links[1]).terminal(expected := io.StringIO(), compact=True)
    assert "\n".join(expected.getvalue().splitlines()[:-1]) in output


async def test_bind_gives_up_on_codes_that_nobody_scans(platform, tmp_path):
    platform.bind_statuses = deque([3] * 3)

    with pytest.raises(OperationError, match=r"3 codes expired.*--app-id"):
        await asyncio.to_thread(run, "bind", "--config", tmp_path / "config.toml", "--bind-url", platform.url)
    assert list(tmp_path.iterdir()) == []


def test_typed_credentials_change_only_their_own_keys(tmp_path):
    before = (
        '# 我的\n[[upstream]]\ntype = "ws-listen"\n\n[[upstream]]\ntype = "official" # mine\nsandbox = true\n'
    )
    after = '\n# the admin API\n[admin]\ntoken = "t"\n'
    (path := tmp_path / "config.toml").write_text(before + after, encoding="utf-8")

    run("bind", "--config", path, "--app-id", APP_ID, typed=f"{SECRET}\n")

    assert (
        path.read_text(encoding="utf-8") == f'{before}app_id = "{APP_ID}"\napp_secret = "{SECRET}"\n{after}'
    )


def test_bind_replaces_another_upstream_only_when_told_to(tmp_path):
    before = '[[upstream]]\ntype = "ws-dial"\nurl = "ws://127.0.0.1:3001"\ntoken = "t"\n'
    (path := tmp_path / "config.toml").write_text(before, encoding="utf-8")
    bind = ("bind", "--config", path, "--app-id", APP_ID)

    with pytest.raises(ConfigError, match="--replace"):
        run(*bind, typed=SECRET)
    with pytest.raises(ConfigError, match="one of: upstream"):
        run(*bind, "--upstream", "other", typed=SECRET)
    with pytest.raises(OperationError, match="AppSecret is empty"):
        run(*bind, "--replace", typed="\n")
    assert path.read_text(encoding="utf-8") == before
    run(*bind, "--replace", typed=SECRET)
    assert load(path).upstream[0].app_secret == SECRET


async def test_status_shows_unknown_events_and_ids_lists_who_was_seen(rig, scene, platform):
    await scene.start()
    event = await scene.hear(platform.event("NEW_THING"), platform.group_message(" hi"))
    await rig.hub.state.saved()
    rig.document["upstream"] = [platform.upstream(pins={ANN: 10001})]
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")

    status = await asyncio.to_thread(command, rig.folder, "status")
    listed = json.loads(await asyncio.to_thread(run, "ids", "--json", "--config", rig.path))["items"]

    assert "1 unknown events named NEW_THING" in status.stdout
    assert [(row["kind"], row["number"], row["openid"], row["name"], row["earlier"]) for row in listed] == [
        ("group", event["group_id"], GROUP, "", []),
        ("user", 10001, ANN, "Ann", [event["user_id"]]),
    ]


def test_the_manuals_examples_load(tmp_path):
    examples = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/guide/official-platform.md").read_text("utf-8"), re.DOTALL
    )
    assert examples
    for example in examples:
        (tmp_path / "config.toml").write_text(example, encoding="utf-8")
        assert load(tmp_path / "config.toml").upstream[0].type == "official"

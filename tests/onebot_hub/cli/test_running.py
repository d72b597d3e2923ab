"""`init`, `check`, `run` and `demo`, as a user starts them."""

import asyncio
import re
import signal
import socket
import sys

import pytest
from websockets.asyncio.client import connect

from onebot_hub.init.writing import write_config
from onebot_hub.loading import ConfigError, load
from tests.rig import FRAMES, free_port, group_message
from tests.rig.peers import DialledBot, Implementation
from tests.rig.processes import HubProcess, Process, as_toml, command

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals or file modes")


def test_init_prints_what_to_enter_on_both_sides_and_check_accepts_its_file(tmp_path):
    init = command(tmp_path, "init")
    config = load(tmp_path / "config.toml")
    (upstream,), (link,) = config.upstream, config.downstream
    assert (init.returncode, init.stderr) == (0, "")
    assert re.search(rf"URL +{upstream.url}\n +Token +{upstream.token}\n", init.stdout)
    assert all(f" {line}\n" in init.stdout for line in ("PORT=8080", f"ONEBOT_ACCESS_TOKEN={link.token}"))

    check = command(tmp_path, "check")
    assert check.returncode == 0 and "config.toml is valid" in check.stdout
    assert upstream.token not in check.stdout


def test_init_makes_fresh_tokens_and_never_overwrites(tmp_path):
    paths = [tmp_path / "one.toml", tmp_path / "new folder" / "two.toml"]
    assert all(f'--config "{path}"' in write_config(path) for path in paths)
    assert len({token for path in paths for token in load(path).secrets() if len(token) >= 32}) == 6
    before = paths[0].read_bytes()
    with pytest.raises(ConfigError, match="already exists"):
        write_config(paths[0])
    assert paths[0].read_bytes() == before


@posix_only
def test_only_its_owner_can_read_the_new_config(tmp_path):
    write_config(tmp_path / "config.toml")
    assert (tmp_path / "config.toml").stat().st_mode & 0o777 == 0o600


def test_check_ends_on_a_mistake_with_one_line_and_no_traceback(tmp_path):
    (tmp_path / "配置.toml").write_text('presett = "relay"', encoding="utf-8")
    result = command(tmp_path, "check", "--config", "配置.toml")
    assert result.returncode == 1
    assert result.stderr == "error: 配置.toml: presett: unknown key. Did you mean `preset`?\n"


def test_run_ends_on_a_port_in_use_with_one_line_and_no_traceback(rig):
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    with socket.create_server(load(rig.path).upstream[0].address.endpoint):
        result = command(rig.folder, "run")
    assert result.returncode == 1
    assert re.fullmatch(
        r"error: config.toml: upstream\[1\].url: port \d+ is already in use.*\n", result.stderr
    )


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
async def test_run_relays_and_logs_and_stops_cleanly(rig, stop):
    bot = rig.bot()
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with (
        HubProcess(rig.folder, rig.document) as hub,
        connect(rig.document["upstream"][0]["url"]) as link,
    ):
        qq = Implementation(link)
        await qq.push(FRAMES[0], group_message("你好"))
        await bot.received()
        qq.answer = None
        pending = asyncio.create_task(bot.say("最后一句"))
        await qq.asked()
        hub.popen.send_signal(stop)
        assert await hub.ended() == 0
    assert "the hub is stopping" in (await pending)["message"]
    assert (link.close_code, bot.socket.close_code) == (1001, 1001)
    assert [line.get("text") or line["status"] for line in await rig.ledger("timeline")] == [
        "你好",
        "最后一句",
        "unknown",
    ]
    assert "[bot] connected" in hub.output and hub.output == rig.log


async def test_demo_serves_the_users_own_bot_for_as_long_as_asked_and_leaves_nothing_behind(tmp_path):
    own = DialledBot("mine", free_port())
    await own.start()
    try:
        result = await asyncio.to_thread(
            command, tmp_path, "demo", "--seconds", 1, "--bot", own.links[0]["url"], TMPDIR=str(tmp_path)
        )
    finally:
        await own.stop()
    assert (result.returncode, result.stderr) == (0, "")
    assert "/roll 2d6" in result.stdout and own.texts[0] == "/roll 2d6"
    assert list(tmp_path.iterdir()) == []


async def test_demo_without_a_terminal_shows_both_bots_answering_and_ends_by_itself(tmp_path):
    async with Process(tmp_path, "demo", "onebot_hub", "demo", "--language", "en") as demo:
        assert await demo.ended() == 0
    assert "🎲" in demo.output and "杭州：" in demo.output and "已运行" not in demo.output

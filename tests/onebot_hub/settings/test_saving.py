import asyncio
import socket
import stat
import sys
from pathlib import Path

import pytest

from hub.operations import Caller, OperationError
from onebot_hub.loading import load
from onebot_hub.settings import spec
from tests.onebot_hub.settings.editing import ask, nodes_of, start
from tests.onebot_hub.test_mcp import error_of, session
from tests.rig import free_port, group_message, until
from tests.rig.peers import DialledBot

ONLY_FILES = {"config.toml", "data"}


async def refused(rig, edits, **arguments):
    """The error, once it is sure that nothing was changed."""
    text, config = rig.path.read_bytes(), rig.hub.config
    with pytest.raises(OperationError) as raised:
        await ask(rig, "settings_save", edits, **arguments)
    assert (rig.path.read_bytes(), rig.hub.config) == (text, config)
    assert {path.name for path in rig.folder.iterdir()} == ONLY_FILES
    return raised.value


async def test_a_link_is_added_and_switched_off_while_another_misses_nothing(rig):
    bystander, added = rig.bot("bystander"), DialledBot("added", free_port())
    await start(rig)
    stop = asyncio.Event()
    watcher = asyncio.create_task(rig.hub.live_config.follow(stop))
    await ask(rig, "settings_save", {"downstream.1": added.links[0]})
    await rig.start_bot(added)
    await rig.qq.push(group_message("one"))
    await added.received()

    await ask(rig, "settings_save", {"downstream.1.enabled": "false"})
    await until(lambda: [link.name for link in rig.hub.relay.links()] == ["bystander"])
    await rig.qq.push(group_message("two"))
    await bystander.received(2)
    stop.set()
    await watcher
    assert (added.texts, bystander.texts, len(bystander.lifecycles)) == (["one"], ["one", "two"], 1)
    assert rig.path.read_text(encoding="utf-8").startswith("# my own words\n")
    assert not load(rig.path).downstream[1].enabled


async def test_staging_changes_nothing(rig):
    await start(rig)
    text = rig.path.read_bytes()
    assert (await ask(rig, "settings", {"preset": "shadow"}))["diff"][0]["new"] == '"shadow"'
    assert (rig.path.read_bytes(), rig.hub.config.preset) == (text, "relay")


async def test_a_file_that_changed_meanwhile_is_not_saved_over(rig):
    await start(rig)
    version = (await ask(rig, "settings"))["version"]
    rig.path.write_bytes(rig.path.read_bytes() + b"\n# a later thought\n")
    assert (await refused(rig, {"preset": "shadow"}, version=version)).status == 409
    assert "version: missing" in str(await refused(rig, {"preset": "shadow"}, version=""))


async def test_nor_is_one_that_changes_during_the_save(rig, monkeypatch):
    await start(rig)
    reload, theirs = rig.hub.live_config.reload, rig.path.read_bytes() + b"\n# a later thought\n"

    async def apply_while_somebody_saves(config):
        rig.path.write_bytes(theirs)
        return await reload(config)

    monkeypatch.setattr(rig.hub.live_config, "reload", apply_while_somebody_saves)
    with pytest.raises(OperationError, match="has changed"):
        await ask(rig, "settings_save", {"preset": "shadow"})
    assert (rig.path.read_bytes(), rig.hub.config.preset) == (theirs, "relay")


async def test_of_two_saves_at_once_one_is_refused(rig):
    await start(rig)
    version = (await ask(rig, "settings"))["version"]
    saves = [ask(rig, "settings_save", {"retention.days": days}, version=version) for days in (1, 2)]
    results = await asyncio.gather(*saves, return_exceptions=True)
    [winner] = [result for result in results if isinstance(result, dict)]
    assert (
        str(load(rig.path).retention.days) == str(rig.hub.config.retention.days) == winner["diff"][0]["new"]
    )


async def test_what_the_hub_could_not_run_is_not_saved(rig):
    await start(rig)
    assert "retention.days: must be" in str(await refused(rig, {"retention.days": "-1"}))
    assert "only in the config file" in str(await refused(rig, {"preset": "solo", "admin.token": "mine"}))
    assert "longer than" in str(await refused(rig, {"agent.quota_line": "x" * 30_000}))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        link = {"name": "b", "type": "ws-listen", "url": f"ws://127.0.0.1:{taken.getsockname()[1]}"}
        assert "already in use" in str(await refused(rig, {"downstream.0": link}))


async def test_a_file_that_cannot_be_replaced_leaves_the_hub_as_it_was(rig, monkeypatch):
    await start(rig)
    replace = Path.replace

    def as_on_a_mounted_file(source, target):
        if target == rig.path:
            raise OSError(16, "Device or resource busy")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_a_mounted_file)
    assert "mount the folder" in str(await refused(rig, {"preset": "shadow"}))


@pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")
async def test_a_linked_file_stays_linked_and_keeps_its_mode(rig):
    await start(rig)
    real = rig.path.rename(rig.folder / "real.toml")
    real.chmod(0o640)
    rig.path.symlink_to(real)
    await ask(rig, "settings_save", {"preset": "shadow"})
    assert rig.path.is_symlink() and load(real).preset == "shadow"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


async def test_a_file_that_is_not_toml_is_told_without_its_text(rig):
    await start(rig)
    rig.path.write_text("[admin]\ntoken = hush-hush\n", encoding="utf-8")
    with pytest.raises(OperationError, match=r"not valid TOML.*line 2") as raised:
        await ask(rig, "settings")
    assert "hush" not in str(raised.value)


async def test_a_hub_without_a_file_shows_its_config_and_saves_nothing(rig):
    await rig.start(preset="shadow")
    form = await ask(rig, "settings")
    assert (form["file"], form["problems"], nodes_of(form["root"])["preset"]["value"]) == ("", [], "shadow")
    with pytest.raises(OperationError, match="without a config file"):
        await ask(rig, "settings_save", {"preset": "solo"})
    assert not rig.path.exists()


async def test_neither_a_chat_nor_mcp_has_these_operations(rig):
    await start(rig)
    for operation in spec.SPEC.operations:
        with pytest.raises(OperationError, match="operator only"):
            await rig.hub.operations.call(operation.name, Caller("10000", "private:1", "1", True), {})
    async with session(rig, "--allow-send") as client:
        for operation in spec.SPEC.operations:
            assert "no tool" in await error_of(client, operation.name)

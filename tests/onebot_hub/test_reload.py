import asyncio
import socket

import pytest

from agent.abilities.shell.spec import SPEC as SHELL
from onebot_hub import reload
from tests.fates import dropped, taken_in
from tests.rig import free_port, group_message, until
from tests.rig.processes import as_toml


@pytest.fixture
async def follow(rig, monkeypatch):
    """Starts the rig with a bystander, which must stay on its first connection and miss nothing."""
    monkeypatch.setattr(reload, "POLL_S", 0.01)
    bystander, stop, tasks = rig.bot("bystander"), asyncio.Event(), []

    async def start():
        await rig.start()
        write(rig, as_toml(rig.document))
        tasks.append(asyncio.create_task(rig.hub.live_config.follow(stop)))

    yield start
    stop.set()
    await tasks[0]
    await say(rig, "last", bystander)
    assert (len(bystander.lifecycles), len(bystander.frames)) == (1, taken_in(rig))


def write(rig, text):
    """As editors do: the file is replaced."""
    draft = rig.path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(rig.path)


async def save(rig):
    before = rig.hub.config
    write(rig, as_toml(rig.document))
    await until(lambda: rig.hub.config is not before and not rig.hub.live_config.problem)


async def say(rig, text, *hearers):
    await rig.qq.push(group_message(text))
    await until(lambda: all(text in bot.texts for bot in hearers))


async def test_a_link_is_added_and_removed(rig, follow, transport):
    await follow()
    bot = rig.bot(transport=transport)
    await save(rig)
    await rig.start_bot(bot)
    await say(rig, "added", bot)
    assert (await bot.call("get_status"))["retcode"] == 0
    del rig.document["downstream"][1:]
    await save(rig)
    assert [link.name for link in rig.hub.relay.links()] == ["bystander"]
    if transport != "http":
        await bot.socket.wait_closed()


async def test_rules_change_under_a_live_connection(rig, follow):
    bot = rig.bot()
    await follow()
    bot.links[0] |= {"filter": "wanted", "allow": ["read"]}
    rig.document["upstream"][0] |= {"max_action_mib": 0.001, "token": ""}
    await save(rig)
    await say(rig, "other")
    await say(rig, "wanted", bot)
    assert (await bot.say("hi"))["retcode"] == 1403
    assert (await bot.call("get_status", padding="x" * 2000))["retcode"] == 1413
    assert (bot.texts, len(bot.lifecycles)) == (["wanted"], 1)


async def test_a_new_preset_applies(rig, follow):
    bot = rig.bot()
    await follow()
    rig.document["preset"] = "fabric"
    await save(rig)
    assert ((await bot.say("hi"))["retcode"], rig.qq.actions) == (0, [])


async def test_events_that_come_while_a_changed_link_reconnects_are_not_lost(rig, follow):
    bot = rig.bot()
    await follow()
    old_link, old_socket = rig.hub.relay.link("bot"), bot.socket
    old_socket.transport.pause_reading()  # keeps the old socket closing
    bot.links[0]["token"] = "a-new-token"
    saving = asyncio.create_task(save(rig))
    await until(lambda: rig.hub.relay.accounts["upstream"].links.get("bot") is not old_link)
    await say(rig, "meanwhile")
    await until(lambda: taken_in(rig))
    old_socket.transport.resume_reading()
    await saving
    await bot.received()
    assert (bot.texts, bot.headers["Authorization"]) == (["meanwhile"], "Bearer a-new-token")


@pytest.mark.parametrize(
    ("change", "texts", "lost"),
    [({}, ["held", "live"], {}), ({"delivery": "replay", "self_id": 777}, ["live"], {"held": "closed"})],
)
async def test_held_events_survive_a_corrected_url_unless_their_form_changes(
    rig, follow, change, texts, lost
):
    await follow()
    bot = rig.bot()
    right = bot.links[0]["url"]
    bot.links[0]["url"] = f"ws://127.0.0.1:{free_port()}/ws"
    await save(rig)
    await say(rig, "held", rig.bots[0])
    bot.links[0] |= {"url": right, **change}
    await save(rig)
    await rig.start_bot(bot)
    await say(rig, "live", bot)
    assert (bot.texts, await dropped(rig)) == (texts, lost)


async def test_an_account_is_added_and_removed(rig, follow):
    await follow()
    rig.document["downstream"][0]["upstream"] = "upstream"
    rig.document["upstream"].append({"name": "second", "type": "sandbox", "self_id": 10009})
    bot = rig.bot(upstream="second")
    await save(rig)
    await rig.start_bot(bot)
    assert (await bot.call("get_login_info"))["data"]["user_id"] == 10009
    del rig.document["upstream"][1], rig.document["downstream"][1]
    await save(rig)
    assert list(rig.hub.relay.accounts) == ["upstream"]


@pytest.mark.parametrize(("text", "problem"), [("preset = ", "not valid TOML"), ("prest = 1", "prest")])
async def test_an_invalid_file_is_reported_and_the_running_config_stays(rig, follow, text, problem):
    await follow()
    running = rig.hub.config
    write(rig, text)
    assert problem in await rig.logs("The running config stays")
    assert rig.hub.config is running
    await save(rig)


def fail(*arguments):
    raise RuntimeError("a-new-secret")


@pytest.mark.parametrize("hook", ["check", "secrets", "is_on"])
async def test_a_config_on_which_an_addon_raises_is_refused(rig, follow, monkeypatch, hook):
    await follow()
    running = rig.hub.config
    with monkeypatch.context() as patch:
        patch.setattr(SHELL.config, hook, property(fail) if hook == "is_on" else fail)
        write(rig, as_toml(rig.document | {"language": "en"}))
        await rig.logs(f"shell: the addon shell failed: RuntimeError at {__name__}:")
        assert rig.hub.config is running and "a-new-secret" not in rig.log
        rig.document["preset"] = "shadow"
        write(rig, as_toml(rig.document))
    await until(lambda: rig.hub.config.preset == "shadow" and not rig.hub.live_config.problem)


@pytest.mark.parametrize("step", ["onebot_hub.reload.load", "hub.addons.host.Host.prepare"])
async def test_a_fault_in_a_reload_does_not_end_the_following(rig, follow, monkeypatch, step):
    await follow()
    rig.document["preset"] = "shadow"
    with monkeypatch.context() as patch:
        patch.setattr(step, fail)
        write(rig, as_toml(rig.document))
        await rig.logs("a fault of the hub kept the config from use: RuntimeError")
    await save(rig)
    (rig.data / "hub.log").write_bytes(b"")  # the fixture takes a traceback for a failure


async def test_a_taken_port_changes_nothing_and_saving_again_retries(rig, follow):
    leaving = rig.bot("leaving")
    await follow()
    with socket.create_server(("127.0.0.1", port := free_port())):
        rig.document["downstream"][1] = {"name": "new", "type": "ws-listen", "url": f"ws://127.0.0.1:{port}"}
        write(rig, as_toml(rig.document))
        await rig.logs(f"downstream[2].url: port {port} is already in use")
        await say(rig, "still here", leaving)
    await save(rig)
    assert rig.hub.relay.link("new").state == "listening"


async def test_keys_that_need_a_restart_say_so_and_the_rest_applies(rig, follow):
    await follow()
    admin_url = rig.document["admin"]["url"]
    rig.document["admin"]["url"] = f"http://127.0.0.1:{free_port()}"
    rig.document |= {"data_dir": "elsewhere", "language": "en"}
    await save(rig)
    await rig.logs("data_dir and admin.url will change only after a restart")
    config = rig.hub.config
    assert (config.data_dir, config.admin.url, config.language) == ("data", admin_url, "en")


async def test_a_save_that_leaves_the_files_time_and_size_alone_still_reloads(rig, follow, monkeypatch):
    monkeypatch.setattr(reload, "_stamp_of", lambda path: (1, 1))
    await follow()
    rig.document["language"] = "en"
    await save(rig)
    assert rig.hub.config.language == "en"

import asyncio

import pytest

from onebot_hub import cli
from onebot_hub.cli import tables
from tests.observe.asking import arrive, ask
from tests.rig import group_message
from tests.rig.processes import as_toml


@pytest.fixture
def typed(tmp_path, capsys, monkeypatch):
    """Runs a command in this process, and gives its exit code, its output and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ONEBOT_HUB_TOKEN", raising=False)
    monkeypatch.setattr(tables.console, "width", 200)

    def typed(*words):
        monkeypatch.setattr("sys.argv", ["onebot-hub", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return typed


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setenv("ONEBOT_HUB_LANGUAGE", "zh")


@pytest.fixture
async def run(rig, typed):
    """Does what `typed` does, beside a running hub with one bot."""
    rig.bot("dice")
    await rig.start()
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")

    async def run(*words):
        if rig.hub.recording.writer.is_open:
            await ask(rig, "chats")
        return await asyncio.to_thread(typed, *words)

    return run


@pytest.fixture
async def talk(rig, run):
    await arrive(rig, group_message("闲聊", 20002), asked := group_message("/roll"))
    await rig.bots[0].say(f"[CQ:reply,id={asked['message_id']}]六点")

"""The query commands: in this process where that shows the same, and else as real processes."""

import asyncio
import io
import json
import threading

from rich.console import Console

from observe.history.layout import HistoryLayout
from onebot_hub.cli import calls, tables
from tests.observe.asking import arrive
from tests.rig import group_message
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.processes import Process, command

HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m\u202e[bold red]红[/] :smile:\nforged"


async def test_each_query_prints_a_table_or_json(run, talk):
    for name, words in {
        "status": ("dice", "connected"),
        "timeline": ("group:20001", "用户30001", "/roll", "↳ dice"),
        "turns": ("六点", "ms, quote]", "dice: delivered and ignored"),
        "raw": ("from upstream", '"post_type"'),
        "capture": ("dice", "send_group_msg", "ok"),
        "stats": ("2 messages and 1 actions; 1 of 2 turns answered",),
        "chats": ("group:20002",),
        "doctor": ("connected",),
        "media": (),
    }.items():
        code, out, _ = await run(name)
        assert code == 0 and all(word in out for word in words), out
        assert json.loads((await run(name, "--json"))[1]).keys() & {"items", "links", "messages"}


async def test_filter_words_options_and_paging_reach_the_query(run, talk):
    _, out, _ = await run("timeline", "-kind:action", "-group:20002", "--since", "10m", "--json")
    assert [item["text"] for item in json.loads(out)["items"]] == ["/roll"]
    _, out, err = await run("turns", "--limit", "1")
    assert "闲聊" not in out and "闲聊" in (await run("turns", *err.split()[-2:]))[1]
    assert (await run("timeline", "没有的话"))[1:] == ("", "Nothing matches.\n")


async def test_a_mistake_ends_with_one_line_that_names_it(rig, run):
    for words, cause in {
        ("timeline", "--limit", "x"): "limit:",
        ("timeline", "--sinse", "1h"): "no such option: --sinse",
        ("timeline", "grop:1"): "Did you mean group",
        ("call", "get_status", "{"): "key=value",
        ("call",): "action:",
        ("status", "--url", "nonsense"): "--url:",
        ("status", "--url", rig.hub.admin_url): "--token",
        ("status", "--url", rig.hub.admin_url, "--token", "令牌\n"): "token",
        ("export", "--output", "config.toml"): "cannot write config.toml",
    }.items():
        code, out, err = await run(*words)
        assert (code, out, "\n" in err.strip()) == (1, "", False) and cause in err, (words, err)


async def test_a_hub_is_reached_by_url_and_token_without_a_config(rig, run):
    rig.path.unlink()
    assert "dice" in (await run("status", "--url", rig.hub.admin_url, "--token", ADMIN_TOKEN))[1]


async def test_call_takes_words_or_json_and_fails_with_its_action(rig, run):
    assert (await run("call", "send_group_msg", "group_id=20001", "message=你好"))[0] == 0
    assert (await run("call", "send_group_msg", '{"group_id": 20001, "message": "你好"}'))[0] == 0
    assert [action["params"] for action in rig.qq.actions] == [{"group_id": 20001, "message": "你好"}] * 2
    rig.qq.answer = None
    failing = asyncio.create_task(run("call", "get_status"))
    await rig.qq.reply((await rig.qq.asked(3))[-1], status="failed", retcode=100)
    assert (await failing)[0] == 1


async def test_export_writes_jsonl(rig, run, talk):
    await run("export", "group:20001", "--mask", "--output", "report.jsonl")
    lines = (rig.folder / "report.jsonl").read_text(encoding="utf-8").splitlines()
    assert {json.loads(line)["ledger"] for line in lines} == {"raw", "timeline", "turns"}
    assert "30001" not in "".join(json.loads(line).get("frame", "") for line in lines)
    assert (await run("export", "group:20001", "--mask"))[1].splitlines() == lines


async def test_no_escape_sequence_or_markup_in_chat_text_takes_effect(rig, run):
    await arrive(rig, group_message(HOSTILE, sender={"nickname": HOSTILE}, group_name=HOSTILE))
    await rig.bots[0].say(HOSTILE)
    for name in ("timeline", "turns", "capture", "raw", "chats", "export"):
        for options in ((), ("--json",)):
            _, out, _ = await run(name, *options)
            assert not set(out) & set("\x1b\x07\x9b\u202e") and "\nforged" not in out
            assert ":smile:" in out and "[bold" in out, name
    assert json.loads((await run("timeline", "--json"))[1])["items"][0]["text"] == HOSTILE


def test_on_a_terminal_chat_text_gets_no_colour(monkeypatch):
    terminal = Console(file=io.StringIO(), force_terminal=True, color_system="standard", no_color=False)
    monkeypatch.setattr(tables, "console", terminal)
    tables.show_rows([("ok", "[red]x[/]"), ("", "error")], ())
    first, second = terminal.file.getvalue().splitlines()
    assert first.startswith("\x1b[32mok") and first.endswith("[red]x[/]") and "\x1b" not in second


async def test_a_stopped_hub_gives_history_and_a_diagnosis(rig, run, talk):
    await rig.stop_hub()
    result = await asyncio.to_thread(command, rig.folder, "turns", "六点", "or", "roll")
    assert (result.returncode, "六点" in result.stdout) == (0, True)
    assert "onebot-hub run" in (await run("status"))[2]
    code, out, _ = await run("doctor")
    assert code == 0 and "not running" in out
    await rig.bots[0].stop()
    assert (await run("doctor"))[0] == 1


async def test_a_wait_for_the_index_is_explained(rig, run, talk, monkeypatch):
    await rig.stop_hub()
    (rig.data / "index.sqlite").unlink()
    told, ingest = threading.Event(), HistoryLayout.ingest
    monkeypatch.setattr(calls, "TELL_EVERY_S", 0.01)
    monkeypatch.setattr(HistoryLayout, "ingest", lambda *given: told.wait(20) and ingest(*given))
    monkeypatch.setattr(calls, "aside", lambda text: "Indexing" in text and told.set())
    assert "六点" in (await run("timeline"))[1]


async def test_follow_prints_each_thing_once_and_outlasts_a_restart(rig, run, talk):
    table = Process(rig.folder, "table", "onebot_hub", "timeline", "--follow")
    lines = Process(rig.folder, "lines", "onebot_hub", "turns", "group:20001", "--follow", "--json")
    async with table, lines:
        await table.prints("六点")
        await lines.prints("六点")
        rig.qq.answer = None
        await arrive(rig, group_message("现场" + HOSTILE))
        await rig.bots[0].send({"action": "send_group_msg", "params": {"group_id": 20001, "message": "迟到"}})
        await lines.prints('"pending"')
        await rig.qq.reply((await rig.qq.asked(2))[-1], {"message_id": 5})
        await table.prints("迟到")
        await rig.stop_hub()
        await table.prints("Waiting for it")
        await rig.start_hub()
        rig.qq = await rig.connect_upstream()
        await arrive(rig, group_message("重启之后"))
        await table.prints("重启之后")
        await lines.prints("重启之后")
    assert [table.output.count(word) for word in ("闲聊", "六点", "现场", "迟到", "\x1b")] == [1, 1, 1, 1, 0]
    assert "闲聊" not in lines.output and json.loads(lines.output.splitlines()[0])["text"] == "/roll"

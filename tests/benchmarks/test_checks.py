"""The benchmark's figures count only if its checks can fail."""

import json
import sys
from dataclasses import replace

import pytest
from nonebot.adapters.onebot.v11 import Adapter, GroupMessageEvent
from websockets.frames import Frame, Opcode

from benchmarks import ledgers, setups, table
from benchmarks.bench import bench
from benchmarks.events import message_id, templates
from benchmarks.run import QUICK, BenchmarkError, BenchmarkRun
from benchmarks.sections import SECTIONS
from benchmarks.sinks import Bot


def event(number):
    return (b"%08d" % number).join(templates()[number])


def test_the_events_are_group_messages_to_nonebot():
    for number in range(50):
        parsed = Adapter.json_to_event(json.loads(event(number)))
        assert (type(parsed), parsed.message_id) == (GroupMessageEvent, message_id(number))


@pytest.mark.parametrize("chunk", [1, 700, 10**6])
@pytest.mark.parametrize(("numbers", "fault"), [([0, 1, 2], ""), ([0, 2, 1], "got event 2 in place of 1")])
def test_a_sink_notices_a_wrong_order_however_the_bytes_are_cut(chunk, numbers, fault):
    bot = Bot()
    bot.opened.set()
    data = b"".join(Frame(Opcode.TEXT, event(number)).serialize(mask=True) for number in numbers)
    for at in range(0, len(data), chunk):
        bot.data_received(data[at : at + chunk])
    assert (bot.received, bot.fault) == (3, fault)


@pytest.mark.parametrize(("numbers", "fault"), [([1, 3], ""), ([1, 2], "got event 2 in place of 3")])
def test_a_sink_notices_an_event_that_was_to_be_withheld(numbers, fault):
    bot = Bot(withheld=frozenset({0, 2}))
    bot.opened.set()
    bot.data_received(b"".join(Frame(Opcode.TEXT, event(number)).serialize(mask=True) for number in numbers))
    assert (bot.received, bot.fault) == (4, fault)


@pytest.mark.skipif(sys.platform == "win32", reason="a terminated process prints nothing there")
def test_a_timed_hub_with_filters_and_rules_gives_each_bot_its_share_and_times_every_part(tmp_path):
    # The rules are in force on all links, and so on the last one too, which has only a filter.
    *links, first = setups.own_rules()[::-1]
    blocking, owned = setups.own_filters()[0], first.withheld | links[0].withheld
    links += first, replace(blocking, withheld=blocking.withheld | owned)
    with bench(BenchmarkRun(QUICK, tmp_path), "timed hub", links, keep_in=tmp_path) as ready:
        ready.burst(1000)
    spent_s = json.loads(ready.relay.output.splitlines()[-1])
    assert [part for part, seconds in spent_s.items() if not seconds] in ([], ["The index's thread"])


def test_a_real_hub_passes_the_checks_and_a_missing_line_does_not(tmp_path):
    with bench(BenchmarkRun(QUICK, tmp_path), "hub", bots=2, keep_in=tmp_path) as ready:
        ready.sinks.call("prepare_action", 0)
        ready.call(2, pause_s=0)
    timeline = max((tmp_path / "data" / "timeline").iterdir())
    timeline.write_bytes(timeline.read_bytes().partition(b"\n")[2])
    with pytest.raises(BenchmarkError, match="raw has 201 and the timeline 200"):
        ledgers.check(tmp_path / "data", ready.events, ready.actions)


@pytest.mark.timeout(300)
def test_the_start_and_recall_sections_run_on_a_short_history(tmp_path):
    run = BenchmarkRun(replace(QUICK, history=2000), tmp_path)
    for name in ("start", "recall"):
        rows = list(SECTIONS[name](run))
        assert rows and all(row.figure in table.markdown(rows) for row in rows)


@pytest.mark.timeout(300)
def test_the_stalls_section_puts_each_load_on_a_real_hub(tmp_path):
    idle, *loads = SECTIONS["stalls"](BenchmarkRun(replace(QUICK, load_share=0.005), tmp_path))
    assert "idle" in idle.figure and len(loads) == 11 and all(row.ratio > 0 for row in loads)

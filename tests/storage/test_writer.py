import errno
import json
import os
import threading
from datetime import datetime
from typing import NamedTuple

import pytest

from storage import writer as writer_module
from storage.ledger import Ledger
from storage.writer import LedgerWriter
from tests.rig import group_message, until

MIDNIGHT = datetime(2026, 1, 3).timestamp()


class Line(NamedTuple):
    seq: int
    time: float = MIDNIGHT


def encode(lines):
    return b"".join(b'{"seq":%d}\n' % line.seq for line in lines)


def read(ledger, day="2026-01-03"):
    return [json.loads(line) for _, line in ledger.lines(day)]


def test_a_batch_is_split_at_midnight(tmp_path):
    ledger, writer = Ledger(tmp_path), LedgerWriter()
    writer.append(ledger, [Line(1, MIDNIGHT - 1), Line(2)], encode)
    writer.close()
    assert (read(ledger, "2026-01-02"), read(ledger)) == ([{"seq": 1}], [{"seq": 2}])


def test_a_hanging_disk_blocks_nobody_and_what_overflows_becomes_one_gap(tmp_path):
    ledger, writer, disk = Ledger(tmp_path), LedgerWriter(max_queued_bytes=20), threading.Event()
    for seq in range(1, 6):
        writer.append_slow(ledger, [Line(seq)], lambda lines: disk.wait() and encode(lines), 10)
    disk.set()
    writer.written().result()
    writer.append(ledger, [Line(6)], encode)
    writer.close()
    lines = read(ledger)
    assert [line["seq"] for line in lines] == [1, 2, 5, 6]
    assert [lines[2][key] for key in ("first_seq", "count", "reason")] == [3, 3, "the disk is too slow"]


def test_records_that_cannot_be_encoded_become_a_gap_and_their_caller_goes_on(tmp_path):
    ledger, writer = Ledger(tmp_path), LedgerWriter()
    writer.append(ledger, [Line(1), Line(2)], lambda lines: 1 / 0)
    writer.written().result()
    writer.append(ledger, [Line(3)], encode)
    writer.close()
    gap, line = read(ledger)
    assert (gap["count"], gap["reason"], line) == (2, "internal error: ZeroDivisionError", {"seq": 3})


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
async def test_on_a_failing_disk_relaying_goes_on_and_the_gap_is_recorded(rig, code, monkeypatch):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(writer_module, "RETRY_S", 0.02)
    bot = rig.bot()
    qq = await rig.start()
    await rig.hub.written()
    with monkeypatch.context() as disk:
        disk.setattr(Ledger, "append", refuse)
        await qq.push(group_message("unrecorded"))
        await bot.received()
        assert (await bot.say("answer"))["retcode"] == 0
        await rig.hub.written()
        await rig.logs(f"cannot write the raw ledger ({os.strerror(code)})")
        assert rig.hub.recording.writer.problem == os.strerror(code)
    await until(lambda: not rig.hub.recording.writer.problem)
    await qq.push(group_message("recorded"))
    await bot.received(2)
    raw = await rig.ledger("raw")
    assert [line["reason"] for line in raw if line["kind"] == "gap"] == [os.strerror(code)]
    covered = [seq for line in raw for seq in range(line.get("first_seq", line["seq"]), line["seq"] + 1)]
    assert covered == list(range(1, len(covered) + 1))
    assert [line.get("count") or line["text"] for line in await rig.ledger("timeline")] == [3, "recorded"]

import threading

import pytest

from storage import index as index_module
from storage.index import Index
from storage.ledger import Ledger
from tests.rig import until

DAY, NEXT_DAY = "2026-01-01", "2026-01-02"


class Copying:
    version = 1
    schema = "CREATE TABLE lines (day TEXT, line BLOB);"
    failure = None

    def __init__(self):
        self.threads = set()

    def ingest(self, db, ledger, day, lines):
        self.threads.add(threading.current_thread())
        db.executemany("INSERT INTO lines VALUES (?, ?)", [(day, line.strip()) for _, line in lines])
        if self.failure:
            raise self.failure

    def compact(self, db):
        pass

    def forget(self, db, ledger, day):
        db.execute("DELETE FROM lines WHERE day = ?", (day,))


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger")


@pytest.fixture
def start(tmp_path, ledger):
    started = []

    def start(layout=None, **options):
        started.append(index := Index(tmp_path / "index.sqlite", [ledger], layout or Copying()))
        index.start(**options)
        return index

    yield start
    for index in started:
        index.close()


def rows(index):
    index.caught_up().result(60)
    with index.reading() as db:
        return [line for (line,) in db.execute("SELECT line FROM lines ORDER BY day, rowid")]


def test_each_line_is_indexed_once_on_another_thread_across_restarts(ledger, start, monkeypatch):
    monkeypatch.setattr(index_module, "CHUNK_LINES", 2)
    ledger.append(DAY, b"a\nb\nc\n")
    index = start(layout := Copying())
    assert rows(index) == [b"a", b"b", b"c"] and threading.current_thread() not in layout.threads
    index.close()
    ledger.append(DAY, b"d\n"), ledger.append(NEXT_DAY, b"e\n")
    assert rows(start()) == [b"a", b"b", b"c", b"d", b"e"]


def test_a_half_written_line_waits_for_its_end(ledger, start):
    ledger.append(DAY, b"a\nha")
    assert rows(index := start()) == [b"a"]
    with ledger.file(DAY).open("ab") as file:
        file.write(b"lf\n")
    assert rows(index) == [b"a", b"half"]


@pytest.mark.parametrize(
    ("content", "wanted"), [(b"", []), (b"x\n", [b"x"]), (b"x\ny\nz\n", [b"x", b"y", b"z"])]
)
def test_a_day_that_was_deleted_or_replaced_is_forgotten(ledger, start, content, wanted):
    ledger.append(DAY, b"a\nb\n")
    rows(index := start())
    index.close()
    ledger.file(DAY).unlink()
    if content:
        ledger.append(DAY, content)
    assert rows(start()) == wanted


def test_a_failure_is_told_and_leaves_no_half_batch(ledger, start):
    ledger.append(DAY, b"a\n")
    layout = Copying()
    layout.failure = OSError("disk full")
    index = start(layout)
    assert (rows(index), index.problem) == ([], "disk full")
    layout.failure = None
    assert (rows(index), index.problem) == ([b"a"], "")


async def test_it_gives_way_to_a_burst_until_somebody_asks(ledger, start):
    ledger.append(DAY, b"a\n")
    asked = []
    index = start(give_way=lambda: not asked.append(1))
    await until(lambda: len(asked) > 2)
    assert index.behind_bytes == 2
    assert rows(index) == [b"a"]


def test_two_indexers_on_one_file_do_not_double_a_line(ledger, start, monkeypatch):
    monkeypatch.setattr(index_module, "CHUNK_LINES", 5)
    lines = [b"%d" % number for number in range(500)]
    rows(one := start())
    rows(other := start())
    ledger.append(DAY, b"\n".join(lines) + b"\n")
    one.caught_up(), other.caught_up()
    assert rows(one) == lines == rows(other)
    assert one.problem == other.problem == ""


def test_a_discard_that_nobody_waits_for_any_more_is_no_problem(tmp_path, ledger, caplog):
    ledger.append(DAY, b"a\n")
    index = Index(tmp_path / "index.sqlite", [ledger], Copying())
    abandoned, awaited = index.discard(), index.discard()
    abandoned.cancel()
    index.start()
    try:
        assert rows(index) == [b"a"]
        assert awaited.done() and not index.problem and not caplog.records
    finally:
        index.close()

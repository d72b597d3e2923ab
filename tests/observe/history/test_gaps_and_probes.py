import msgspec
import pytest

from hub.filters.language import EVERYTHING, parse_filter
from observe.history.queries import Selection
from observe.history.sql import VIEWS
from observe.history.stats import stats
from onebot_hub.cli.history import raw_rows, timeline_rows
from onebot_hub.tui.history.rows import LAYOUTS
from storage.ledger import day_of
from storage.writer import Gap
from tests.observe.recording import Recording


@pytest.fixture
def recording(tmp_path):
    with Recording(tmp_path) as recording:
        yield recording


def counted(recording, source=""):
    return stats(recording.indexed(), Selection(parse_filter(source)), 10)


def test_probes_are_counted_only_when_asked_for(recording):
    recording.hear("/ping")
    recording.end(recording.say("pong"))
    before = counted(recording), recording.history.chats()
    for group in (20001, 990000000002):
        recording.hear("/ping", probe=True, group=group, user=990000000003)
        recording.end(recording.say("pong", probe=True), "captured")
    assert (counted(recording), recording.history.chats()) == before
    for source, wanted in {
        "ping or pong": 1,
        "is:probe": 2,
        "-is:probe": 1,
        "is:probe or -is:probe": 3,
    }.items():
        counts = counted(recording, source)
        assert [counts["messages"], counts["turns"], counts["bots"][0]["actions"]] == [wanted] * 3, source


def test_a_gap_reads_like_any_other_item_and_counts_as_none(recording):
    recording.hear("before")
    before, seq, now = counted(recording), next(recording.seqs), recording.now + 1
    gap = Gap(seq=seq, time=now, first_seq=seq, since=now, count=3, reason="No space left")
    for ledger in recording.folder.ledgers:
        ledger.append(day_of(now), msgspec.json.encode(gap) + b"\n")
    assert counted(recording) == before
    found = {view: recording.items(view, "kind:gap") for view in VIEWS}
    assert [view for view, items in found.items() if items] == ["timeline", "raw"]
    for view, rows_of in (("timeline", timeline_rows), ("raw", raw_rows)):
        (item,) = found[view]
        assert (
            item["text"] == "3 records are missing: No space left" and item["chat"] == item["account"] == ""
        )
        assert recording.history.changes(view, Selection(EVERYTHING), seq - 1)["items"] == [item]
        for row in (rows_of(item)[0], LAYOUTS[view].cells(item, str)):
            assert "No space left" in " ".join(map(str, row))


def test_an_action_without_an_outcome_is_pending(recording):
    recording.hear("/ping")
    recording.end(recording.say("done"))
    recording.say("waiting")
    assert [item["text"] for item in recording.items("timeline", "status:pending")] == ["waiting"]


def test_a_time_range_is_right_after_the_clock_stepped_back(recording):
    start = recording.now
    for minutes in (10, 1, 6):
        recording.now = start + minutes * 60
        recording.hear(str(minutes))
    for span, wanted in (({"since": start + 300}, ["10", "6"]), ({"until": start + 900}, ["10", "1", "6"])):
        page = recording.indexed().page("timeline", Selection(EVERYTHING, **span), 10)
        assert [item["text"] for item in page["items"]] == wanted

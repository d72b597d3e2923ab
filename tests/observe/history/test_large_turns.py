import itertools
import json
import random
import sqlite3
from datetime import datetime

import msgspec
import pytest

from hub.filters.language import EVERYTHING
from observe.history.layout import SCHEMA, HistoryLayout
from observe.history.queries import Selection
from observe.turns.lines import MAX_WHOLE_RESPONSES, line_of, whole_turn
from observe.turns.model import Response
from storage.encoding import encode_lines
from storage.ledger import day_of
from tests.observe.recording import Recording

ANSWER = "[CQ:reply,id=77]" + "x" * 200


@pytest.fixture
def recording(tmp_path):
    with Recording(tmp_path) as recording:
        yield recording


def read_turns(ledger):
    """Return each turn whole, from the ledger alone and without the index."""
    by_turn = {}
    for day in ledger.days():
        for _, text in ledger.lines(day):
            line = msgspec.json.decode(text)
            by_turn.setdefault(line["turn"], []).append(line)
    return [whole_turn(lines) for lines in by_turn.values()]


def flood(recording, count, status="ok", **fields):
    for _ in range(count):
        recording.end(recording.say(ANSWER, **fields), status)


def lines(recording):
    recording.indexed()
    ledger = recording.folder.turns
    return [line for day in ledger.days() for _, line in ledger.lines(day)]


def responses_in_memory(recording, seq):
    return msgspec.to_builtins(list(recording.pairing.turn(seq).responses))


def test_each_further_answer_adds_the_same_to_the_ledger(recording):
    recording.hear("/list", message_id=77)
    sizes = []
    for _ in range(3):
        flood(recording, 100)
        sizes.append(sum(map(len, lines(recording))))
    assert sizes[2] < 500_000
    assert sizes[2] - sizes[1] == pytest.approx(sizes[1] - sizes[0], rel=0.02)


def test_an_ordinary_turn_is_written_whole_each_time(recording):
    recording.hear("/list", message_id=77)
    flood(recording, MAX_WHOLE_RESPONSES)
    written = [json.loads(line) for line in lines(recording)]
    assert [len(line["responses"]) for line in written] == [0, *sorted([*range(1, 9)] * 2)]
    assert not any("partial" in line or "removed" in line for line in written)


@pytest.mark.parametrize("clock_step", [0, 120, -86400], ids=["one day", "midnight", "clock steps back"])
def test_a_large_turn_is_read_whole(recording, clock_step):
    recording.now = datetime(2026, 3, 1, 23, 59).timestamp()
    seq = recording.hear("/list", message_id=77).seq
    slow = recording.say(ANSWER, bot="early", verb="send_msg")
    flood(recording, 20)
    recording.now += clock_step
    recording.end(slow, "failed")
    flood(recording, 20)
    expected = responses_in_memory(recording, seq)
    assert len(expected) == 41 and expected[0]["status"] == "failed"
    for _ in ("as it came", "rebuilt"):
        (turn,) = recording.items("turns")
        assert turn["responses"] == expected and "partial" not in turn
        for source in ("bot:early", "action:send_msg", "status:failed", "status:answered", f"seq:{slow.seq}"):
            assert recording.items("turns", source) == [turn], source
        assert recording.items("turns", "status:pending,silent or bot:nobody") == []
        recording.history.index.discard().result(60)
    ledger = recording.folder.turns
    assert len(ledger.days()) == (2 if clock_step else 1)
    assert [turn["responses"] for turn in read_turns(ledger)] == [expected]


def test_a_large_turn_is_answered_if_any_answer_was_not_refused(recording):
    recording.hear("/list", message_id=77)
    flood(recording, 20, "refused")
    assert len(recording.items("turns", "status:silent -status:answered")) == 1
    flood(recording, 1)
    flood(recording, 5, "refused")
    assert len(recording.items("turns", "status:answered -status:silent")) == 1


def test_responses_may_come_change_and_leave_in_any_order(recording):
    turn = recording.pairing.turn(recording.hear("/list").seq)
    recording.indexed()
    dice, ledger, counts = random.Random(1), recording.folder.turns, []
    for _ in range(150):
        changes = {}
        for _ in range(dice.randint(1, 3)):
            if dice.random() > len(turn.responses) / 20:
                seq = next(recording.seqs)
                turn.add(response := Response(seq, f"bot{seq}", "send_msg", "", "", 0, "timing"))
                changes[seq] = response
            else:
                turn.remove(response := dice.choice(turn.responses))
                changes[response.seq] = None
        if turn.responses and dice.random() < 0.5:
            response = dice.choice(turn.responses)
            response.status, changes[response.seq] = dice.choice(["ok", "failed"]), response
        turn.changed_seq = next(recording.seqs)
        ledger.append(day_of(recording.now), encode_lines([line_of(turn, changes)]))
        expected = responses_in_memory(recording, turn.entry.seq)
        assert [one["responses"] for one in read_turns(ledger)] == [expected]
        assert [one["responses"] for one in recording.items("turns")] == [expected]
        counts.append(len(expected) > MAX_WHOLE_RESPONSES)
    assert len(list(itertools.groupby(counts))) > 10


def test_a_changed_copy_of_a_large_turn_can_be_appended(recording):
    recording.hear("/list", message_id=77)
    flood(recording, 20)
    recording.say(ANSWER)
    assert len(recording.items("turns", "status:pending")) == 1
    ledger = recording.folder.turns
    (turn,) = read_turns(ledger)
    turn["seq"], turn["responses"][-1]["status"] = next(recording.seqs), "unknown"
    ledger.append(ledger.days()[-1], encode_lines([turn]))
    (found,) = recording.items("turns", "status:unknown -status:pending")
    assert found["responses"] == turn["responses"] and len(turn["responses"]) == 21


@pytest.mark.parametrize("status", ["ok", "refused"])
def test_indexing_a_line_takes_no_more_steps_in_a_larger_turn(recording, status):
    recording.hear("/list", message_id=77)
    flood(recording, 300, status)
    db, steps = sqlite3.connect(":memory:"), []
    db.executescript(SCHEMA)

    def count():
        steps[-1] += 1

    for at, line in enumerate(lines(recording)):
        steps.append(0)
        db.set_progress_handler(count, 1)
        HistoryLayout().ingest(db, "turns", "2026-03-01", [(at, line)])
    assert 0 < max(steps[-10:]) <= max(steps[30:40])


def test_following_crosses_unused_numbers_in_one_step(recording):
    cursor = recording.hear("before").seq
    recording.seqs = itertools.count(100_000)
    recording.hear("after")
    for view in ("timeline", "turns"):
        page = recording.indexed().changes(view, Selection(EVERYTHING), cursor)
        assert [item["text"] for item in page["items"]] == ["after"] and page["cursor"] == 100_000

"""Which files retention picks, and what it holds back."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.folder import DataFolder
from storage.ledger import day_of
from storage.retention import DAY_S, Deletable, RetentionConfig, last_steady_time, plan, survey
from storage.retention_guard import NOTICE_S, Baseline, Guard
from storage.section import MIB

NOW = time.mktime((2026, 6, 15, 12, 0, 0, 0, 0, -1))
TODAY = day_of(NOW)
KIB = 1024


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return DataFolder(tmp_path / "data")


def put(folder, name, days_old, kib=1, seq=0):
    when = NOW - days_old * DAY_S
    if name == "media":
        path = folder.media.path(folder.media.put([os.urandom(kib * KIB)]))
        os.utime(path, (when, when))
        return path
    ledger = getattr(folder, name)
    ledger.append(day_of(when), b'{"seq":%d}' % seq + b" " * (kib * KIB - 20) + b"\n")
    return ledger.file(day_of(when))


def planned(folder, **config):
    return plan(survey(folder, TODAY), RetentionConfig(**config), NOW, {TODAY})


def paths(items):
    return [path for item in items for path in item.paths]


def test_raw_and_media_are_kept_a_week_and_history_longer(folder):
    ages = {"raw": 7, "media": 7, "timeline": 90, "turns": 90}
    for name, days in ages.items():
        put(folder, name, days)
    old = [put(folder, name, days + 1) for name, days in ages.items()]
    assert planned(folder, days=0, history_days=0).items == []
    assert sorted(paths(planned(folder).items)) == sorted(old)


def test_the_cap_takes_the_oldest_raw_and_media_first_and_counts_nothing_that_it_cannot_shrink(folder):
    put(folder, "timeline", 30, 100)
    put(folder, "raw", 1, 100)
    first = [put(folder, "raw", 3, 100), put(folder, "media", 2, 100)]
    for path in (folder.state_file, folder.path / "knowledge.sqlite", folder.log_file):
        path.write_bytes(b"x" * MIB)
    assert paths(planned(folder, max_total_mib=260 / KIB).over_cap) == first


def test_a_days_timeline_and_turns_go_together(folder):
    oldest = [put(folder, "timeline", 30, 20), put(folder, "turns", 30, 20)]
    put(folder, "timeline", 29, 40)
    put(folder, "raw", 0, 30)
    assert paths(planned(folder, max_total_mib=100 / KIB).over_cap) == oldest


@pytest.mark.parametrize("name", ["media", "raw", "timeline", "turns"])
@pytest.mark.parametrize("kib", [60, 500], ids=["most of the cap", "more than the cap"])
def test_todays_flood_costs_no_other_day_and_stays_itself(folder, name, kib):
    for days_old in range(1, 6):
        put(folder, "timeline", days_old, 5)
        put(folder, "raw", days_old, 5)
    put(folder, name, 0, kib)
    due = planned(folder, max_total_mib=100 / KIB)
    assert due.items == [] and due.blocking_size == pytest.approx(kib * KIB, abs=20)


@pytest.mark.parametrize("name", ["media", "raw", "turns"])
def test_the_next_day_the_flood_goes_before_what_is_older(folder, name):
    put(folder, "timeline", 30, 10)
    put(folder, "raw", 5, 10)
    flood = put(folder, name, 1, 500)
    assert paths(planned(folder, max_total_mib=100 / KIB).items) == [flood]


def test_a_file_that_a_slow_clock_named_too_early_is_as_young_as_the_one_before_it(folder):
    old = put(folder, "raw", 9, seq=1)
    put(folder, "raw", 1, seq=2)
    put(folder, "raw", -365, seq=3)
    put(folder, "raw", 10, seq=4)
    put(folder, "raw", 1, seq=5)
    assert paths(planned(folder).items) == [old]
    assert [item.day for item in survey(folder, TODAY)].count(day_of(NOW - DAY_S)) == 2


def item(days_old, size=1, is_history=True, number=0):
    return Deletable((f"{days_old}/{number}",), day_of(NOW - days_old * DAY_S), size, is_history)


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(1, 50), st.booleans()), max_size=20),
    st.integers(1, 400),
)
def test_the_cap_is_met_by_no_more_than_it_needs_or_nothing_is_deleted(files, cap):
    items = sorted((item(*file, number) for number, file in enumerate(files)), key=lambda one: one.day)
    due = plan(items, RetentionConfig(max_total_mib=cap / MIB), NOW, {TODAY})
    left = sum(one.size for one in items) - sum(one.size for one in due.over_cap)
    assert all(one.day != TODAY for one in due.items)
    assert (left > cap) == bool(due.blocking_size)
    if due.over_cap:
        assert left <= cap < left + due.over_cap[-1].size


MONTH = [item(days_old, MIB) for days_old in range(29, -1, -1)]
LIMITS = RetentionConfig(history_days=30)


def settled():
    guard = Guard(Baseline(NOW))
    assert guard.look(MONTH, LIMITS, NOW, tick=0).due.items == []
    return guard


@pytest.mark.parametrize("lowered", [{"history_days": 11}, {"max_total_mib": 12}])
def test_lowered_limits_are_announced_before_they_delete(lowered):
    guard, config = settled(), LIMITS.model_copy(update=lowered)
    for tick in (5, NOTICE_S):
        outlook = guard.look(MONTH, config, NOW + tick, tick)
        assert (outlook.due.items, outlook.lowered) == ([], MONTH[:18])
    outlook = guard.look(MONTH, config, NOW + NOTICE_S + 5, NOTICE_S + 5)
    assert (outlook.due.items, outlook.lowered) == (MONTH[:18], [])


def test_lowering_again_or_a_restart_starts_the_notice_anew():
    guard = settled()
    guard.look(MONTH, RetentionConfig(history_days=20), NOW, 0)
    assert guard.look(MONTH, RetentionConfig(history_days=2), NOW + 700, 700).due.items == []
    restarted = Guard(guard.baseline)
    assert restarted.look(MONTH, RetentionConfig(history_days=2), NOW + 1400, 1400).due.items == []


def test_the_passing_of_time_needs_no_notice():
    guard = settled()
    outlook = guard.look(MONTH, LIMITS, NOW + 2 * DAY_S, 2 * DAY_S)
    assert (outlook.due.items, outlook.lowered, outlook.jumped) == (MONTH[:1], [], [])


@pytest.mark.parametrize("restarts", [False, True])
def test_a_jump_ahead_deletes_nothing_until_it_has_held_for_a_day_of_running(restarts):
    guard, ahead = settled(), NOW + 365 * DAY_S
    for hour in range(1, 26):
        if restarts:
            guard = Guard(guard.baseline)
            guard.look(MONTH, LIMITS, ahead + (hour - 1) * 3600, (hour - 1) * 3600)
        outlook = guard.look(MONTH, LIMITS, ahead + hour * 3600, hour * 3600)
        if hour < 24:
            assert (outlook.due.items, outlook.jumped) == ([], MONTH)
            assert guard.history_cut_off(LIMITS, ahead) < NOW - 28 * DAY_S
    assert outlook.due.items == MONTH


def test_a_jump_that_is_taken_back_leaves_nothing_behind():
    guard = settled()
    guard.look(MONTH, LIMITS, NOW + 365 * DAY_S, 300)
    outlook = guard.look(MONTH, LIMITS, NOW + 600, 600)
    assert (outlook.due.items, outlook.jumped, guard.baseline.jump_s) == ([], [], 0)


def test_a_clock_that_keeps_jumping_is_never_believed():
    guard = settled()
    for hour in range(1, 100):
        assert guard.look(MONTH, LIMITS, NOW + (100 + hour) * DAY_S, hour * 1200).due.items == []


def test_a_clock_that_is_behind_spares_the_real_today_too():
    guard = Guard(Baseline(NOW, RetentionConfig(max_total_mib=4).model_dump()))
    due = guard.look(MONTH, RetentionConfig(max_total_mib=4), NOW - 20 * DAY_S, 0).due
    assert {item(0).day, item(20).day}.isdisjoint(one.day for one in due.items) and len(due.items) == 26


def test_a_lowered_cap_that_today_blocks_is_announced_for_tomorrow_and_gets_its_notice():
    guard, items, config = settled(), [*MONTH[:-1], item(0, 5 * MIB)], RetentionConfig(max_total_mib=4)
    midnight = time.mktime((2026, 6, 16, 0, 0, 0, 0, 0, -1))
    outlook = guard.look(items, config, midnight - 30, midnight - 30 - NOW)
    assert outlook.due.items == [] and len(outlook.after_today) == 26
    after = guard.look(items, config, midnight + 30, midnight + 30 - NOW)
    assert (after.due.items, after.lowered) == ([], outlook.after_today)


@pytest.mark.parametrize(
    ("days", "believed"), [((3, 2, 1), 1), ((2, 1, -365), 1), ((1, -365, -366), 1), ((9,), 9)]
)
def test_without_a_baseline_records_from_after_a_leap_do_not_vouch_for_the_clock(folder, days, believed):
    for seq, days_old in enumerate(days, 1):
        when = NOW - days_old * DAY_S
        folder.raw.append(day_of(when), b'{"seq":%d,"time":%f}\n' % (seq, when))
    assert last_steady_time(folder) == NOW - believed * DAY_S

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.abilities.reminders.schedule import parse

SHANGHAI, BERLIN = ZoneInfo("Asia/Shanghai"), ZoneInfo("Europe/Berlin")
FRIDAY_NOON = datetime(2026, 1, 30, 12, tzinfo=SHANGHAI)


def times(when, count, start=FRIDAY_NOON):
    moment = start.timestamp()
    for _ in range(count):
        moment = parse(when).next_time(moment, start.tzinfo)
        yield datetime.fromtimestamp(moment, start.tzinfo)


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("at:2026-02-01T08:00", "02-01 08:00"),
        ("at：2026-02-01 08：00", "02-01 08:00"),
        ("at:2026-02-01T08:00Z", "02-01 16:00"),
        ("after:3600", "01-30 13:00"),
        ("every:600", "01-30 12:10"),
        ("every:daily@8:00", "01-31 08:00"),
        ("cron:0 8 * * 1-5", "02-02 08:00"),
        ("30 9 * * 0", "02-01 09:30"),
        ("cron:0 ８ * * 7", "02-01 08:00"),
        ("cron:0 8 last feb *", "02-28 08:00"),
        ("cron:5/20 13 * * *", "01-30 13:05"),
        ("cron:0 8 29 2 *", "02-29 08:00"),
    ],
)
def test_each_form_in_the_configured_zone(when, first):
    assert [f"{moment:%m-%d %H:%M}" for moment in times(when, 1)] == [first]


@pytest.mark.parametrize(
    ("weekdays", "meant"),
    [
        ("sun-thu", "01234"),
        ("0-4", "01234"),
        ("1/2", "0135"),
        ("mon-fri/2", "135"),
        ("*/2", "0246"),
        ("SAT-SUN", "06"),
        ("mon-sun", "0123456"),
        ("sun-sun", "0"),
        ("5-7,tue", "0256"),
        ("mon，wed", "13"),
    ],
)
def test_weekdays(weekdays, meant):
    assert {f"{moment:%w}" for moment in times(f"cron:0 8 * * {weekdays}", 8)} == set(meant)


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("cron:0 0 31 2,4,6,9,11 *", "never comes"),
        ("cron:0 0 30 feb *", "never comes"),
        ("cron:0 8 * * mon;wed", "day-of-week"),
        ("cron:0 8 1 * 1", "not both"),
        ("every:daily@24:00", "hour"),
    ],
)
def test_a_schedule_that_cannot_be_is_refused_without_a_search(when, cause):
    with pytest.raises(ValueError, match=cause):
        parse(when)


@pytest.mark.parametrize(
    "start", [datetime(2026, 3, 28, tzinfo=BERLIN), datetime(2026, 10, 24, tzinfo=BERLIN)]
)
def test_a_daily_time_comes_once_on_the_day_that_summer_time_changes(start):
    assert [moment.day - start.day for moment in times("every:daily@02:30", 3, start)] == [0, 1, 2]


def test_an_interval_keeps_its_beat_after_a_late_firing():
    assert parse("every:600").next_time(2500, SHANGHAI, counted_from=1000) == 2800

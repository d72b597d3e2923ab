import pytest

from agent.core.chat_line import ChatLine, Speaker
from agent.core.config import AgentConfig
from agent.core.waking import MAX_PENDING, REST_S, Waking
from hub.operations import Rank

CONFIG = AgentConfig()


def line(time, address="", user="30001", grace_s=1.5):
    speaker = Speaker(user, user, "member", Rank.MEMBER)
    return ChatLine(int(time * 10), 0, "…", "1", speaker, "", address, grace_s, tick=time)


def run(waking, now, spoke, config=CONFIG):
    cause = waking.start(waking.take(now))
    waking.finish(spoke, now, config)
    return cause


def awake_since(now):
    waking = Waking()
    waking.hear(line(now - 2, "mention"), "assist", CONFIG)
    run(waking, now, spoke=True)
    return waking


@pytest.mark.parametrize(
    ("mode", "address", "reason"),
    [
        ("observer", "mention", "observer"),
        ("assist", "", "asleep"),
        ("assist", "name", None),
        ("active", "", None),
    ],
)
def test_the_mode_decides_what_is_kept(mode, address, reason):
    skipped = Waking().hear(line(1000, address), mode, CONFIG)
    assert [why for _, why in skipped] == [reason] * bool(reason)


def test_being_addressed_waits_only_the_grace():
    waking = Waking()
    waking.hear(line(1000, "mention"), "assist", CONFIG)
    assert waking.due(CONFIG) == 1001.5
    assert waking.take(1001) == []
    assert run(waking, 1001.5, spoke=True) == "mention"


def test_chatter_waits_twenty_seconds_or_ten_messages():
    waking = awake_since(1000)
    for number in range(9):
        waking.hear(line(1010 + number), "assist", CONFIG)
    assert waking.due(CONFIG) == 1030
    waking.hear(line(1019), "assist", CONFIG)
    assert waking.due(CONFIG) == 1020.5


def test_it_sleeps_after_two_silent_runs():
    waking = awake_since(1000)
    for now, is_awake in ((1010, True), (1050, False)):
        assert waking.hear(line(now), "assist", CONFIG) == []
        assert run(waking, now + 20, spoke=False) == "chatter"
        assert waking.is_awake(now + 21) is is_awake


def test_it_sleeps_when_the_chat_has_been_quiet_for_awake_ms():
    assert awake_since(1000).hear(line(1299), "assist", CONFIG) == []
    assert awake_since(1000).hear(line(1301), "assist", CONFIG)[0][1] == "asleep"


def test_active_looks_in_on_the_tick_and_only_if_something_is_new():
    waking = Waking()
    assert waking.due(CONFIG) is None
    waking.hear(line(1000), "active", CONFIG)
    assert waking.due(CONFIG) == 1200
    assert run(waking, 1200, spoke=False) == "tick"


def test_chatter_after_an_address_that_a_bot_answered_wakes_nobody():
    waking, asked = Waking(), line(1000, "mention")
    waking.hear(asked, "assist", CONFIG)
    waking.hear(line(1001), "assist", CONFIG)
    asked.is_answered = True
    assert [why for _, why in waking.sift("assist")] == ["answered", "asleep"]
    assert waking.due(CONFIG) is None


def test_a_flood_costs_the_oldest_chatter_and_not_the_question():
    waking, asked = Waking(), line(1000, "mention")
    waking.hear(asked, "assist", CONFIG)
    skipped = [one for number in range(150) for one in waking.hear(line(1001 + number), "assist", CONFIG)]
    assert {why for _, why in skipped} == {"flood"}
    assert len(waking.pending) == MAX_PENDING and waking.pending[0] is asked


def test_a_speaker_who_always_answers_at_once_is_left_waiting():
    waking, config = Waking(), AgentConfig(max_streak=5)
    for now in range(1000, 1025, 5):
        assert waking.hear(line(now, "mention"), "assist", config) == []
        run(waking, now + 2, True, config)
    assert waking.hear(line(1025, "mention"), "assist", config)[0][1] == "loop"
    assert waking.hear(line(1026, "mention", user="30002"), "assist", config) == []
    assert waking.hear(line(1025 + REST_S, "mention"), "assist", config) == []


@pytest.mark.parametrize(("speakers", "is_stopped"), [(2, True), (3, True), (5, False)])
def test_so_are_a_few_that_take_turns_but_not_a_crowd(speakers, is_stopped):
    waking, config, reasons = Waking(), AgentConfig(max_streak=3), []
    for number in range(20):
        now = 1000 + number * 5
        reasons += [
            why for _, why in waking.hear(line(now, "mention", str(number % speakers)), "assist", config)
        ]
        if waking.pending:
            run(waking, now + 2, True, config)
    assert reasons == ["loop"] * (20 - 3 * speakers) * is_stopped

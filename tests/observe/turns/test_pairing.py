import itertools
import sys

import pytest

from observe.turns import pairing
from observe.turns.triggers import Triggers
from tests.observe.stage import Stage
from tests.rig import SELF_ID, notice


@pytest.fixture
def stage():
    return Stage()


def test_a_quote_outweighs_everything_else(stage):
    stage.teach("/roll", "掷出了 5 点")
    quoted = stage.hear("随便说说")
    stage.hear("/roll")
    assert stage.cause_of(stage.say(f"[CQ:reply,id={quoted}]掷出了 5 点")) == (quoted, "quote")


def test_a_mention_picks_that_persons_message(stage):
    asked = stage.hear("在吗", user=30002)
    stage.chatter()
    assert stage.cause_of(stage.say("[CQ:at,qq=30002] 在")) == (asked, "mention")


def test_a_command_about_somebody_else_beats_the_mention(stage):
    stage.hear("广告广告广告广告", user=30002)
    command = stage.hear("/ban 30002")
    assert stage.cause_of(stage.act("set_group_ban", group_id=20001, user_id=30002))[0] == command


def test_in_a_quiet_chat_timing_is_enough_and_the_latency_is_kept(stage):
    asked = stage.hear("早上好")
    assert stage.cause_of(stage.say("早", after=0.75)) == (asked, "timing")
    assert stage.turn(asked).responses[0].latency_ms == 750


def test_a_command_learned_in_quiet_moments_is_found_behind_chatter(stage):
    stage.teach("签到", "获得 5 金币")
    command = stage.hear("签到")
    stage.chatter(10)
    assert stage.cause_of(stage.say("获得 9 金币")) == (command, "trigger")


def test_chatter_that_begins_like_a_command_neither_wins_nor_wears_it_out(stage):
    stage.teach("签到", "获得 5 金币")
    for _ in range(6):
        stage.hear("签到了吗", after=30)
    stage.wait(30)
    assert stage.triggers.get("a", "签到").state == "active"
    command = stage.hear("签到")
    stage.hear("签到了吗", after=0.1)
    assert stage.cause_of(stage.say("获得 9 金币", after=1))[0] == command


def test_a_chinese_command_is_learned_without_its_argument(stage):
    stage.teach("点歌稻香", "已加入歌单", times=1)
    stage.teach("点歌晴天", "已加入歌单", times=1)
    assert [trigger.opening for trigger in stage.triggers] == ["点歌"]
    command = stage.hear("点歌七里香")
    stage.chatter()
    assert stage.cause_of(stage.say("已加入歌单")) == (command, "trigger")


def test_wording_tells_two_waiting_commands_apart(stage):
    stage.teach("/roll", "掷出了 5 点")
    stage.teach("/weather", "多云，气温 20 度")
    roll, weather = stage.hear("/roll"), stage.hear("/weather")
    answers = stage.say("多云，气温 3 度", after=0.8), stage.say("掷出了 1 点")
    assert [stage.cause_of(answer)[0] for answer in answers] == [weather, roll]


def test_a_later_quote_corrects_an_earlier_guess(stage):
    stage.teach("/roll", "掷出了 5 点")
    asked = {stage.hear("/roll"), stage.hear("/roll", user=30002)}
    guess = stage.say("掷出了 1 点", after=0.8)
    taken, _ = stage.cause_of(guess)
    stage.say(f"[CQ:reply,id={taken}]掷出了 2 点")
    assert {stage.cause_of(guess)[0], taken} == asked
    assert [len(stage.turn(seq).responses) for seq in asked] == [1, 1]


def test_an_answer_in_two_parts_stays_in_one_turn(stage):
    stage.teach("/draw", "正在画")
    command = stage.hear("/draw")
    stage.say("正在画", after=1)
    stage.chatter(2)
    assert stage.cause_of(stage.say("[CQ:image,file=a.png]"))[0] == command


def test_help_sent_in_private_belongs_to_the_groups_message(stage):
    asked = stage.hear("/help")
    assert stage.cause_of(stage.act("send_private_msg", user_id=30001, message="用法"))[0] == asked


def test_a_notice_is_a_turn_only_when_a_bot_reacts(stage):
    joined = stage.hear(notice("group_increase", group_id=20001, user_id=30005))
    assert stage.turn(joined) is None
    assert stage.cause_of(stage.say("[CQ:at,qq=30005] 欢迎")) == (joined, "mention")


def test_a_request_is_paired_with_its_approval(stage):
    asked = stage.hear({"post_type": "request", "request_type": "friend", "user_id": 30005, "flag": "f"})
    assert stage.cause_of(stage.act("set_friend_add_request", flag="f"))[0] == asked


@pytest.mark.parametrize("scene", ["long ago", "another chat", "kept from the bot", "a crowd"])
def test_an_action_with_no_likely_trigger_is_unprompted(stage, scene):
    stage.teach("/roll", "掷出了 5 点")
    if scene == "a crowd":
        stage.chatter(12)
    else:
        fates = {"a": "filtered"} if scene == "kept from the bot" else None
        stage.hear("你们好", group=20002 if scene == "another chat" else 20001, fates=fates)
    assert stage.cause_of(stage.say("整点报时", after=60 if scene == "long ago" else 0.2)) == (
        None,
        "unprompted",
    )


def test_look_ups_and_read_marks_answer_nothing(stage):
    asked = stage.hear("/roll")
    stage.act("get_group_member_info", group_id=20001, user_id=30001)
    stage.act("mark_msg_as_read", message_id=asked)
    assert stage.turn(asked).responses == []


def test_the_accounts_own_message_starts_no_turn(stage):
    assert stage.turn(stage.hear("我自己说的", user=SELF_ID)) is None


def test_a_bot_that_catches_up_is_timed_from_delivery(stage):
    asked = stage.hear("早上好", fates={"a": "held"})
    assert stage.turn(asked).silent == {"a": "offline"}
    stage.wait(40)
    stage.note("caught_up", "a", [asked])
    assert stage.turn(asked).silent == {"a": "ignored"}
    assert stage.cause_of(stage.say("早"))[0] == asked


@pytest.mark.parametrize(
    ("reason", "why"),
    [("outbox_full", "dropped"), ("expired", "offline"), ("preset", "filtered")]
    + [(name, name) for name in ("filtered", "off", "solo")],
)
def test_a_dropped_event_is_not_called_ignored(stage, reason, why):
    asked = stage.hear("早上好")
    stage.note("dropped", "a", [asked], reason)
    assert stage.turn(asked).silent == {"a": why, "b": "ignored"}


def test_one_more_answer_costs_the_same_however_many_the_turn_has(stage):
    def steps_for_one_answer():
        counter, previous = itertools.count(), sys.gettrace()

        def count(*_):
            next(counter)
            return count

        sys.settrace(count)
        try:
            stage.say("又一条", after=0.03)
        finally:
            sys.settrace(previous)
        return next(counter)

    asked, steps = stage.hear("/flood"), []
    for _ in range(2):
        for _ in range(300):
            stage.say("又一条", after=0.03)
        stage.pairing.take_changes()
        steps.append(steps_for_one_answer())
    (changes,) = stage.pairing.take_changes().values()
    assert (len(stage.pairing.turn(asked).responses), len(changes)) == (602, 1)
    assert steps[1] < 1.1 * steps[0]


def test_a_bot_that_never_stops_posting_does_not_add_to_one_turn_for_ever(stage):
    stage.hear("/clock")
    posts = [stage.say("滴答", after=10) for _ in range(365)]
    assert stage.cause_of(posts[-1]) == (None, "unprompted")


def test_what_was_learned_is_saved_and_fades_when_answers_stop(stage):
    stage.teach("/roll", "掷出了 5 点")
    assert Triggers(stage.kept).get("a", "/roll").state == "active"
    for _ in range(3):
        stage.hear("/roll")
        stage.wait(30)
    assert stage.triggers.get("a", "/roll").state == "faded"


def test_memory_is_bounded(stage, monkeypatch):
    monkeypatch.setattr(pairing, "MAX_TURNS", 20)
    for number in range(200):
        stage.hear(f"{chr(0x4E00 + number)}字", group=20001 + number)
        stage.say("好", group=20001 + number)
    stage.wait(60)
    inside = stage.pairing
    kept = (
        inside._turns,
        inside._by_chat,
        inside._by_message,
        inside._guesser.heard,
        inside._guesser.hunches,
    )
    assert (max(map(len, kept)), len(inside._tentative)) == (20, 0)


@pytest.mark.parametrize("step", [-86_400, 86_400])
def test_a_step_of_the_wall_clock_changes_no_latency_and_no_pairing(stage, step):
    asked = stage.hear("早上好")
    stage.now += step
    assert stage.cause_of(stage.say("早", after=0.75)) == (asked, "timing")
    line = stage.turn(asked)
    assert (line.responses[0].latency_ms, line.time) == (750, stage.now)
    assert stage.cause_of(stage.say("整点报时", after=60)) == (None, "unprompted")


@pytest.mark.parametrize("step", [-86_400, 86_400])
def test_a_step_of_the_wall_clock_neither_hastens_nor_delays_a_miss(stage, step):
    stage.teach("/roll", "掷出了 5 点")
    stage.hear("/roll")
    stage.now += step
    stage.wait(1)
    assert stage.triggers.get("a", "/roll").misses_in_a_row == 0
    stage.wait(30)
    assert stage.triggers.get("a", "/roll").misses_in_a_row == 1

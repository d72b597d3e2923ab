import pytest

from benchmarks.playback import Score
from benchmarks.quiet import replay
from benchmarks.quiet.scenes import SCENES
from tests.observe.stage import Stage
from tests.rig import SELF_ID

PICTURE = "[CQ:image,file=a.png]"
either_way = pytest.mark.parametrize("with_user_id", [True, False], ids=["user_id", "no user_id"])


@pytest.fixture
def stage():
    return Stage()


def play(stage, moves, with_user_id, delay=0.25):
    """Say a move every 3 s, by three people in turn. Return the answered messages and their answers."""
    pairs = []
    for number, (text, answer) in enumerate(moves):
        user = 30001 + number % 3
        asked = stage.hear(text, after=3 - delay, user=user)
        if answer:
            pairs.append((asked, stage.say(answer, after=delay, **{"user_id": user} if with_user_id else {})))
    return pairs


@either_way
@pytest.mark.parametrize("delay", [0.01, 0.25, 0.8])
def test_each_move_of_a_word_game_gets_its_own_answer_and_none_becomes_a_command(stage, with_user_id, delay):
    start = [{"type": "at", "data": {"qq": str(SELF_ID)}}, {"type": "text", "data": {"text": "猜单词"}}]
    first = [
        (start, f"请发送单词{PICTURE}"),
        *((word, PICTURE) for word in ("apple", "house", "提示", "water")),
    ]
    second = [first[0], ("crane", PICTURE), ("/签到", ""), ("light", PICTURE), ("mouse", PICTURE)]
    pairs = play(stage, [*first, ("结束", "游戏已结束"), *second], with_user_id, delay)
    assert [stage.cause_of(answer)[0] for _, answer in pairs] == [asked for asked, _ in pairs]
    assert {stage.turn(asked).responses[0].latency_ms for asked, _ in pairs} == {delay * 1000}
    assert [trigger.opening for trigger in stage.triggers] == ["@"]


@either_way
def test_the_reply_to_a_question_gets_the_answer_although_the_command_is_well_known(stage, with_user_id):
    stage.teach("/天气", "哪个城市？")
    named = {"user_id": 30001} if with_user_id else {}
    stage.hear("/天气")
    stage.say("哪个城市？", **named)
    stage.hear("/签到", after=1, user=30002)
    city = stage.hear("北京", after=2)
    answer = stage.say("晴，20 度", after=0.6, **named)
    assert stage.cause_of(answer) == (city, "asker" if with_user_id else "timing")


@either_way
@pytest.mark.parametrize(
    ("prompt", "reply", "answer"),
    [
        ("哪个城市？", "北京", "晴 20度"),
        ("Which city?", "Paris", "Sunny"),
        ("请输入城市", "北京", "晴 20度"),
        ("说个城市", "那就北京吧", "北京：晴"),
    ],
)
def test_a_slow_answer_to_a_reply_passes_over_anothers_remark(stage, with_user_id, prompt, reply, answer):
    named = {"user_id": 30001} if with_user_id else {}
    stage.hear("/天气")
    stage.say(prompt, after=0.1, **named)
    city = stage.hear(reply, after=3)
    stage.hear("哈哈", after=1, user=30002)
    assert stage.cause_of(stage.say(answer, after=0.5, **named))[0] == city


def test_replies_to_questions_do_not_make_the_others_remarks_look_like_moves(stage):
    stage.hear("/天气")
    for prompt, city in (
        ("哪个城市？", "火星"),
        ("不支持，请重新输入", "月球"),
        ("不支持，请重新输入", "北京"),
    ):
        stage.say(prompt, after=0.1)
        reply = stage.hear(city, after=1.9)
    stage.say("正在查询", after=0.1)
    stage.hear("哦", after=0.9, user=30002)
    assert stage.cause_of(stage.say("晴", after=1))[0] == reply


def test_a_waiting_reply_does_not_take_the_answer_to_anothers_command(stage):
    stage.teach("/roll", "掷出了 5 点")
    stage.hear("/hello")
    stage.say("今天过得好吗？")
    stage.hear("还行", after=3)
    roll = stage.hear("/roll", after=0.5, user=30002)
    assert stage.cause_of(stage.say("掷出了 2 点", after=1))[0] == roll


def test_the_named_asker_beats_a_later_command_and_the_mention_of_another(stage):
    stage.teach("/roll", "掷出了 5 点")
    asked = stage.hear("讲个故事吧好不好", user=30002)
    stage.hear("/roll", after=30)
    answer = stage.say("[CQ:at,qq=30001] 从前有座山", after=1, user_id=30002)
    assert stage.cause_of(answer) == (asked, "asker")


def test_a_late_second_part_is_found_by_its_asker(stage):
    asked = stage.hear("/draw")
    stage.say("正在画", user_id=30001)
    stage.hear("/roll", after=40, user=30002)
    assert stage.cause_of(stage.say(PICTURE, user_id=30001))[0] == asked


def test_a_games_timeout_is_not_given_to_somebody_elses_message(stage):
    stage.hear("/wordle")
    stage.say("请发送单词", user_id=30001)
    stage.hear("/签到", after=300, user=30002)
    assert stage.cause_of(stage.say("超时，游戏结束", user_id=30001)) == (None, "unprompted")


@pytest.mark.parametrize("user_id", [0, None, SELF_ID, 39999, "nobody", [30001]])
def test_a_user_id_of_nobody_who_spoke_is_no_clue(stage, user_id):
    asked = stage.hear("早上好")
    assert stage.cause_of(stage.say("早", user_id=user_id)) == (asked, "timing")


def test_a_post_long_after_a_remark_is_unprompted_if_the_bot_is_known_to_be_quick(stage):
    stage.teach("/roll", "掷出了 5 点")
    stage.hear("今天吃什么呢", after=100)
    assert stage.cause_of(stage.say("开播了", after=8)) == (None, "unprompted")


@either_way
@pytest.mark.parametrize(
    "scene", ["wordle", "wordle-with-talk", "which-city", "two-dialogues", "interrupted-reply", "slow-answer"]
)
def test_a_recorded_dialogue_is_paired_as_nonebot_served_it(scene, with_user_id):
    score = replay.score(replay.load(scene), with_user_id)
    assert score.right == score.answers > 0


@either_way
def test_over_all_recordings_pairing_beats_taking_the_last_message(with_user_id):
    total = sum((replay.score(replay.load(scene), with_user_id) for scene in SCENES), Score())
    assert total.share >= 0.9 and total.right > total.right_by_last_message


def test_the_replay_really_takes_the_user_id_away():
    def said(at, user):
        event = {"post_type": "message", "message_type": "group", "group_id": 1, "message": "早"}
        return {"at": at, "event": event | {"user_id": user, "message_id": user}}

    params = {"group_id": 1, "user_id": 7, "message": "好"}
    lines = [said(0, 7), said(5, 8), {"at": 5.1, "action": "send_msg", "params": params, "cause": 7}]
    assert (replay.score(lines, True), replay.score(lines, False)) == (Score(1, 1, 0), Score(1, 0, 0))

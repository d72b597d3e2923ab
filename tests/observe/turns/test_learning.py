import json
import shutil
from pathlib import Path

import msgspec
import pytest

from observe.turns.triggers import Triggers
from storage.secrets import SECRETS
from storage.state import StateStore
from tests.observe.stage import Stage
from tests.rig import SELF_ID
from tests.rig.processes import ROOT


@pytest.fixture
def stage():
    return Stage()


def listed(triggers):
    return {trigger.opening: (trigger.state, trigger.hits, trigger.seen) for trigger in triggers}


def saved(stage):
    return {key: msgspec.to_builtins(value) for key, value in stage.kept.items()}


def guess_wrongly(stage, text):
    """Let an answer be guessed for `text`. Return a function that shows the guess to be wrong."""
    other = stage.hear("今天的天气真是不错啊", user=30002, after=30)
    asked = stage.hear(text)
    guess = stage.say("好的 5", after=1)
    assert stage.cause_of(guess)[0] == asked

    def refute():
        stage.act("set_msg_emoji_like", group_id=20001, message_id=asked, after=8)
        assert stage.cause_of(guess)[0] == other

    return refute


def test_a_bare_word_is_listed_from_its_second_answer_on_and_across_a_restart(stage):
    stage.teach("apple", "不对", times=1)
    assert listed(stage.triggers) == listed(Triggers(stage.kept)) == {}
    stage.teach("apple", "不对", times=1)
    assert listed(Triggers(stage.kept)) == {"apple": ("active", 2, 2)}


def test_a_quote_or_a_prefix_makes_a_candidate_at_once(stage):
    stage.say(f"[CQ:reply,id={stage.hear('签到')}]好")
    stage.teach("/roll", "5", times=1)
    assert listed(stage.triggers) == dict.fromkeys(["签到", "/roll"], ("candidate", 1, 1))


def test_an_ignored_command_is_not_learned_from_a_timed_post_that_follows_it(stage):
    stage.teach("/roll", "5")
    stage.hear("/签到")
    stage.say("开播了", after=20)
    assert list(listed(stage.triggers)) == ["/roll"]


def test_one_message_counts_once_however_many_answers_it_gets(stage):
    asked = stage.hear("/draw")
    for answer in ("正在画", "快好了", f"[CQ:reply,id={asked}]好了"):
        stage.say(answer)
    assert listed(stage.triggers) == {"/draw": ("candidate", 1, 1)}


def test_what_a_revised_guess_taught_is_unlearned(stage):
    refute = guess_wrongly(stage, "/new")
    assert listed(stage.triggers) == {"/new": ("candidate", 1, 1)}
    refute()
    assert stage.triggers.get("a", "/new") is None and "a /new" not in stage.kept


@pytest.mark.parametrize(("known", "text"), [("/roll", "/roll 2"), ("点歌稻香", "点歌晴天")])
def test_unlearning_puts_a_known_trigger_back_as_it_was(stage, known, text):
    stage.teach(known, "好的 3", times=1)
    before = saved(stage)
    refute = guess_wrongly(stage, text)
    assert [trigger.hits for trigger in stage.triggers] == [2]
    refute()
    assert {key: value for key, value in saved(stage).items() if "今天" not in key} == before


def test_unlearning_keeps_later_lessons_and_what_the_operator_set(stage):
    refute = guess_wrongly(stage, "/new")
    stage.hear("/new too", group=20002)
    stage.say("好", group=20002)
    stage.triggers.get("a", "/new").description = "新的"
    refute()
    trigger = Triggers(stage.kept).get("a", "/new")
    assert (trigger.hits, trigger.latencies, trigger.description) == (1, [0.2], "新的")
    assert trigger.examples == [("/new too", "好")]


def test_unlearning_does_not_bring_back_a_forgotten_example(stage):
    stage.teach("/roll 私事", "好的 3")
    refute = guess_wrongly(stage, "/roll")
    stage.triggers.forget_examples(lambda text, _: "私事" in text)
    refute()
    assert "私事" not in str(saved(stage))


def test_an_answer_after_the_message_was_counted_as_ignored_replaces_that(stage):
    stage.teach("/draw", "好了")
    asked = stage.hear("/draw")
    stage.wait(40)
    assert listed(stage.triggers) == {"/draw": ("active", 3, 4)}
    stage.say(f"[CQ:reply,id={asked}]好了")
    assert listed(stage.triggers) == {"/draw": ("active", 4, 4)}


def test_probes_find_a_command_and_then_move_none_of_its_figures(stage):
    def probe(answer):
        stage.hear("签到", after=30, probe=True)
        if answer:
            stage.say(answer, probe=True)

    probe("好")
    assert listed(stage.triggers) == {"签到": ("candidate", 1, 1)}
    probe("好")
    before = saved(stage)
    for answer in ("好", "", "", "", "好"):
        probe(answer)
    assert saved(stage) == before
    assert not stage.pairing._guesser.heard and not stage.pairing._guesser.knows("a")


@pytest.mark.parametrize(
    ("text", "openings"),
    [
        ("/roll\ud83d", ["/roll\ufffd"]),
        ("签到\ud83d", ["签到\ufffd"]),
        ("/roll\0x", ["/roll"]),
        ("/roll\x1b[2J", ["/roll"]),
        ("\ud83d", ["\ufffd"]),
        ("\0", []),
        ("  ", []),
        ("/" + "x" * 100_000, ["/" + "x" * 15]),
    ],
    ids=range(8),
)
def test_an_opening_holds_only_what_is_safe_to_store_and_show(stage, text, openings):
    stage.say(f"[CQ:reply,id={stage.hear(text)}]好\ud83d")
    assert list(listed(stage.triggers)) == openings
    assert msgspec.json.decode(msgspec.json.encode(saved(stage))).keys() == {f"a {one}" for one in openings}


@pytest.mark.parametrize("before", [[], [{"type": "at", "data": {"qq": str(SELF_ID)}}]])
@pytest.mark.parametrize("prefix", ["", "/", "说" * 90])
def test_no_part_of_a_secret_is_learned(stage, before, prefix):
    SECRETS.add([secret := "Sesamequartz-Open-12345"])
    asked = stage.hear([*before, {"type": "text", "data": {"text": prefix + secret}}])
    stage.say(f"[CQ:reply,id={asked}]{prefix}{secret}")
    assert saved(stage) and "sesame" not in str(saved(stage)).lower()


@pytest.mark.parametrize("release", ["0.1.0", "1ac0431"])
def test_a_released_hubs_triggers_are_read_with_every_field(release, tmp_path):
    sample = shutil.copy(ROOT / "tests/released" / release / "data/state.sqlite", tmp_path)
    kept = StateStore(Path(sample)).map("triggers", 100)
    triggers = Triggers(kept)
    assert len(kept)
    for _, stored in kept.items():
        read = json.loads(msgspec.json.encode(triggers.get(stored["bot"], stored["opening"])))
        assert {key: read.get(key) for key in stored} == stored

from statistics import mean

import pytest

from benchmarks.busy_group import BOTS, Scene, score, script
from benchmarks.playback import Score


def test_the_simulation_is_as_busy_as_claimed_and_gives_nothing_away():
    lines = script(Scene(), seed=201)
    answers = [line for line in lines if line.bot]
    delays = [answer.time - answer.cause.time for answer in answers]
    assert (len(lines) - len(answers)) / (Scene().minutes * 60) == pytest.approx(5, rel=0.03)
    assert {answer.bot for answer in answers} == set(BOTS) and len(BOTS) == 3
    assert 0.05 <= min(delays) < 0.1 and 2.9 < max(delays) <= 3
    assert mean(answer.quotes for answer in answers) == pytest.approx(1 / 3, abs=0.05)
    assert not any("CQ:at" in answer.text or str(answer.cause.user) in answer.text for answer in answers)


def test_from_cold_at_least_95_percent_are_right_and_the_last_message_is_not():
    total = sum((score(Scene(), seed) for seed in (201, 202, 203)), Score())
    assert total.share >= 0.95
    assert total.baseline_share < 0.5

"""The spacing of a bot's posts, on a clock that the test moves."""

from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.relay.spacing import ANSWERS_WITHIN_S, LONGEST_WAIT_S, PostSpacer


class Clock:
    """As much of an event loop as a spacer uses."""

    def __init__(self):
        self.now, self.timer, self.posted = 1000.0, None, []
        self.spacer = PostSpacer(self, self.send)
        self.spacer.begin(gap_s=1)

    def time(self):
        return self.now

    def call_at(self, when, callback):
        self.timer = when, callback
        return SimpleNamespace(cancel=lambda: setattr(self, "timer", None))

    def send(self, post):
        self.posted.append((post, self.now))

    def post(self, *posts):
        for post in posts:
            if not self.spacer.defer(post):
                self.send(post)

    def run(self, seconds):
        end = self.now + seconds
        while self.timer and self.timer[0] <= end:
            (when, callback), self.timer = self.timer, None
            self.now = max(self.now, when)
            callback()
        self.now = end

    @property
    def gaps(self):
        return [later - earlier for (_, earlier), (_, later) in pairwise(self.posted)]


def test_answers_that_come_together_go_a_gap_apart():
    clock = Clock()
    clock.spacer.sent_held(5)
    clock.post(*range(5))
    clock.run(60)
    assert clock.gaps == pytest.approx([1] * 4)


def test_the_gaps_shrink_evenly_where_the_last_answer_would_wait_too_long():
    clock = Clock()
    clock.spacer.sent_held(44)
    clock.post(*range(44))
    clock.run(60)
    assert clock.gaps == pytest.approx([LONGEST_WAIT_S / 43] * 43)


def test_once_every_held_event_has_had_an_answer_posts_go_at_once():
    clock = Clock()
    clock.spacer.sent_held(2)
    clock.post(1, 2)
    clock.run(1)
    clock.post(3, 4, 5)
    assert clock.gaps == pytest.approx([1, 0, 0, 0])


@pytest.mark.parametrize(("events", "gaps"), [(10, [0, 0]), (1000, [1, 1])])
def test_held_events_that_nobody_answers_are_forgotten_once_the_bot_has_had_time_to_read_them(events, gaps):
    clock = Clock()
    clock.spacer.sent_held(events)
    clock.run(ANSWERS_WITHIN_S + 1)
    clock.post(1, 2, 3)
    clock.run(60)
    assert clock.gaps == pytest.approx(gaps)


@pytest.mark.parametrize(("after_s", "gaps"), [(0.1, [0, 0]), (3, [1, 1])])
def test_prompt_answers_to_live_events_are_not_spaced(after_s, gaps):
    clock = Clock()
    clock.spacer.sent_held(1000)
    clock.spacer.sent_live(3)
    clock.run(after_s)
    clock.post(1, 2, 3)
    clock.run(60)
    assert clock.gaps == pytest.approx(gaps)


def test_a_bot_that_keeps_posting_faster_than_the_pace_does_not_stay_behind():
    clock = Clock()
    clock.spacer.sent_held(44)
    clock.post(*range(44))
    for post in range(5 * 300):
        clock.post(post)
        clock.run(0.2)
    assert len(clock.spacer) == 0 and clock.timer is None


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60), st.floats(0, 15)), max_size=8))
def test_every_post_goes_once_in_order_and_before_its_bot_gives_up(rounds):
    clock, came = Clock(), []
    for held, posts, pause_s in rounds:
        clock.spacer.sent_held(held)
        for _ in range(posts):
            came.append(clock.now)
            clock.post(len(came) - 1)
        clock.run(pause_s)
    clock.run(60)
    assert [post for post, _ in clock.posted] == list(range(len(came)))
    assert all(when - came[post] <= LONGEST_WAIT_S + 1e-6 for post, when in clock.posted)

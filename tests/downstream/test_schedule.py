"""When the events of a catch-up go out, on a made-up clock."""

import json
import random
from collections import deque
from itertools import pairwise

import pytest

from downstream.schedule import CatchUpSchedule
from hub.onebot.events import Event
from tests.rig import SELF_ID, group_message, private_message


def said(text, group=20001):
    return Event(json.dumps(group_message(text, group)).encode())


def play(held, live=(), answers_after_s=None, pace_s=1):
    """Return (when it went, when it came, event) for all events up to the end of the catch-up.

    `live` has (time, event) pairs. With `answers_after_s` the bot answers every 签到.
    """
    schedule, now, given = CatchUpSchedule(pace_s, 0), 0, []
    queue, live, posts = deque((None, event) for event in held), deque(live), deque()
    schedule.add([event.frame for event in held])
    while queue:
        due = max(schedule.due(queue[0][1], len(queue)), now)
        if posts and posts[0] <= due:
            now = max(now, posts.popleft())
            schedule.bot_posted()
        elif live and live[0][0] <= due:
            queue.append(live.popleft())
            now = max(now, queue[-1][0])
            schedule.add_live([queue[-1][1].frame], now)
        else:
            now, (came, event) = due, queue.popleft()
            schedule.gave(event, now)
            given.append((now, came, event))
            if answers_after_s and event.text == "签到":
                posts.append(now + answers_after_s)
    return given


def times(given, opening=""):
    return [went for went, _, event in given if event.text.startswith(opening)]


def most_in_a_second(ticks):
    return max(sum(start <= tick < start + 0.999 for tick in ticks) for start in ticks)


@pytest.mark.parametrize(
    "message",
    [
        group_message("/roll"),
        group_message(" #帮助"),
        group_message([{"type": "at", "data": {"qq": str(SELF_ID)}}]),
        private_message("在吗"),
    ],
)
def test_the_commands_of_one_chat_go_a_second_apart(message):
    assert times(play([Event(json.dumps(message).encode())] * 44)) == pytest.approx(range(44))


def test_the_commands_of_many_chats_go_five_a_second():
    given = play([said("/roll", 20001 + number) for number in range(44)])
    assert times(given) == pytest.approx([number / 5 for number in range(44)])


def test_chatter_goes_quickly():
    assert times(play([said("chatter")] * 60))[-1] == pytest.approx(59 * 0.02)


def test_commands_stay_apart_when_a_live_event_shortens_the_catch_up():
    given = play([said("/roll")] * 44, [(0.5, said("live"))])
    assert times(given)[-1] <= 10.5 and most_in_a_second(times(given, "/")) == 5


@pytest.mark.parametrize("commands_first", [True, False])
def test_a_flood_of_chatter_does_not_press_the_commands_together(commands_first):
    commands, chatter = [said("/roll")] * 44, [said("chatter")] * 3000
    given = play(commands + chatter if commands_first else chatter + commands)
    assert times(given)[-1] <= 60 and most_in_a_second(times(given, "/")) <= 3


@pytest.mark.parametrize(("answers_after_s", "most"), [(0.01, 1), (0.09, 5), (0.19, 10), (2, 44)])
def test_commands_without_a_prefix_are_kept_apart_from_the_first_answer_on(answers_after_s, most):
    assert most_in_a_second(times(play([said("签到")] * 44, answers_after_s=answers_after_s))) == most


def test_one_answer_does_not_slow_down_all_the_chatter_after_it():
    assert times(play([said("签到"), *[said("chatter")] * 60], answers_after_s=0.01))[-1] < 7


@pytest.mark.parametrize(("per_s", "held", "ends_by_s"), [(0.5, 11, 3), (1.5, 37, 11)])
def test_commands_in_many_groups_are_soon_answered_on_time_again(per_s, held, ends_by_s):
    events = [said("/echo", 20001 + number % 40) for number in range(200)]
    live = [(number / per_s, event) for number, event in enumerate(events[held:])]
    assert times(play(events[:held], live))[-1] < ends_by_s


@pytest.mark.parametrize("seed", range(40))
def test_it_ends_in_time_whatever_the_traffic(seed):
    dice = random.Random(seed)
    kinds = [said(text, 20001 + n) for text in ("/roll", "签到", "hm") for n in range(dice.choice([1, 40]))]
    pace_s, per_s, quiet_s = dice.choice([0.1, 1, 3]), dice.choice([0.2, 2, 30]), dice.choice([0, 55, 999])
    live = [(quiet_s + number / per_s, dice.choice(kinds)) for number in range(int(200 * per_s))]
    given = play(dice.choices(kinds, k=dice.choice([1, 50, 1500])), live, dice.choice([0.01, 2]), pace_s)
    assert times(given)[-1] <= 60 * pace_s
    assert all(went - came <= 10 * pace_s + 1e-9 for went, came, _ in given if came is not None)
    assert all(later - earlier <= pace_s + 1e-9 for earlier, later in pairwise(times(given)))

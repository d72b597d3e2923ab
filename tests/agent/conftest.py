import time

import pytest

from tests.rig.agent import Scene


@pytest.fixture
async def scene(rig):
    return await Scene(rig).prepare()


@pytest.fixture
def step_clock(monkeypatch):
    """A function that moves the wall clock by so many seconds."""
    real, steps = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(steps))
    return steps.append

import time

import pytest


@pytest.fixture
def pass_time(monkeypatch):
    """Return a function that moves the monotonic clock on by some seconds."""
    real, passed = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(passed))
    return passed.append

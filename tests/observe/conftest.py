import time

import pytest


@pytest.fixture
def pass_time(monkeypatch):
    """Moves the monotonic clock on by so many seconds."""
    real, passed = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(passed))
    return passed.append

import pytest


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr("agent.abilities.reminders.runner.LOOK_EVERY_S", 0.02)

import gc
import os
import time
from pathlib import Path

import pytest
from hypothesis import settings

from hub.i18n import set_language
from observe.backfill import addon as backfill
from storage import database
from storage.secrets import SECRETS
from tests.rig import TRANSPORTS, Rig
from tests.rig.results import checked_operations

# The machine's locale must not decide what the tests, or the processes that they start, are told.
for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
    os.environ.pop(variable, None)
os.environ |= {"LANG": "C.UTF-8", "ONEBOT_HUB_LANGUAGE": "en"}
gc.set_threshold(20_000, 20, 20)  # as in a running hub
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

MEMORY_DISK = Path("/dev/shm")


def pytest_configure():
    """Keep the tests' folders in memory where there is room, since every hub syncs its files many times."""
    if hasattr(os, "statvfs") and MEMORY_DISK.is_dir() and "TMPDIR" not in os.environ:
        disk = os.statvfs(MEMORY_DISK)
        if disk.f_bavail * disk.f_frsize > 2**32 and not disk.f_flag & (os.ST_NOEXEC | os.ST_RDONLY):
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DISK))


def pytest_collection_modifyitems(items):
    """Begin with the tests that ask for more time, so that no worker ends on one while the others idle."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all modules and tests again


@pytest.fixture(autouse=True)
def nothing_of_other_tests():
    set_language("en")
    SECRETS.clear()
    database.problems.clear()


@pytest.fixture(autouse=True)
def no_search_for_missed_messages(monkeypatch):
    """Its requests would join a test's records at some moment. Its own tests set this lower."""
    monkeypatch.setattr(backfill, "SETTLE_S", 3600)


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path)
    with checked_operations():
        yield rig
        await rig.close()
    assert "Traceback" not in rig.log


@pytest.fixture
def pass_time(monkeypatch):
    """Moves the monotonic clock on by so many seconds."""
    real, passed = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(passed))
    return passed.append


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    return request.param

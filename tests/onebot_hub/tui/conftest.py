import pytest


@pytest.fixture
def rig(rig):
    """The inspector speaks the hub's language, and these tests read English unless they set another."""
    rig.document["language"] = "en"
    return rig

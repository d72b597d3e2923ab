import pytest

from tests.agent.media.stage import Stage


@pytest.fixture
async def stage(rig):
    stage = await Stage(rig).prepare()
    yield stage
    assert stage.model.rejected == stage.eyes.rejected == []

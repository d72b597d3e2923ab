import json

from tests.agent.media.stage import Stage
from tests.rig import group_message
from tests.rig.agent import AT_AGENT, text
from tests.rig.model import calls


async def test_the_model_is_told_how_to_write_a_filter(rig):
    stage = await Stage(rig).prepare()
    await stage.open()
    stage.model.script(calls("onebot_context", filter="30001"))
    await rig.qq.push(event := group_message([AT_AGENT, text("hi")]))
    await stage.run_of(event)
    assert "Write group:30001 or user:30001" in json.dumps(stage.model.requests[-1])

import subprocess
import sys

import pytest
from pydantic import ValidationError

from onebot_hub.config import Config
from tests.agent.media.stage import VISION
from tests.rig.model import tool_names
from tests.rig.processes import environment

PROVIDERS = {"p": {"base_url": "http://127.0.0.1:1/v1", "prices": {"chat": {"input": 1, "output": 1}}}}
BY_COST = {"model": "p/chat", "groups": [{"id": 20001, "quota": {"cost_per_day": 1}}]}


def config(**tables):
    return Config.model_validate(
        {"upstream": [{"type": "sandbox"}], "providers": PROVIDERS, "agent": BY_COST} | tables
    )


@pytest.mark.parametrize(
    ("tables", "why"),
    [
        ({"vision": {"mode": "describe"}}, "Name one that can see"),
        ({"vision": {"model": "p/eyes"}}, "price of p/eyes"),
        ({"imagegen": {"model": "p/draw"}}, "imagegen.price"),
        ({"tts": {"model": "p/say"}}, "tts.price"),
        ({"hearing": {"model": "p/hear"}}, "hearing.price"),
        ({"tts": {"model": "absent/say"}}, "absent"),
        ({"tts": {"service": "minimax"}}, "provider/model"),
        ({"tts": {"service": "gpt-sovits", "url": "http://127.0.0.1:9880"}}, "reference_audio"),
        ({"imagegen": {"service": "comfyui"}}, "ComfyUI's address"),
        ({"imagegen": {"url": "http://127.0.0.1:8188"}}, 'service = "comfyui"'),
        ({"imagegen": {"service": "comfyui", "url": "ws://127.0.0.1:8188"}}, "http://"),
    ],
)
def test_a_half_made_table_is_refused_with_what_it_lacks(tables, why):
    with pytest.raises(ValidationError, match=why):
        config(**tables)


def test_a_service_may_be_free():
    assert config(imagegen={"model": "p/draw", "price": 0}).imagegen.model == "p/draw"


async def test_each_tool_comes_with_its_table(stage):
    async def offered():
        await stage.ask()
        return {"onebot_image_wait", "onebot_memes", "onebot_imagegen"} & set(
            tool_names(stage.model.requests[-1])
        )

    await stage.open()
    assert await offered() == set() and not (stage.rig.data / "stickers").exists()
    await stage.change(vision=VISION)
    assert await offered() == {"onebot_image_wait"}
    await stage.change(stickers={"enabled": True}, imagegen={"model": "service/draw"})
    assert len(await offered()) == 3


def test_an_agent_without_them_imports_none_of_it(tmp_path):
    program = """
import asyncio, sys
from pathlib import Path
from onebot_hub.loading import sandbox_config
from onebot_hub.process import started_hub
from onebot_hub.worker.process import InProcess
async def main():
    providers = {"fake": {"base_url": "http://127.0.0.1:1/v1"}}
    config = sandbox_config([], None, "", providers=providers, agent={"model": "fake/one", "groups": [20001]})
    async with started_hub(config, Path("config.toml"), False, InProcess) as hub:
        await hub.worker.supervisor.settled()
        print(*sys.modules)
asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment(), capture_output=True, check=True
    )
    loaded = set(done.stdout.decode().split())
    optional = {f"agent.abilities.{name}" for name in ("drawing.addon", "speaking.addon", "stickers.library")}
    assert "agent.abilities.perception.addon" in loaded and not loaded & {"PIL", *optional}

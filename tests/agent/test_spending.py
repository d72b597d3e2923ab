"""What a call costs is on disk before it is made, and is settled however it ends."""

import asyncio

import pytest

from hub.operations import OperationError
from storage.encoding import encode
from storage.journal import Journal
from storage.state import StateStore
from tests.rig import until
from tests.rig.cures import troubles
from tests.rig.model import calls, fails, hangs

QUOTA = [{"id": 20001, "quota": {"tokens_per_day": 1_000_000}}, 20002]


def open_calls_on_disk(scene):
    stored = StateStore(scene.rig.hub.folder.state_file).map("open-calls", 10)
    return [purpose for _, (_, purpose, *_) in stored.items()]


async def used(scene):
    return (await scene.operate("agent"))["items"][0]["today"]["tokens"]


async def test_a_call_that_a_stop_cuts_short_counts_by_its_estimate(scene):
    await scene.start(groups=QUOTA)
    scene.model.script(hangs())
    await scene.address()
    await until(lambda: scene.model.hanging)
    assert open_calls_on_disk(scene) == ["answer"]
    await scene.restart()
    (run,) = (await scene.operate("runs"))["items"]
    size = len(encode(scene.model.requests[0]))
    assert run["state"] == "cancelled" and size / 4 < run["input"] == await used(scene) < size / 2


async def test_a_call_that_ends_counts_as_the_provider_says(scene):
    await scene.start(groups=QUOTA)
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}
    await scene.ask("在吗", calls("onebot_reply", text="在").but(top=usage), fails(401))
    await scene.restart()
    assert await used(scene) == 110


async def test_an_embedding_that_is_given_up_counts(scene):
    scene.rig.document["recall"] = {"embedding_model": "fake/vectors"}
    await scene.start(groups=QUOTA)

    async def embed(text):
        assert open_calls_on_disk(scene) == ["embedding"]
        asking.cancel()
        await asyncio.Future()

    scene.model.embed = embed
    asking = asyncio.create_task(scene.operate("recall", query="小橘在哪里", chat="group:20001"))
    await asyncio.wait([asking])
    assert asking.cancelled()

    async def is_counted():
        return await used(scene) == 6

    await until(is_counted)


async def test_a_chat_whose_use_is_unknown_does_not_spend_and_says_why(scene):
    await scene.start(groups=QUOTA)
    scene.rig.worker.core.state.is_incomplete = True
    assert await scene.why(await scene.address()) == "quota"
    await until(lambda: scene.posts)
    assert "用量记录损坏" in scene.posts[0] and scene.model.requests == []
    assert "真实用量不明" in await scene.command("/quota")
    assert "quota_use_unknown" in [one["code"] for one in await troubles(scene.rig)]
    assert (await scene.ask("在吗", calls("onebot_reply", text="在"), group=20002))["state"] == "spoke"


@pytest.mark.parametrize(
    ("operation", "given"),
    [("quota_reset", {}), ("quota_grant", {"amount": 1}), ("task_add", {"when": "after:60", "prompt": "x"})],
)
async def test_before_upstream_is_up_a_listed_chat_is_not_yet_there(scene, operation, given):
    await scene.rig.start_hub(agent={"model": "fake/one", "groups": QUOTA})
    for chat, status in (("group:20001", 503), ("group:20009", 404)):
        with pytest.raises(OperationError) as refusal:
            await scene.operate(operation, chat=chat, **given)
        assert refusal.value.status == status


async def test_what_a_run_writes_does_not_grow_with_its_steps_or_with_the_chats_age(scene, monkeypatch):
    stored, put = [], Journal.put
    monkeypatch.setattr(Journal, "put", lambda *given: stored.append(given[1]) or put(*given))
    await scene.start(compact_at_tokens=4000)
    changed, transcripts = scene.rig.worker.core.state.changed, []

    def measure(space, key, value):
        if space == "agent-transcripts":
            transcripts.append(len(encode(value)))
        changed(space, key, value)

    monkeypatch.setattr(scene.rig.worker.core.state, "changed", measure)
    steps = [calls("onebot_tools", groups=["tasks"])] * 6
    runs = [await scene.ask("长" * 1000, *steps * (number == 0)) for number in range(15)]
    assert runs[0]["model_calls"] == 7 and [stored.count(run["id"]) for run in runs] == [3] * 15
    # Without compaction it would reach 15 times 3 kB, and 1 kB more for each of the last lines.
    assert len(transcripts) == 15 and max(transcripts) < 40_000

import json

import pytest

from observe.admin import wire
from storage.translatable import msg
from tests.observe.asking import BEARER, arrive, request
from tests.rig import group_message
from tests.rig.waiting import work_per_pass


@pytest.mark.parametrize("language", [None, "zh"])
@pytest.mark.parametrize(
    "result",
    [
        {},
        [1],
        {"items": []},
        {"items": [{"text": "\ud83d"}, [None], msg("the hub is stopping")], "next": None, "names": ["名"]},
    ],
)
def test_the_slices_add_up_to_the_whole(result, language, monkeypatch):
    monkeypatch.setattr(wire, "SLICE_BYTES", 5)
    assert b"".join(wire.encode_in_slices(result, language)) == wire.encode_in(result, language)


@pytest.mark.parametrize(("operation", "arguments"), [("raw", {}), ("export", {"mask": True})])
async def test_a_large_result_is_encoded_over_many_passes_of_the_loop(rig, monkeypatch, operation, arguments):
    monkeypatch.setattr(wire, "SLICE_BYTES", 5000)
    await rig.start()
    await arrive(rig, *(group_message("长" * 300) for _ in range(100)))
    with work_per_pass(wire, "encode_in", lambda value, language: len(wire.encode(value))) as encoded:
        _, body = await request(
            rig, "POST", f"/api/v1/{operation}", BEARER, json={"limit": 10_000} | arguments
        )
    assert len(json.loads(body)["items"]) >= 100
    assert encoded.total() > 100_000 and max(encoded.values()) < 30_000

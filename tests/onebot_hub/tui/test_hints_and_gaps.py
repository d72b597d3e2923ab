import time

import msgspec
import pytest

from storage.folder import DataFolder
from storage.ledger import day_of
from storage.writer import Gap
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import group_message


@pytest.mark.parametrize(("language", "hint"), [("en", "Write group:20001"), ("zh", "请写 group:20001")])
async def test_a_filter_that_cannot_be_meant_is_explained_and_not_applied(rig, language, hint):
    rig.document["language"] = language
    qq = await rig.start()
    await qq.push(group_message("still here"))
    async with inspecting(rig) as ui:
        await ui.sees("still here")
        await ui.press("f", *"20001", "enter")
        await ui.sees(hint, "still here")


@pytest.mark.parametrize(("language", "first_row"), [("en", "1 of 2"), ("zh", "第 1 条")])
async def test_a_word_that_was_shown_but_not_typed_is_hinted_and_the_search_box_finds_it(
    rig, language, first_row
):
    rig.document["language"] = language
    qq = await rig.start()
    await qq.push(group_message([{"type": "file", "data": {"name": "plan.pdf"}}]), group_message("later"))
    async with inspecting(rig) as ui:
        await ui.sees("plan.pdf", "later")
        await ui.press("slash", *"plan", "enter")
        await ui.sees(first_row)
        await ui.press("f", *"plan", "enter")
        await ui.sees("shown:plan", without=["plan.pdf"])
        await ui.press("z")
        await ui.sees("plan.pdf", without=["shown:plan"])


async def test_a_gap_of_unknown_size_is_shown_and_can_be_opened(rig):
    folder, now = DataFolder(rig.data), time.time()
    rig.data.mkdir(exist_ok=True)
    gap = Gap(seq=1, time=now, first_seq=1, since=now, count=0, reason="the power failed")
    for ledger in folder.ledgers:
        ledger.append(day_of(now), msgspec.json.encode(gap) + b"\n")
    await rig.start()
    async with inspecting(rig) as ui:
        await ui.sees("records may be missing: the power failed")
        await ui.press("enter")
        await ui.sees("the power failed", without=["f Filter"])

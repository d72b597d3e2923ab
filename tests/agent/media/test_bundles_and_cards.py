import json

import pytest

from agent.abilities.perception.cards import read_card
from tests.agent.media.files import picture
from tests.agent.media.stage import VISION, part, told
from tests.rig.agent import text


def node(*segments, name="甲"):
    return {"sender": {"nickname": name}, "message": list(segments)}


async def test_each_implementations_bundle_is_read_with_its_pictures(stage):
    await stage.open(vision=VISION)
    inside = [text("周六聚餐"), stage.image(picture())]
    shapes = {
        "NapCat": {"messages": [node(*inside)]},
        "LLOneBot": {"messages": [{"sender": {"nickname": "甲"}, "time": 1, "content": inside}]},
        "Lagrange": {"message": [part("node", user_id="1", nickname="甲", content=inside)]},
    }
    stage.lookups["get_forward_msg"] = lambda params: shapes.get(params["id"])
    for data in [*({"id": name} for name in shapes), {"id": "inline", "content": [node(*inside)]}]:
        words = told(await stage.show([part("forward", **data)]))
        assert "甲: 周六聚餐[图片]" in words and "forwarded picture" in words and "一只橘猫" in words
    assert "could not be opened" in told(await stage.show([part("forward", id="expired")]))


async def test_a_bundle_is_opened_within_its_bounds(stage):
    await stage.open()
    asked = []
    stage.lookups["get_forward_msg"] = lambda params: (
        asked.append(params) or {"messages": [node(text("又一层"), part("forward", id="itself"))]}
    )
    words = told(await stage.show([part("forward", id="itself")]))
    assert words.count("又一层") == len(asked) == 2 and "too deep" in words
    long = part("forward", id="1", content=[node(text("长" * 400))] * 100)
    words = told(await stage.show([long]))
    assert "92 more not shown" in words and len(words) < 4000
    await stage.change(bundles={"depth": 0})
    assert "又一层" not in told(await stage.show([part("forward", id="itself")]))


async def test_a_card_is_read_and_nothing_in_it_is_fetched(stage):
    await stage.open(vision=VISION)
    link = stage.services.serve(picture())
    card = {"meta": {"detail_1": {"title": "哔哩哔哩", "desc": "猫片", "preview": link, "qqdocurl": link}}}
    run = await stage.show([part("json", data=json.dumps(card))])
    assert f'card: "哔哩哔哩 | 猫片 | {link}"' in told(run) and not stage.services.got


@pytest.mark.parametrize(
    ("card", "words"),
    [
        (part("xml", data='<msg url="http://a.test/?a&amp;b"><title size="2">题</title></msg>'), "题 | http://a.test/?a&b"),
        (part("share", url="http://a.test", title="题", content="文"), "题 | 文 | http://a.test"),
        (part("json", data={"meta": {"news": {"title": "题"}}}), "题"),
        (part("json", data='{"meta":{"detail":{"news":[{"text":"甲: 一"},7]}}}'), "甲: 一"),
        (part("json", data="[" * 60_000), ""),
        (part("json", data='{"meta":[1]}'), ""),
        (part("xml", data=None), ""),
    ],
    ids=["xml", "share", "object", "bundle", "deep", "odd", "null"],
)  # fmt: skip
def test_cards(card, words):
    assert read_card(card) == words

"""What the relay promises to every rule, and what it promises in spite of one."""

import asyncio
import json
from typing import get_args

import pytest

from hub.config import Preset
from hub.onebot.replies import Reply, Retcode
from hub.relay import routing
from hub.relay.holds import Hold
from hub.relay.presets import PRESETS
from hub.relay.rules import Refuse, Withhold
from onebot_hub.builtin import SPECS
from tests.downstream.away import endings, push, start_without_bots
from tests.fates import dropped, fates, outcomes
from tests.hub.rules.example_rules import Observer, Shared, appending, failing, spec
from tests.rig import group_message, until


@pytest.fixture
def install(monkeypatch):
    """Return a function that adds specs to those of the hubs that start after it."""
    return lambda *specs: monkeypatch.setattr("onebot_hub.hub.SPECS", [*SPECS, *specs])


@pytest.fixture
async def faulty(rig):
    """Expect a rule's traceback in the log, which would fail any other test."""
    yield
    await rig.stop_hub()
    assert "Traceback" in rig.log
    (rig.data / "hub.log").write_bytes(b"")


def script(rig, name="mine", links=("bot",), event=None, action=None):
    rule = rig.hub.addons[name]
    rule.links = set(links)
    rule.decide_event, rule.decide_action = event or rule.decide_event, action or rule.decide_action
    return rule


def withholding(text):
    return lambda event: Withhold() if event.text == text else None


async def failures(rig):
    """Return the rule, the link and the number of records of each note about a rule that failed."""
    notes = [line for line in await rig.ledger("raw") if line["kind"] == "note.rule_failed"]
    return [(note["reason"], note["link"], len(note["seqs"])) for note in notes]


async def test_a_rule_withholds_an_event_from_one_link(rig, install):
    install(spec("mine"))
    bot, other = rig.bot(), rig.bot("other")
    await rig.start()
    script(rig, event=withholding("secret"))
    await push(rig, "secret", "open")
    await asyncio.gather(bot.received(1), other.received(2))
    assert (bot.texts, other.texts) == (["open"], ["secret", "open"])
    assert (await fates(rig))[0] == {"filtered": ["bot"], "sent": ["other"]}


async def test_a_rule_gives_one_link_a_changed_event_and_the_ledger_has_both(rig, install, transport):
    install(spec("mine"))
    bot, other = rig.bot(transport=transport), rig.bot("other")
    await rig.start()
    script(rig, event=appending("!"))
    await push(rig, event := group_message("hi"))
    await asyncio.gather(bot.received(), other.received())
    assert (bot.texts, other.frames) == (["hi!"], [json.dumps(event).encode()])
    lines = [line for line in await rig.ledger("raw") if line["kind"] == "message.group"]
    assert [(line["link"], line["dir"], line["frame"].encode()) for line in lines] == [
        ("upstream", "in", other.frames[0]),
        ("bot", "out", bot.frames[0]),
    ]
    assert lines[1]["ref"] == lines[0]["seq"]


async def test_a_changed_event_is_still_rewritten_for_its_link(rig, install):
    install(spec("mine"))
    bot = rig.bot(delivery="replay", self_id=77777)
    await rig.start()
    script(rig, event=appending("!"))
    await push(rig, "hi")
    (event,) = await bot.received()
    assert (event["raw_message"], event["self_id"]) == ("hi!", 77777)


async def test_a_rule_answers_or_refuses_an_action_in_upstreams_place(rig, install):
    install(spec("mine"))
    bot = rig.bot()
    qq = await rig.start()
    verdicts = {"answer": Reply.success({"message_id": 7}), "refuse": Refuse("not today"), "pass": None}
    script(rig, action=lambda action: verdicts[action.request.params["message"]])
    answered, refused, passed = [await bot.say(text) for text in verdicts]
    assert answered["data"] == {"message_id": 7}
    assert (refused["retcode"], refused["message"]) == (1403, "onebot-hub: not allowed: not today")
    assert (passed["retcode"], [action["params"]["message"] for action in qq.actions]) == (0, ["pass"])
    assert [status for status, _ in await outcomes(rig)] == ["captured", "refused", "ok"]


async def test_rules_run_in_their_declared_order_and_not_in_that_of_the_list(rig, install):
    install(spec("late", order=20), spec("early", order=10))
    bot = rig.bot()
    await rig.start()
    for name in ("late", "early"):
        script(rig, name, event=appending(f" {name}"), action=lambda action, name=name: Refuse(name))
    await push(rig, "hi")
    await bot.received()
    assert bot.texts == ["hi early late"]
    assert (await bot.say("hello"))["message"].endswith("not allowed: early")


@pytest.mark.parametrize(("order", "fate"), [(-1, "sent"), (1, "filtered")])
async def test_a_links_filter_sees_the_changes_of_the_rules_before_it(rig, install, order, fate):
    install(spec("mine", order))
    rig.bot(filter='re:"!$"')
    await rig.start()
    script(rig, event=appending("!"))
    await push(rig, "hi")
    assert await fates(rig) == [{fate: ["bot"]}]


async def test_a_rule_cannot_answer_an_action_that_the_link_may_not_ask_for(rig, install):
    install(spec("mine", order=-1000))
    bot = rig.bot(allow=["read"])
    await rig.start()
    script(rig, action=lambda action: Reply.success())
    assert (await bot.say("hello"))["retcode"] == Retcode.FORBIDDEN


async def test_without_broadcast_the_next_bot_gets_what_a_rule_withholds(rig, install):
    install(spec("mine"))
    rig.bot(), rig.bot("other")
    await rig.start(broadcast=False)
    script(rig, event=withholding("second's"))
    await push(rig, "first's", "second's")
    assert await fates(rig) == [
        {"sent": ["bot"], "standby": ["other"]},
        {"filtered": ["bot"], "sent": ["other"]},
    ]


@pytest.mark.usefixtures("faulty")
@pytest.mark.parametrize("fault", ["raises", "returns nonsense", "raises in watches"])
async def test_a_faulty_event_hook_withholds_with_a_note_and_the_link_recovers(rig, install, fault):
    install(spec("mine"))
    bot, other = rig.bot(), rig.bot("other")
    await rig.start()
    rule = script(rig, event=failing if fault == "raises" else lambda event: "nonsense")
    if fault == "raises in watches":
        rule.watches = lambda link: link.name == "bot" and failing(link)
    await push(rig, "one", "two")
    rule.watches = lambda link: False
    await push(rig, "three")
    await asyncio.gather(bot.received(1), other.received(3))
    assert (bot.texts, other.texts) == (["three"], ["one", "two", "three"])
    assert await failures(rig) == [("mine", "bot", 1)] * 2
    assert "the rule mine" in [finding.subject for finding in rig.hub.findings()]
    await rig.stop_hub()
    assert rig.log.count("a rule failed") == 1


@pytest.mark.usefixtures("faulty")
@pytest.mark.parametrize("decide", [failing, lambda action: "nonsense"])
async def test_a_faulty_action_hook_refuses_with_a_note(rig, install, decide):
    install(spec("mine"))
    bot = rig.bot()
    qq = await rig.start()
    script(rig, action=decide)
    assert (await bot.say("hello"))["retcode"] == Retcode.INTERNAL
    assert (qq.actions, await outcomes(rig)) == ([], [("refused", Retcode.INTERNAL)])
    assert await failures(rig) == [("mine", "bot", 1)]


@pytest.mark.usefixtures("faulty")
@pytest.mark.parametrize(
    ("hook", "link", "retcode"),
    [
        ("events_arrived", "upstream", 0),
        ("action_arrived", "bot", Retcode.INTERNAL),
        ("action_succeeded", "bot", 0),
    ],
)
async def test_a_faulty_observer_is_noted_and_stops_only_an_action_that_it_might_have_marked(
    rig, install, hook, link, retcode
):
    install(spec("mine", kind=Observer))
    bot = rig.bot()
    await rig.start()
    rig.hub.addons["mine"].failing = {hook}
    await push(rig, "hi")
    await bot.received()
    assert (await bot.say("hello"))["retcode"] == retcode
    assert await failures(rig) == [("mine", link, 1)]


async def test_an_action_that_waited_for_upstream_is_decided_again_but_observed_once(rig, install):
    install(spec("mine"), spec("observer", kind=Observer))
    bot = rig.bot(transport="ws-listen")
    await rig.start_hub(limits={"upstream_wait_s": 30})
    await bot.start()
    posts = asyncio.gather(bot.say("refused", 20001), bot.say("passed", 20002))
    await until(lambda: rig.hub.relay.accounts["upstream"].gate.pending == 2)
    script(rig, action=lambda action: Refuse("closed") if action.chat == "group:20001" else None)
    qq = await rig.connect_upstream()
    assert [reply["retcode"] for reply in await posts] == [1403, 0]
    assert [action["params"]["message"] for action in qq.actions] == ["passed"]
    assert rig.hub.addons["observer"].seen == ["action_arrived", "action_arrived", "action_succeeded"]


async def test_an_action_that_waited_for_the_send_budget_is_decided_again(rig, install):
    install(spec("mine"))
    bot = rig.bot()
    qq = await rig.start(send_budget={"per_chat": 1, "window_s": 1, "max_wait_s": 30})
    asked = []

    def pass_on_arrival_only(action):
        asked.append(action.request.params["message"])
        return Refuse("too late") if asked.count("second") == 2 else None

    script(rig, action=pass_on_arrival_only)
    replies = await asyncio.gather(bot.say("first"), bot.say("second"))
    assert ([reply["retcode"] for reply in replies], len(qq.actions)) == ([0, 1403], 1)


async def test_events_that_waited_for_a_bot_are_decided_again(rig, install, transport):
    install(spec("mine"))
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "withheld", "changed")
    script(rig, event=lambda event: withholding("withheld")(event) or appending("!")(event))
    await rig.start_bot(bot)
    await bot.received()
    assert (bot.texts, await dropped(rig)) == (["changed!"], {"withheld": "filtered"})


@pytest.mark.parametrize(("links", "text"), [(["bot"], "hi!"), ([], "hi")])
async def test_a_waiting_event_is_changed_once_and_only_while_the_rule_asks_for_it(rig, install, links, text):
    install(spec("mine"))
    bot = rig.bot()
    await start_without_bots(rig)
    script(rig, event=appending("!"))
    await push(rig, "hi")
    script(rig, links=links)
    await rig.start_bot(bot)
    await bot.received()
    assert bot.texts == [text]


async def test_events_that_a_probe_held_are_decided_again(rig, install):
    install(spec("mine"))
    bot = rig.bot()
    await rig.start()
    rig.hub.relay.holds.add(hold := Hold([rig.hub.relay.link("bot")], "group:20001", max_queued=10))
    await push(rig, "withheld", "changed")
    script(rig, event=lambda event: withholding("withheld")(event) or appending("!")(event))
    hold.release()
    await bot.received()
    assert (bot.texts, await endings(rig)) == (["changed!"], [["filtered"], ["sent"]])


async def test_links_that_no_rule_watches_share_one_batch_and_no_event_is_decided_for_them(
    rig, install, monkeypatch
):
    install(spec("mine"))
    bots = [rig.bot(name) for name in ("bot", "second", "third")]
    await rig.start()
    script(rig)
    decided, offered, decide_events = [], {}, routing.decide_events

    def deciding(checks, link, *rest):
        decided.append(link.name)
        return decide_events(checks, link, *rest)

    monkeypatch.setattr(routing, "decide_events", deciding)
    for link in rig.hub.relay.links():
        link.offer = lambda batch, link=link, offer=link.offer: offer(offered.setdefault(link.name, batch))
    await push(rig, "hi")
    await asyncio.gather(*(bot.received() for bot in bots))
    assert decided == ["bot"]
    assert offered["second"] is offered["third"] is not offered["bot"]


async def test_the_built_in_rules_watch_no_link_by_default(rig):
    rig.bot()
    await rig.start()
    assert rig.hub.relay.rules.watching(rig.hub.relay.link("bot")) == []


async def test_links_with_one_sharing_key_share_one_call_for_each_event(rig, install):
    install(spec("mine", kind=Shared))
    bot, other = rig.bot(), rig.bot("other")
    await rig.start()
    rule = script(rig, links=["bot", "other"], event=appending("!"))
    await push(rig, "one", "two")
    await asyncio.gather(bot.received(2), other.received(2))
    assert bot.texts == other.texts == ["one!", "two!"]
    assert rule.asked == [("bot", "one"), ("bot", "two")]


async def test_a_rule_that_has_stopped_is_asked_no_more(rig, install):
    install(spec("mine"))
    bot = rig.bot()
    await rig.start()
    await script(rig, event=withholding("hi"), action=lambda action: Refuse("no")).ctx.undo()
    await push(rig, "hi")
    await bot.received()
    assert (await bot.say("hello"))["retcode"] == 0


def test_every_preset_has_its_traits():
    assert set(PRESETS) == set(get_args(Preset))

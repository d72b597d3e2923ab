import asyncio

import pytest

from hub.upstreams.official import groups, lookups
from tests.rig import until
from tests.rig.official import ANN, APP_ID, BOB, GROUP, OTHER_GROUP, Refusal, hang_up

CROWD = {f"{number:032X}": "member" for number in range(100, 170)}


@pytest.fixture
async def group(scene, platform):
    platform.is_listed = True
    await scene.start()
    return await scene.group()


async def members(scene, group, **params):
    return {
        one["nickname"]: one for one in await scene.data("get_group_member_list", group_id=group, **params)
    }


async def name_of(scene, group, **params):
    return (await scene.data("get_group_info", group_id=group, **params))["group_name"]


def answering(body):
    async def fate(request, carry_out):
        return body

    return fate


async def test_names_sizes_and_roles_come_from_the_platform(scene, platform, group):
    await scene.group(group=OTHER_GROUP)
    listed = [(one["group_name"], one["member_count"]) for one in await scene.data("get_group_list")]
    assert listed == [("测试群", 3), ("Other", 2)]

    own = await scene.data("get_group_member_info", group_id=group, user_id=APP_ID)
    assert (own["nickname"], own["role"], own["join_time"]) == ("Hub", "admin", 1767225600)
    bob = (await scene.hear(platform.private_message("hi", user=BOB)))["user_id"]
    assert (await scene.data("get_group_member_info", group_id=group, user_id=bob))["nickname"] == "Bob"
    elsewhere = await scene.group(group=OTHER_GROUP)
    assert (await scene.bot.call("get_group_member_info", group_id=elsewhere, user_id=bob))["retcode"] == 1200


async def test_a_member_list_is_read_page_by_page_through_the_rate_limit(scene, platform, group, monkeypatch):
    monkeypatch.setattr(groups, "PAUSE_S", 0)
    platform.roles[GROUP] |= CROWD
    platform.script["members"] += [None, Refusal(0, 429), Refusal(0, 429)]

    listed = await scene.data("get_group_member_list", group_id=group)

    assert len({one["user_id"] for one in listed}) == len(listed) == 73
    assert [(one["nickname"], one["role"]) for one in listed[:3]] == [
        ("Hub", "admin"),
        ("Ann", "owner"),
        ("Bob", "member"),
    ]
    assert (listed[0]["user_id"], platform.count("members")) == (int(APP_ID), 5)


async def test_only_a_whole_list_shows_that_somebody_has_left(scene, platform, group, monkeypatch):
    monkeypatch.setattr(lookups, "FRESH_S", 0)
    platform.roles[GROUP] = CROWD
    platform.script["members"] += [answering({}), None, Refusal(40061001)]

    assert ["Ann" in await members(scene, group) for _ in range(3)] == [True, True, False]


async def test_an_answer_is_asked_for_once_until_it_is_old(scene, platform, group, monkeypatch):
    assert await asyncio.gather(*(name_of(scene, group) for _ in range(5))) == ["测试群"] * 5
    platform.group_names[GROUP] = "改名了"
    monkeypatch.setattr(lookups, "FRESH_WITHOUT_CACHE_S", 0)

    assert (await name_of(scene, group), platform.count("info")) == ("测试群", 1)
    assert await name_of(scene, group, no_cache=True) == "改名了"


async def test_an_api_that_is_not_open_is_asked_once_and_what_was_seen_is_the_answer(scene, platform, group):
    platform.is_listed = False
    other = await scene.group(group=OTHER_GROUP)

    for number in (group, other, group):
        assert (await name_of(scene, number), list(await members(scene, number))) == ("", ["Hub", "Ann"])

    assert [platform.count(api) for api in ("info", "bot_state", "members")] == [1, 1, 1]
    assert scene.upstream.details()["official"]["closed_apis"] == ["bot_state", "info", "members"]


async def test_an_api_that_is_opened_later_is_found(scene, platform, group, monkeypatch):
    monkeypatch.setattr(groups, "CLOSED_S", 0)
    platform.script["info"].append(Refusal(11253))

    assert [await name_of(scene, group) for _ in range(2)] == ["", "测试群"]
    assert scene.upstream.details()["official"]["closed_apis"] == []


@pytest.mark.parametrize("fate", [Refusal(0, 429), Refusal(0, 500)])
async def test_the_last_answer_outlasts_a_restart_and_a_failure(rig, scene, platform, group, fate):
    await name_of(scene, group)
    await scene.restart()
    platform.script["info"].append(fate)

    assert [await name_of(scene, group) for _ in range(2)] == ["测试群"] * 2
    assert platform.count("info") == 2
    await rig.logs("group look-ups are answered from what the hub has seen")


async def test_a_slow_platform_holds_up_no_look_up_and_its_answer_is_kept(
    scene, platform, group, monkeypatch
):
    released = asyncio.Event()

    async def slowly(request, carry_out):
        await released.wait()
        return await carry_out(request)

    monkeypatch.setattr(lookups, "WAIT_S", 0.01)
    platform.script["info"].append(slowly)
    assert await name_of(scene, group) == ""
    released.set()

    assert (await until(lambda: name_of(scene, group)), platform.count("info")) == ("测试群", 1)


@pytest.mark.parametrize(("reject", "blacklist"), [(None, set()), ("false", set()), (True, {BOB})])
async def test_a_kick_removes_the_member(scene, platform, group, reject, blacklist):
    bob = (await members(scene, group))["Bob"]["user_id"]

    await scene.data("set_group_kick", group_id=group, user_id=bob, reject_add_request=reject)

    assert (list(platform.roles[GROUP]), platform.blacklist) == ([ANN], blacklist)
    assert list(await members(scene, group)) == ["Hub", "Ann"]


async def test_a_kick_that_is_not_confirmed_is_no_success_and_is_not_repeated(scene, platform, group):
    bob = (await members(scene, group))["Bob"]["user_id"]
    half = {"remove_members_result": "success", "add_to_member_blacklist_fail_openids": [BOB]}
    cases = [
        (Refusal(11253), 1404, "has not opened"),
        (Refusal(40062003), 1200, "admin"),
        (answering({}), 1502, "did not confirm"),
        (answering(half), 1200, "removed, but not blacklisted"),
        (hang_up, 1502, "broke"),
    ]
    for fate, retcode, words in cases:
        platform.script["batch_remove_members"].append(fate)
        reply = await scene.bot.call("set_group_kick", group_id=group, user_id=bob, reject_add_request=True)
        assert (reply["retcode"], words in reply["message"]) == (retcode, True), reply

    for params in ({"user_id": APP_ID}, {"user_id": 123456}, {"user_id": bob, "reject_add_request": "maybe"}):
        assert (await scene.bot.call("set_group_kick", group_id=group, **params))["status"] == "failed"
    assert platform.count("batch_remove_members") == len(cases)

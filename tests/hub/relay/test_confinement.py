"""`only_filtered_chats` in replies, and against parameters that implementations read in their own way.

The replies have the shapes that the sources of NapCat, LLBot and Lagrange give them.
"""

import json

import pytest

from hub.onebot.classes import class_of
from tests.rig import group_message, private_message, until

CONFINED = {"filter": "chat:group:20001,private:30001", "only_filtered_chats": True}


def groups(*numbers, **fields):
    return [{"group_id": number, "group_name": f"群{number}", **fields} for number in numbers]


def people(*numbers, key="user_id"):
    return [{key: number, "nickname": f"人{number}"} for number in numbers]


def recent(chat_type, number):
    return {"chatType": chat_type, "peerUin": str(number), "lastestMsg": {"raw_message": f"话{number}"}}


def category(*numbers, online):
    counts = {"categoryMbCount": len(numbers), "onlineCount": online}
    return {"categoryName": "好友", **counts, "buddyList": people(*numbers)}


def requests(*numbers):
    return dict.fromkeys(
        ("invited_requests", "InvitedRequest", "join_requests"), groups(*numbers, message="让我进")
    )


def bundle(number, content=None):
    return {"type": "forward", "data": {"id": str(number)} | ({"content": content} if content else {})}


LISTINGS = [
    ("get_group_list", groups(20001, 20002, 30001), groups(20001)),
    ("get_group_list_async", groups("20001", "20002"), groups("20001")),
    ("get_group_list", [{"name": "no id"}, 20002, None], []),
    ("get_friend_list", people(30001, 30002, 20001), people(30001)),
    ("get_friends_with_category", [category(30001, 30002, online=2)], [category(30001, online=1)]),
    ("get_unidirectional_friend_list", people(30001, 30002, key="uin"), people(30001, key="uin")),
    ("get_doubt_friends_add_request", people("30001", "30002", key="uin"), people("30001", key="uin")),
    (
        "get_recent_contact",
        [recent(2, 20001), recent(2, 30001), recent(1, 20001), recent(100, 30001), recent(103, 30001)],
        [recent(2, 20001), recent(100, 30001)],
    ),
    ("get_group_system_msg", requests(20001, 20002), requests(20001)),
    (
        "get_group_system_msg",
        {"join_requests": None, "more": {"group_id": 20002}},
        {"join_requests": None, "more": None},
    ),
    ("get_group_ignored_notifies", requests(20002), requests()),
    ("get_group_ignore_add_request", groups(20001, 20002), groups(20001)),
    ("get_group_requests", groups(20002, 20001, flag="1-2"), groups(20001, flag="1-2")),
    ("get_guild_list", [{"guild_id": "7", "guild_name": "频道"}], []),
]


async def retcodes(bot, *calls):
    return [(await bot.call(name, **params))["retcode"] for name, params in calls]


async def test_a_reply_that_lists_chats_lists_only_the_links_own(rig, transport):
    bot = rig.bot(transport=transport, **CONFINED)
    qq = await rig.start()
    for name, whole, narrowed in LISTINGS:
        qq.answer = lambda action, whole=whole: whole
        reply = await bot.call(name)
        assert (reply["status"], reply["data"]) == ("ok", narrowed), name
    raw = await rig.ledger("raw")
    noted = [line["seqs"] for line in raw if line["kind"] == "note.narrowed"]
    assert noted == [[line["seq"]] for line in raw if (line["kind"], line.get("dir")) == ("action", "in")]


async def test_polled_events_are_refused_unless_allowed_by_name_and_then_confined(rig):
    bot, named = rig.bot(**CONFINED), rig.bot("named", allow=["get_event"], **CONFINED)
    qq = await rig.start()
    events = [group_message("ours"), group_message("theirs", 20002), private_message("theirs", 30002)]
    qq.answer = lambda action: events
    assert (await bot.call("get_event"))["retcode"] == 1403
    assert (await named.call("get_event"))["data"] == events[:1]


@pytest.mark.parametrize("keys", [{}, {"filter": "group:20001"}, CONFINED | {"filter": "-group:20003"}])
async def test_a_list_from_which_nothing_is_taken_keeps_its_bytes(rig, keys):
    bot = rig.bot(**keys)
    qq = await rig.start()
    qq.answer = None
    data = '[ {"group_id": 20001, "x": 1.50}, {"group_id": 20002, "group_name": "\\u7fa4"} ]'
    await bot.send({"action": "get_group_list", "echo": 1})
    (action,) = await qq.asked()
    await qq.push(f'{{"status":"ok","retcode":0,"data":{data},"echo":"{action["echo"]}"}}')
    await until(lambda: bot.replies)
    raw = await rig.ledger("raw")
    (sent,) = [line["frame"] for line in raw if (line["kind"], line["link"]) == ("reply", "bot")]
    assert data in sent and json.loads(sent) == bot.replies[0]
    assert "note.narrowed" not in [line["kind"] for line in raw]


async def test_a_reply_goes_by_the_rules_of_the_moment_when_it_comes(rig):
    bot = rig.bot()
    qq = await rig.start()
    qq.answer = None
    await bot.send({"action": "get_group_list"})
    (action,) = await qq.asked()
    link = rig.hub.relay.link("bot")
    link.reconfigure(link.config.model_copy(update=CONFINED))
    await qq.reply(action, groups(20001, 20002))
    assert (await until(lambda: bot.replies))[0]["data"] == groups(20001)


async def test_a_parameter_that_the_implementation_ignores_vouches_for_nothing(rig):
    bot = rig.bot(**CONFINED)
    qq = await rig.start()
    await qq.push(group_message("ours", message_id=1))
    await bot.received()
    inside = [
        ("delete_friend", {"friend_id": 30001}),
        ("delete_friend", {"user_id": "30001"}),
        ("forward_group_single_msg", {"group_id": 20001, "message_id": 1}),
        ("get_qq_avatar", {"user_id": 30002}),
    ]
    outside = [
        ("delete_friend", {"friend_id": 30002, "user_id": 30001}),
        ("delete_friend", {"friend_id": 30001, "user_id": 30002}),
        ("delete_friend", {"friend_id": 30002, "group_id": 20001}),
        ("delete_friend", {"friend_id": 30002.0, "user_id": 30001}),
        ("delete_friend", {"group_id": 20001}),
        ("set_friend_category", {"user_id": 30002, "group_id": 20001}),
        ("forward_group_single_msg", {"group_id": 20001, "user_id": 30002, "message_id": 1}),
        ("mark_group_msg_as_read", {"group_id": 20001, "user_id": 30002}),
        ("upload_flash_file", {"group_id": 20001, "paths": ["a"]}),
        ("get_collection_list", {}),
        ("get_collection_list", {"group_id": 20001}),
    ]
    assert await retcodes(bot, *inside, *outside) == [0] * len(inside) + [1403] * len(outside)
    assert len(qq.actions) == len(inside)


async def test_a_bundle_opens_by_number_only_if_it_was_seen_in_the_links_chats(rig, transport):
    bot = rig.bot(transport=transport, **CONFINED)
    qq = await rig.start()
    await qq.push(
        group_message([bundle(7002)], 20002, message_id=2),
        group_message([bundle(7001, [{"message": [bundle(7003)]}])], message_id=1),
        group_message("text") | {"message": "[CQ:forward,id=7004]"},
        group_message([{"type": "text", "data": {"text": "[CQ:forward,id=7002]"}}]),
    )
    await bot.received(3)
    inside = [{"id": "7001"}, {"message_id": 1}, {"id": 7003}, {"id": "7004"}, {"id": "b64/key+of=QQ"}]
    outside = [{"id": "7002"}, {"message_id": 2}, {"id": "7001", "message_id": "2"}, {"id": 2.0}, {"id": [2]}]
    calls = [("get_forward_msg", params) for params in inside + outside]
    assert await retcodes(bot, *calls) == [0] * len(inside) + [1403] * len(outside)
    sends = [("send_group_msg", {"group_id": 20001, "message": [bundle(number)]}) for number in (7001, 7002)]
    assert await retcodes(bot, *sends) == [0, 1403]


async def test_what_a_reply_shows_of_the_links_chats_can_be_asked_about(rig):
    bot = rig.bot(**CONFINED)
    qq = await rig.start()
    answers = {
        "get_group_msg_history": {"messages": [{"message_id": 11, "message": [bundle(7011)]}]},
        "get_msg": {"message_id": 11, "message": [bundle(7012)]},
        "get_forward_msg": {"messages": [{"message_id": 2, "content": [bundle(7013)]}]},
        "get_group_system_msg": {
            "join_requests": [
                *groups(20001, request_id=41, message="[CQ:forward,id=7002]"),
                *groups(20002, request_id=42),
            ]
        },
    }
    qq.answer = lambda action: answers.get(action["action"])
    inside = [
        ("get_group_msg_history", {"group_id": 20001}),
        ("get_msg", {"message_id": 11}),
        *(("get_forward_msg", {"id": number}) for number in (7011, 7012, 7013)),
        ("get_group_system_msg", {}),
        ("set_group_add_request", {"flag": "41"}),
    ]
    outside = [
        ("get_msg", {"message_id": 2}),
        ("set_group_add_request", {"flag": "42"}),
        ("get_forward_msg", {"id": 7002}),
    ]
    assert await retcodes(bot, *inside, *outside) == [0] * len(inside) + [1403] * len(outside)


@pytest.mark.parametrize(
    ("kind", "verbs"),
    {
        "read": """get_group_album_list get_flash_file_info get_flash_file_download_urls get_qq_avatar
            get_profile_like_me get_profile_like_count get_recommend_face fetch_mface_key get_music_ark
            get_group_requests""",
        "send": """unset_msg_emoji_like set_group_reaction send_group_bot_callback .join_friend_emoji_chain
            .join_group_emoji_chain""",
        "manage": """create_group_album delete_group_album batch_delete_group_member set_friend_category
            set_group_msg_mask set_group_file_forever rename_group_file_folder _delete_group_notice
            delete_group_file_folder set_group_bot_status""",
        "files": """upload_group_album upload_flash_file download_flash_file reshare_flash_file scan_qrcode
            upload_image""",
        "control": "get_event",
    }.items(),
    ids=lambda value: value.split()[0],
)
def test_the_actions_of_llbot_and_lagrange_have_their_class(kind, verbs):
    assert {verb: class_of(verb) for verb in verbs.split()} == dict.fromkeys(verbs.split(), kind)


@pytest.mark.parametrize("extra", ["kind:request.friend,request.group.invite,bot_offline", "kind:request"])
async def test_a_bot_that_is_given_requests_may_answer_them_and_nothing_else_there(rig, transport, extra):
    bot = rig.bot(transport=transport, filter=f"group:20001 or {extra}", only_filtered_chats=True)
    qq = await rig.start()
    request = {"self_id": 10000, "post_type": "request", "user_id": 30005}
    await qq.push(
        request | {"request_type": "friend", "flag": "1"},
        request | {"request_type": "group", "sub_type": "invite", "group_id": 20009, "flag": "2"},
    )
    await bot.received(2)
    for retcode, action, params in [
        (0, "set_friend_add_request", {"flag": "1"}),
        (0, "set_group_add_request", {"flag": "2", "sub_type": "invite"}),
        (1403, "set_group_add_request", {"flag": "3"}),
        (1403, "get_msg", {"message_id": 2}),
        (1403, "send_group_msg", {"group_id": 20009, "message": "x"}),
        (1403, "send_private_msg", {"user_id": 30005, "message": "x"}),
        (0, "send_group_msg", {"group_id": 20001, "message": "x"}),
    ]:
        assert (await bot.call(action, **params))["retcode"] == retcode, action


async def test_only_a_message_of_the_links_chats_may_be_quoted(rig):
    bot = rig.bot(**CONFINED)
    qq = await rig.start()
    await qq.push(group_message("theirs", 20002, message_id=7), group_message("ours", message_id=8))
    await bot.received(1)
    for number, retcode in ((7, 1403), (7.0, 1403), (8, 0)):
        quote = [{"type": "reply", "data": {"id": number}}]
        node = {"type": "node", "data": {"content": quote}}
        replies = [
            await bot.say(quote),
            await bot.say(f"[CQ:reply,id=8][CQ:reply,id={number}]x"),
            await bot.call("send_group_forward_msg", group_id=20001, messages=[node]),
        ]
        assert [reply["retcode"] for reply in replies] == [retcode] * 3

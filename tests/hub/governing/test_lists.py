"""Shared lists: in filters, in queries, from files, and as operations change them."""

import json

import pytest
from pydantic import ValidationError

from hub.filters.confinement import Confinement, confinement_warnings
from hub.filters.hints import link_filter_warnings
from hub.filters.lists import Lists
from hub.governing import lists as keeper
from hub.governing.entries import ListFileError, read_file
from hub.operations import API_CALLER, Caller, OperationError, Rank
from onebot_hub.checks import check_list_files
from onebot_hub.clients import client_for
from onebot_hub.config import Config
from onebot_hub.loading import ConfigError, load
from tests.downstream.away import push, reload
from tests.observe.asking import ask, items
from tests.rig import SELF_ID, group_message, until
from tests.rig.cures import cured
from tests.rig.processes import as_toml


def some_lists():
    lists = Lists()
    lists["paid"].groups = {"20001"}
    lists["staff"].users = {"30001"}
    lists["mixed"].groups, lists["mixed"].users = {"20001"}, {"30001"}
    return lists


async def reaching(rig, bot, *senders):
    """Return those of the (group, user) pairs whose message the bot gets."""
    await push(rig, *(group_message("hi", group, user) for group, user in senders))
    fates = [line["to"] for line in await rig.ledger("raw") if "to" in line][-len(senders) :]
    return [one for one, fate in zip(senders, fates, strict=True) if bot.name in fate.get("sent", ())]


@pytest.mark.parametrize(
    ("listed", "spelled"),
    [
        ("list:paid", "group:20001"),
        ("-list:paid", "-group:20001"),
        ("list:paid or kind:notice", "group:20001 or kind:notice"),
        ("list:staff", "user:30001"),
        ("list:staff group:20002", "user:30001 group:20002"),
        ("list:mixed", "group:20001 or user:30001"),
        ("-list:mixed", "-(group:20001 or user:30001)"),
    ],
)
def test_a_list_confines_a_link_as_its_numbers_would(listed, spelled):
    chats = ("group:20001", "group:20002", "private:30001", "private:30002")
    one, other = Confinement(listed, some_lists()), Confinement(spelled)
    assert [*map(one.admits_chat, chats)] == [*map(other.admits_chat, chats)]
    assert [*confinement_warnings(listed, some_lists())] == [*confinement_warnings(spelled)]
    assert len(link_filter_warnings(listed, lists=some_lists())) == len(link_filter_warnings(spelled))


def test_a_filter_in_the_config_must_name_a_declared_list():
    link = {"name": "a", "type": "ws-dial", "url": "ws://127.0.0.1:1", "filter": "-list:baned"}
    with pytest.raises(ValidationError, match=r"there is no list 'baned'\. Did you mean 'banned'"):
        Config.model_validate(
            {"upstream": [{"type": "sandbox"}], "downstream": [link], "lists": {"banned": {}}}
        )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    text = "30001\r\n\r\n３０００２ # 广告 99\r\n30003，030004、30001\u3000\r\n"
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_file(tmp_path / "a.txt") == {"30001", "30002", "30003", "30004"}


def test_a_file_with_a_word_names_its_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("1 # 广告\nabc\n".encode("gbk"))
    with pytest.raises(ListFileError, match="line 2: 'abc' is not a number"):
        read_file(tmp_path / "a.txt")


async def test_edits_hold_at_once_outlast_a_restart_and_can_be_undone(rig):
    bot = rig.bot(filter="-list:黑名单", only_filtered_chats=True)
    await rig.start(lists={"黑名单": {"users": [30001], "groups": [20003]}})
    everyone = (20001, 30001), (20001, 30002), (20002, 30003), (20003, 30003)
    assert await reaching(rig, bot, *everyone) == [(20001, 30002), (20002, 30003)]
    assert (await bot.say("hi", 20002))["retcode"] == 0

    added = await ask(rig, "list_add", name="黑名单", users=["３０００２，30001"], groups=[20002])
    assert added["change"]["text"] == "put on the list 黑名单: group 20002; user 30002"
    assert await ask(rig, "list_add", name="黑名单", users=[30002]) == {"change": None}
    await ask(rig, "list_remove", name="黑名单", users=[30001])
    assert await reaching(rig, bot, *everyone) == [(20001, 30001)]
    assert (await bot.say("hi", 20002))["retcode"] == 1403
    assert {row["user"] for row in await items(rig, "timeline", filter="-list:黑名单 kind:message")} == {
        "30001"
    }

    await rig.stop_hub()
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    async with client_for(rig.path, None, "") as stopped:
        found = await stopped.call("timeline", filter="-list:黑名单 kind:message")
    assert {row["user"] for row in found["items"]} == {"30001"}

    await rig.start_hub()

    async def entries():
        return [" ".join(row.values()) for row in await items(rig, "list_show", name="黑名单")]

    assert await entries() == ["group 20002 added", "group 20003 config", "user 30002 added"]
    undone = [(await ask(rig, "change_undo"))["change"]["undoes"] for _ in range(2)]
    assert (undone, await entries()) == ([2, 1], ["group 20003 config", "user 30001 config"])
    with pytest.raises(OperationError, match="undone already, by change 4"):
        await rig.hub.operations.call("change_undo", API_CALLER, {"id": 1})


async def test_bad_input_changes_nothing_and_a_chat_cannot_ask_who_is_listed(rig):
    await rig.start(lists={"banned": {}})
    for operation, arguments, words in (
        (
            "list_add",
            {"name": "banned", "groups": [20001], "users": ["30001", "x"]},
            "users: 'x' is not a number",
        ),
        ("list_add", {"name": "baned", "users": [30001]}, "Did you mean 'banned'"),
        ("list_add", {"name": "banned"}, "give users or groups"),
        ("timeline", {"filter": "list:vip"}, "there is no list 'vip'"),
    ):
        with pytest.raises(OperationError, match=words):
            await rig.hub.operations.call(operation, API_CALLER, arguments)
    assert await items(rig, "list_show", name="banned") == await items(rig, "changes") == []
    owner = Caller(str(SELF_ID), "group:20001", "30001", rank=Rank.OWNER, via="tool")
    with pytest.raises(OperationError, match="for the operator and superusers"):
        await rig.hub.operations.call("timeline", owner, {"filter": "list:banned"})


async def test_a_saved_file_is_read_again_and_a_broken_one_changes_nothing(rig, monkeypatch):
    monkeypatch.setattr(keeper, "POLL_S", 0.01)
    file = rig.folder / "banned.txt"
    file.write_text("".join(f"{number}\n" for number in range(100_000, 120_000)))
    bot = rig.bot()
    await rig.start()
    rig.document["lists"] = {"banned": {"users_file": "banned.txt"}}
    await reload(rig, bot, filter="-list:banned")
    senders = (20001, 119_999), (20001, 30001)
    assert await reaching(rig, bot, *senders) == [(20001, 30001)]
    file.write_text("oops")
    assert [one.subject for one in check_list_files(rig.hub.config, rig.folder)] == ["lists.banned"]
    async with cured(rig, "list_unreadable", "line 1"):
        assert await reaching(rig, bot, *senders) == [(20001, 30001)]
        file.write_text("30001\n")
    await until(lambda: rig.hub.relay.lists["banned"].users == {"30001"})
    assert await reaching(rig, bot, *senders) == [(20001, 119_999)]


async def test_a_number_that_was_taken_off_counts_when_the_config_gets_it_anew(rig):
    await rig.start(lists={"banned": {"users": [30001]}})
    await ask(rig, "list_remove", name="banned", users=[30001])
    for users, wanted in (([30001, 30002], {"30002"}), ([], set()), ([30001], {"30001"})):
        await reload(rig, lists={"banned": {"users": users}})
        assert rig.hub.relay.lists["banned"].users == wanted


async def test_forgetting_takes_a_person_off_the_lists_and_out_of_the_changes(rig):
    await rig.start(lists={"banned": {}, "staff": {"users": [3000177]}})
    await ask(rig, "list_add", name="banned", users=[3000177, 30002])
    result = await ask(rig, "forget", user="3000177")
    assert (result["counts"]["list_entries"], result["left"]) == (1, ["the list staff in the config"])
    assert rig.hub.relay.lists["banned"].users == {"30002"}
    assert "3000177" not in json.dumps(await items(rig, "changes"))
    assert b"3000177" not in (rig.data / "state.sqlite").read_bytes()


async def test_forgetting_lifts_no_ban(rig):
    rig.bot(filter="-list:muted")
    lists = {"banned": {}, "muted": {}, "spared": {}}
    await rig.start(lists=lists, access={"blacklist": "list:banned -list:spared"})
    for name in lists:
        await ask(rig, "list_add", name=name, users=[3000177])
    await ask(rig, "chat_rule_add", chat="group:20001", kind="ignore", subject="3000177")
    assert (await ask(rig, "forget", user="3000177"))["left"] == [
        "their ban on the list banned",
        "their ban on the list muted",
        "the rule that ignores them in group:20001",
    ]
    assert [one["users"] for one in await items(rig, "lists")] == [1, 1, 0]
    assert len(await items(rig, "chat_rules")) == 1


async def test_a_preview_uses_the_drafts_lists_and_a_route_names_the_rule(rig):
    rig.bot()
    rig.document |= {"lists": {"paid": {"groups": [20001]}}, "access": {"whitelist": "list:paid"}}
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    await rig.start()
    await push(rig, group_message("hi", 20001, 30001), group_message("hi", 20002, 30002))
    draft = (
        "[lists]\npaid.groups = [20001, 20002]\nbanned.users = [30001]\n[access]\nblacklist = 'list:banned'"
    )
    found = await items(rig, "rules_preview", toml=draft)
    assert sorted((one["change"], one["count"]) for one in found) == [("gains", 1), ("loses", 1)]
    assert "access.whitelist" in json.dumps(await ask(rig, "route", text="hi", chat="group:20002"))
    assert [(one["source"], one["entries"]) for one in await items(rig, "rules")] == [
        ("access.whitelist", ["list:paid"])
    ]


def test_a_chinese_name_without_quotes_gets_its_cure(tmp_path):
    (path := tmp_path / "config.toml").write_text("[lists.黑名单]", encoding="utf-8")
    with pytest.raises(ConfigError, match='in Chinese needs "quotes"'):
        load(path)

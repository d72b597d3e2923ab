"""The messages between the relay and the worker."""

import asyncio
import pickle
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hub.action import Action, Origin
from hub.i18n import translate
from hub.onebot.codec import dumps
from hub.onebot.requests import parse_request
from hub.operations import OperationError
from hub.records import OutcomeRecord
from observe.ledgers.timeline import read_action
from onebot_hub.worker import messages
from onebot_hub.worker.blame import LAST_WORDS, culprit
from onebot_hub.worker.channel import Channel, ClosedError
from onebot_hub.worker.packing import for_worker, pack, unpack
from storage import database, state
from storage.translatable import msg


@pytest.fixture
async def connect():
    """Return a function that gives a channel whose other end answers with `answer`, and that end."""
    tasks = []

    async def connect(answer):
        streams = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
        ends = [Channel(*one, print, answer, may_import=False) for one in streams]
        tasks.extend(asyncio.create_task(end.run()) for end in ends)
        return ends

    yield connect
    for task in tasks:
        task.cancel()


async def test_an_error_keeps_its_code_field_and_chinese(connect):
    async def answer(request):
        raise OperationError(msg("the worker is down: {problem}", problem=OSError("半\ud83d")), "busy", "id")

    with pytest.raises(OperationError) as raised:
        await (await connect(answer))[0].ask(messages.Sync())
    assert (raised.value.code, raised.value.field) == ("busy", "id")
    assert translate(raised.value, "zh") == "工作进程已中断：半\ud83d"


async def test_a_cancelled_request_is_cancelled_there_and_a_cut_fails_the_rest(connect):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def answer(request):
        started.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    ours, theirs = await connect(answer)
    first, second = (asyncio.create_task(ours.ask(messages.Sync())) for _ in range(2))
    await started.wait()
    first.cancel()
    await cancelled.wait()
    theirs.abort()
    with pytest.raises(ClosedError):
        await second
    assert not ours.has_room


def test_the_relay_imports_nothing_that_a_message_names():
    with pytest.raises(pickle.UnpicklingError, match="no plain value"):
        unpack(b"cthis\ns\n.", may_import=False)
    assert "this" not in sys.modules


def outcome(name, **params):
    frame = dumps({"action": name, "params": params})
    action = Action(parse_request(frame), Origin("bot", "bot", is_bot=True), print, len(frame), "group:1")
    fields = {"status": "ok", "retcode": 0, "reason": "", "message_id": 1, "frame": b'{"data":"a-cookie"}'}
    return OutcomeRecord(account="1", link="bot", action=action, **fields)


@pytest.mark.parametrize(
    "message",
    [
        f"看[CQ:image,file=base64://{'A' * 3_000_000}]好",
        [{"type": "image", "data": {"file": f"base64://{'A' * 3_000_000}"}}],
    ],
    ids=["string", "array"],
)
def test_a_large_action_reaches_the_worker_small_and_reads_the_same(message):
    record = outcome("send_group_msg", group_id=1, message=message)
    packed = pack(for_worker([record]))
    assert len(packed) < 20_000
    assert read_action(unpack(packed, True)[0].action.request) == read_action(record.action.request)


def test_credentials_stay_in_the_relay():
    assert b"a-cookie" in pack(for_worker([outcome("get_group_info")]))
    assert b"a-cookie" not in pack(for_worker([outcome("get_cookies")]))


def test_the_addon_on_the_loop_is_blamed_and_not_one_whose_thread_is_idle(tmp_path):
    sources = {name: [str(tmp_path / "插件" / name)] for name in ("idle", "busy")}

    def thread(heading, name):
        file = str(tmp_path / "插件" / name / "a.py").encode("ascii", "backslashreplace").decode()
        return [f"{heading} 0x1 (most recent call first):", f'  File "{file}", line 3 in work', ""]

    idle, hang, crash = thread("Thread", "idle"), "Timeout (0:00:30)!", "Fatal Python error: Aborted"
    assert culprit([hang, *idle, *thread("Thread", "busy")], sources) == "busy"
    assert culprit([hang, *idle, *thread("Thread", "busybox")], sources) == ""
    assert culprit([crash, *thread("Current thread", "busy"), *idle], sources) == "busy"
    assert culprit(idle, sources) == ""
    assert culprit(["Traceback (most recent call last):", *idle[1:]], sources) == ""
    assert culprit([LAST_WORDS, *idle[1:]], sources) == "idle"
    sibling = [*sources["busy"], str(tmp_path / "插件" / "busy" / "b.py")]
    assert culprit([hang, *thread("Thread", "busy")], {"sibling": sibling} | sources) == "busy"
    sibling[1] = sibling[1].replace("b.py", "a.py")
    assert culprit([hang, *thread("Thread", "busy")], sources | {"sibling": sibling}) == "sibling"


async def test_two_processes_share_the_state_file_and_each_keeps_its_own_spaces(tmp_path):
    def opened(own):
        return state.StateStore(tmp_path / "state.sqlite", lambda space: space == own)

    stores = {own: opened(own) for own in "ab"}
    for own, store in stores.items():
        store.map(own, 9).put("key", own)
    await asyncio.gather(*(store.saved() for store in stores.values()))
    await opened("a").purge(lambda space, key, value: True)
    assert (opened("a").map("a", 9).get("key"), opened("b").map("b", 9).get("key")) == (None, "b")
    with pytest.raises(LookupError, match="the other process's"):
        stores["a"].map("b", 9)


def test_a_migration_that_the_other_process_has_just_run_is_no_damage(tmp_path, monkeypatch):
    path, migrate = tmp_path / "state.sqlite", database._migrate

    def after_the_other(db, script, number):
        with ThreadPoolExecutor(1) as other:
            other.submit(lambda: migrate(sqlite3.connect(path), script, number)).result()
        migrate(db, script, number)

    monkeypatch.setattr(database, "_migrate", after_the_other)
    with database.opened(path, state.MIGRATIONS) as db:
        assert db.execute("SELECT count(checksum) FROM kept").fetchone() == (0,)

"""The addon contract, with addons that run in a real hub beside the built-in ones."""

import asyncio
import logging
import re
import time

import pytest
from typing_extensions import TypedDict

from hub.addons import host
from hub.addons.addon import Addon, Holdings, handle
from hub.addons.spec import Borrowed, DataFile, LoadError, Spec, Tables, check_specs
from hub.commands.command import Command
from hub.commands.config import CommandsConfig
from hub.findings import Finding
from hub.i18n import translate
from hub.inputs import Nothing
from hub.operations import OPERATOR, Operation, OperationError
from hub.records import EventRecord
from hub.relay.rules import Withhold
from hub.rules.rule import Rule
from onebot_hub.builtin import SPECS
from onebot_hub.config import Config
from storage.secrets import SECRETS
from tests.hub.commands.test_commands import BOSS, command, is_ignored, typed
from tests.observe.asking import arrive, ask
from tests.rig import Rig, group_message, until
from tests.rig.cures import cured, troubles

ON, OFF = {"superusers": [BOSS]}, {"superusers": [BOSS], "bypass_prefix": "off"}
PERSON = 30001

calls = []
"""Each hook that was called, as `addon.hook`."""
faults = set()
"""The hooks that raise, as `addon.hook`."""


class SwitchedTables(Tables):
    """A test cannot add a table to a config model that is built already, so it borrows a key as a switch."""

    commands: Borrowed[CommandsConfig]

    @property
    def is_on(self):
        return self.commands.bypass_prefix != "off"


class Pong(TypedDict):
    is_on: bool


class Spy(Addon):
    """Reports each hook, and has an operation and a chat command under its own name."""

    def __init__(self, ctx, config):
        super().__init__(ctx, config)
        self.name, self.texts = ctx.spec.name, []
        self.report("init")

    def report(self, hook):
        calls.append(f"{self.name}.{hook}")
        if calls[-1] in faults:
            raise RuntimeError(f"broken {hook}")

    def handlers(self):
        async def ping(caller, asked):
            return {"is_on": self.ctx.is_on}

        return [handle(operation, ping) for operation in self.ctx.spec.operations]

    def commands(self):
        async def answer(call):
            self.report("command")
            return f"here is {self.name}"

        return [Command(self.name, (), "", "answers", answer)]

    def status_line(self, call):
        self.report("status_line")
        return f"line of {self.name}"

    def on_records(self, batch):
        self.report("on_records")
        self.texts += [one.event.text for one in batch if isinstance(one, EventRecord) and one.event.chat]

    def check(self):
        self.report("check")
        return [Finding("ok", self.name, "checked")]

    async def holdings(self, traces):
        self.report("holdings")
        return Holdings({self.name: 1})


def _reporting(hook):
    async def method(self, *arguments):
        self.report(hook)

    return method


for _hook in ("configure", "start", "before_stop", "stop", "close", "prune", "before_forget", "forget"):
    setattr(Spy, _hook, _reporting(_hook))


class WithoutHandlers(Spy):
    def handlers(self):
        return ()


def spy(name, path="Spy", **keys):
    keys = {"config": SwitchedTables, "operations": [Operation(name, Nothing, Pong, "Answers.")]} | keys
    return Spec(name, f"{__name__}:{path}", **keys)


def hooks_called(*hooks):
    return [call for call in calls if call.partition(".")[2] in hooks]


@pytest.fixture
async def rig(tmp_path):
    """Unlike the usual rig, it allows tracebacks in the log."""
    calls.clear()
    faults.clear()
    rig = Rig(tmp_path)
    yield rig
    await rig.close()


@pytest.fixture
def start(rig, monkeypatch):
    async def start(*specs, commands=ON):
        monkeypatch.setattr("onebot_hub.hub.SPECS", [*SPECS, *specs])
        await rig.start(commands=commands, language="en")

    return start


async def switch(rig, commands):
    await rig.hub.apply(Config.model_validate(rig.document | {"commands": commands}))


async def test_an_addon_starts_after_what_it_needs_and_stops_before_it(rig, start):
    await start(spy("base"), spy("extension", needs=["base"], config=Tables))
    base, extension = rig.hub.addons["base"], rig.hub.addons["extension"]
    assert (extension.ctx.needed(Spy), base.ctx.dependents(Spy)) == (base, [extension])
    await switch(rig, OFF)
    assert base.ctx.dependents(Spy) == []
    await rig.stop_hub()
    assert hooks_called("init", "start", "before_stop", "stop", "close") == [
        *("base.init", "base.start", "extension.init", "extension.start"),
        *("extension.before_stop", "base.before_stop", "extension.stop", "base.stop"),
        *("extension.close", "base.close"),
    ]


async def test_an_addon_that_is_off_is_loaded_once_by_its_operation_and_not_started(rig, start):
    await start(spy("quiet"), commands=OFF)
    assert calls == []
    assert await asyncio.gather(ask(rig, "quiet"), ask(rig, "quiet")) == [{"is_on": False}] * 2
    assert await is_ignored(rig, typed("/quiet"))
    assert calls == ["quiet.init", "quiet.configure"]
    await switch(rig, ON)
    assert await ask(rig, "quiet") == {"is_on": True}


async def test_switching_an_addon_off_undoes_all_that_it_registered(rig, start):
    await start(spy("busy"))
    addon, undone = rig.hub.addons["busy"], []
    forever = asyncio.Event().wait
    tasks = [
        addon.ctx.spawn("once", forever()),
        addon.ctx.supervise("again", forever),
        addon.ctx.every(3600, "often", forever),
        addon.ctx.at(time.time() + 3600, "later", forever),
    ]
    addon.ctx.on_stop(lambda: undone.append(True))
    assert await command(rig, "/busy") == "here is busy"
    assert "line of busy" in await command(rig, "/status")

    await switch(rig, OFF)
    calls.clear()
    assert undone == [True] and all(task.cancelled() for task in tasks)
    await arrive(rig, typed("/busy"))
    assert "busy" not in await command(rig, "/help") + await command(rig, "/status")
    await ask(rig, "doctor")
    assert calls == []

    await switch(rig, ON)
    assert (await command(rig, "/status")).count("line of busy") == 1
    assert await command(rig, "/busy") == "here is busy"
    assert addon.texts == ["/busy", "/status", "/status", "/busy"]


async def test_a_hub_that_ends_closes_the_databases_and_leaves_no_task_or_log_handler(rig, start):
    tasks, handlers = asyncio.all_tasks(), list(logging.root.handlers)
    await start(spy("keeper", files=[DataFile("keeper.sqlite", "what is kept")]))
    ctx = rig.hub.addons["keeper"].ctx
    with pytest.raises(LookupError, match=r"other\.sqlite is not among the files"):
        ctx.db("other.sqlite", [])
    database = ctx.db("keeper.sqlite", ["CREATE TABLE kept (value)"])
    assert not (rig.data / "keeper.sqlite").exists()
    await database.run(lambda db: db.execute("INSERT INTO kept VALUES (1)"))
    ctx.spawn("waiting", asyncio.Event().wait())
    await rig.close()
    assert [file.name for file in rig.data.glob("keeper.*")] == ["keeper.sqlite"]  # its WAL went on closing
    await until(lambda: asyncio.all_tasks() <= tasks | {asyncio.current_task()})
    assert logging.root.handlers == handlers
    with pytest.raises(OperationError, match="the hub is stopping"):
        await rig.hub.operations.call("keeper", OPERATOR, {})


async def test_timers_run_and_a_repeated_one_outlives_its_error(rig, start):
    await start(spy("timer"))
    ctx, runs = rig.hub.addons["timer"].ctx, []

    async def fail():
        runs.append(time.time())
        raise RuntimeError("broken timer")

    due = time.time() + 0.05
    await asyncio.wait([ctx.at(due, "once", fail)])
    assert len(runs) == 1 and runs[0] >= due
    ctx.every(0.01, "often", fail)
    await until(lambda: len(runs) > 3)
    assert "work_crashed" in [one["code"] for one in await troubles(rig)]


async def test_a_filter_narrows_the_records(rig, start):
    await start(spy("picky", filter="group:20002"), spy("all"))
    await arrive(rig, group_message("one"), group_message("two", 20002))
    await rig.hub.written()
    assert (rig.hub.addons["picky"].texts, rig.hub.addons["all"].texts) == (["two"], ["one", "two"])


@pytest.mark.parametrize("hook", ["init", "configure", "start"])
async def test_an_addon_that_fails_to_start_is_off_with_its_extensions_until_a_reload(rig, start, hook):
    faults.add(f"broken.{hook}")
    await start(spy("broken"), spy("extension", needs=["broken"]), spy("sound"))
    listed = await command(rig, "/help")
    assert "/sound" in listed and "/broken" not in listed and "/extension" not in listed
    async with cured(rig, "addon_failed", f"broken {hook}"):
        faults.clear()
        await switch(rig, ON)
    assert await command(rig, "/extension") == "here is extension"


async def test_an_addon_that_cannot_follow_a_new_config_is_stopped_alone(rig, start):
    await start(spy("broken"), spy("sound"))
    faults.add("broken.configure")
    await switch(rig, ON | {"max_reply_chars": 999})
    assert hooks_called("stop") == ["broken.stop"]
    assert rig.hub.addons["sound"].config.commands.max_reply_chars == 999
    assert [(one["subject"], one["code"]) for one in await troubles(rig)] == [("broken", "addon_failed")]


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        (spy("odd", "Missing"), "has no attribute 'Missing'"),
        (spy("odd", "WithoutHandlers"), "the spec and the handlers of odd differ in odd"),
        (spy("odd"), "broken configure"),
    ],
)
async def test_an_addon_that_cannot_be_loaded_says_why_in_doctor_and_to_callers(rig, start, spec, problem):
    faults.add("odd.configure")
    await start(spec)
    (finding,) = await troubles(rig)
    assert finding["subject"] == "odd" and problem in finding["text"]
    with pytest.raises(OperationError, match=problem) as caught:
        await rig.hub.operations.call("odd", OPERATOR, {})
    assert caught.value.code == "unavailable"


async def test_an_addon_cannot_take_the_name_of_another_chat_command(rig, start):
    await start(spy("why", operations=[]))
    (finding,) = await troubles(rig)
    assert "there is a chat command why already" in finding["text"]
    assert await command(rig, "/why") == "This chat has no record of that message."


class OwningTables(Tables):
    extra: int = 0


class BorrowingTables(Tables):
    extra: Borrowed[int]


class ClashingTables(Tables):
    language: str = ""


@pytest.mark.parametrize(
    ("specs", "problem"),
    [
        ([Spec("a", "one:A"), Spec("a", "two:A")], "the addon a is declared by one:A and by two:A"),
        ([spy("a"), spy("b", operations=spy("a").operations)], "the operation a is declared by"),
        ([spy("status")], "the operation status is declared by the core"),
        ([spy(name, config=OwningTables) for name in "ab"], "the table extra is declared by"),
        ([spy("a", config=ClashingTables)], "the table language is declared by the core"),
        ([spy(name, files=[DataFile("x.sqlite", "")]) for name in "ab"], "the file x.sqlite is declared by"),
        ([spy("a", needs=["b"]), spy("b")], "a needs b, which is not listed before it"),
        ([spy("a", config=BorrowingTables)], "borrows the table extra, which nobody owns"),
        ([spy(name, tools=["onebot_x"]) for name in "ab"], "the tool onebot_x is declared by"),
        ([spy("a", tools=["onebot_x*"]), spy("b", tools=["onebot_xy"])], "the tool onebot_xy is declared by"),
        ([spy("a", tools=["onebot_xy"]), spy("b", tools=["onebot_x*"])], r"onebot_x\* is declared by"),
        ([spy("a", tools=["roll"])], "the tool roll of the addon a must be onebot_roll"),
    ],
)
def test_specs_that_contradict_each_other_fail_the_load(specs, problem):
    with pytest.raises(LoadError, match=problem):
        check_specs(specs, ["commands", "language"], ["status"])


async def test_an_addon_that_raises_in_every_hook_harms_neither_the_relay_nor_the_others(rig, start):
    bot = rig.bot()
    await start(spy("first"), spy("broken"), spy("last"))
    hooks = ("on_records", "status_line", "command", "check", "prune", "before_stop", "stop", "close")
    faults.update(f"broken.{hook}" for hook in hooks)

    assert "line of first\nline of last" in await command(rig, "/status")
    assert "The command failed" in await command(rig, "/broken")
    await bot.received()
    assert (
        bot.texts == rig.hub.addons["first"].texts == rig.hub.addons["last"].texts == ["/status", "/broken"]
    )
    found = {(one["subject"], one["code"]) for one in (await ask(rig, "doctor"))["items"]}
    assert ("broken", "check_failed") in found and {"first.check", "last.check"} <= set(calls)
    await ask(rig, "sweep", agree=True)
    await rig.stop_hub()

    for hook in ("prune", "before_stop", "stop", "close"):
        assert {f"first.{hook}", f"last.{hook}"} <= set(calls)
    assert all(f"broken {hook}" in rig.log for hook in hooks if hook != "check")


async def test_retention_loads_an_addon_that_is_off_only_if_it_has_left_a_file_that_expires(rig, start):
    specs = [spy(name, files=[DataFile(f"{name}.sqlite", "", expires=True)]) for name in ("used", "unused")]
    await start(*specs, commands=OFF)
    (rig.data / "used.sqlite").touch()
    await ask(rig, "sweep", agree=True)
    assert set(hooks_called("init", "start", "prune")) == {"used.init", "used.prune"}


async def test_forget_asks_addons_that_are_off_and_extensions_forget_first(rig, start):
    await start(spy("base"), spy("extension", needs=["base"]), commands=OFF)
    await arrive(rig, group_message("mine", user=PERSON))
    counts = (await ask(rig, "forget", user=PERSON, preview=True))["counts"]
    assert (counts["base"], counts["extension"], hooks_called("before_forget", "forget")) == (1, 1, [])
    await ask(rig, "forget", user=PERSON)
    assert hooks_called("start", "before_forget", "forget") == [
        *("extension.before_forget", "base.before_forget", "extension.forget", "base.forget")
    ]


async def test_forget_removes_nothing_if_an_addon_cannot_tell_what_it_holds(rig, start):
    await start(spy("broken"))
    await arrive(rig, group_message("mine", user=PERSON))
    faults.add("broken.holdings")
    with pytest.raises(OperationError, match="nothing was removed: the addon broken failed"):
        await rig.hub.operations.call("forget", OPERATOR, {"user": PERSON})
    assert "mine" in str(await rig.ledger("timeline"))


@pytest.mark.parametrize("hook", ["before_forget", "forget"])
async def test_forget_goes_on_past_an_addon_that_fails_says_so_and_can_be_run_again(rig, start, hook):
    await start(spy("first"), spy("broken"), spy("last"))
    await arrive(rig, group_message("mine", user=PERSON))
    faults.add(f"broken.{hook}")
    with pytest.raises(OperationError, match=f"run it again: the addon broken failed: broken {hook}"):
        await rig.hub.operations.call("forget", OPERATOR, {"user": PERSON})
    assert {"first.forget", "last.forget"} <= set(calls)
    assert "mine" not in str(await rig.ledger("timeline"))
    faults.clear()
    assert (await ask(rig, "forget", user=PERSON))["counts"]["broken"] == 1


async def hang(self, *arguments):
    await asyncio.Event().wait()


async def await_a_cancelled_task(self, *arguments):
    task = asyncio.create_task(asyncio.Event().wait())
    task.cancel()
    await task


MISBEHAVIOURS = [(hang, "did not finish within 0.5 s"), (await_a_cancelled_task, "was cancelled")]


@pytest.mark.parametrize(("method", "problem"), MISBEHAVIOURS)
@pytest.mark.parametrize("hook", ["configure", "start"])
async def test_a_start_that_hangs_or_is_cancelled_has_failed(rig, start, monkeypatch, hook, method, problem):
    await start(spy("broken"), commands=OFF)
    monkeypatch.setattr(host, "START_WITHIN_S", 0.5)
    monkeypatch.setattr(Spy, hook, method)
    await switch(rig, ON)
    (finding,) = await troubles(rig)
    assert (finding["subject"], finding["code"]) == ("broken", "addon_failed") and problem in finding["text"]


@pytest.mark.parametrize(("method", "problem"), MISBEHAVIOURS)
@pytest.mark.parametrize("hook", ["before_stop", "stop", "close"])
async def test_a_stop_that_hangs_or_is_cancelled_holds_up_no_reload_and_no_exit(
    rig, start, monkeypatch, hook, method, problem
):
    await start(spy("broken"))
    monkeypatch.setattr(host, "STOP_WITHIN_S", 0.5)
    monkeypatch.setattr(Spy, hook, method)
    await switch(rig, OFF)
    if hook != "close":
        (finding,) = await troubles(rig)
        assert finding["subject"] == "the addon broken" and problem in finding["text"]
    await switch(rig, ON)
    assert await command(rig, "/broken") == "here is broken"
    await rig.stop_hub()
    assert problem in rig.log


async def test_a_real_cancellation_is_not_taken_for_a_fault(rig, start, monkeypatch):
    await start(spy("slow"), commands=OFF)
    monkeypatch.setattr(Spy, "start", hang)
    reloading = asyncio.create_task(switch(rig, ON))
    await until(lambda: "slow.configure" in calls)
    reloading.cancel()
    await asyncio.wait([reloading])
    assert reloading.cancelled()


@pytest.mark.parametrize("hook", ["configure", "start", "check", "holdings", "forget"])
async def test_a_secret_in_an_error_is_masked(rig, start, monkeypatch, hook):
    def report(self, called):
        if called == hook:
            raise RuntimeError("refused: a-secret-key")

    SECRETS.add(["a-secret-key"])
    monkeypatch.setattr(Spy, "report", report)
    await start(spy("broken"))
    await arrive(rig, group_message("mine", user=PERSON))
    texts = [one["text"] for one in await troubles(rig)]
    try:
        await rig.hub.operations.call("forget", OPERATOR, {"user": PERSON})
    except OperationError as error:
        texts.append(error)
    shown = [translate(text, language) for text in texts for language in ("en", "zh")]
    assert shown and all("refused: ***" in text for text in shown)


async def test_a_crash_is_told_in_either_language_with_its_addon_and_its_place(rig, start):
    await start(spy("broken"))
    faults.add("broken.status_line")
    await command(rig, "/status")
    (finding,) = await troubles(rig)
    assert finding["subject"] == "the addon broken"
    assert re.match(rf"RuntimeError at {__name__}:\d+; 1 such errors", finding["text"])
    chinese = " ".join(translate(finding[key], "zh") for key in ("subject", "text"))
    assert set(re.findall(r"[A-Za-z][\w.]+", chinese, re.ASCII)) == {"broken", "RuntimeError", __name__}


class Censor(Spy, Rule):
    """Withholds the messages that are as long as `max_reply_chars`."""

    start = Rule.start

    async def configure(self, config):
        self.length = config.commands.max_reply_chars
        self.report("configure")

    def on_event(self, link, event):
        return Withhold() if len(event.text) == self.length else None


@pytest.mark.parametrize("broken", ["censor", "base"])
async def test_a_rule_that_cannot_follow_a_reload_keeps_withholding(rig, start, broken):
    bot = rig.bot()
    await start(spy("base"), spy("censor", "Censor", needs=["base"]), commands=ON | {"max_reply_chars": 500})
    faults.add(f"{broken}.configure")
    await switch(rig, ON | {"max_reply_chars": 600})
    assert rig.hub.addons[broken].config.commands.max_reply_chars == 500
    await arrive(rig, group_message("x" * (500 if broken == "censor" else 600)), group_message("open"))
    assert await until(lambda: bot.texts) == ["open"]
    async with cured(rig, "addon_failed", "keeps its last config: broken configure"):
        faults.clear()
        await switch(rig, ON | {"max_reply_chars": 600})
    assert rig.hub.addons[broken].config.commands.max_reply_chars == 600

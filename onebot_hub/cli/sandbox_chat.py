"""`onebot-hub agent chat`: the configured agent in a hub of its own, with the sandbox for QQ."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

from agent.abilities.approval.spec import APPROVALS
from agent.abilities.knowledge import spec as knowledge
from agent.core.config import AgentTables, ChatRow, check_model
from agent.core.operations import AGENT, RUN_DETAIL
from agent.core.personas import Personas
from hub.config import KeyedError
from hub.i18n import tr
from hub.onebot.classes import POSTS
from hub.onebot.message import escape
from hub.operations import OPERATOR, Registry
from hub.records import ActionRecord, Record
from observe.operations.catalog import SAY, TURNS
from onebot_hub.backup import copy_database
from onebot_hub.builtin import SPECS
from onebot_hub.cli.agent_tables import usage
from onebot_hub.cli.tables import line
from onebot_hub.config import Config
from onebot_hub.loading import ConfigError, data_folder, load, sandbox_config
from onebot_hub.process import started_hub
from onebot_hub.terms import silence
from storage.folder import DataFolder
from storage.translatable import msg, text_of

USER, GROUP = "10001", "20001"
POLL_S = 0.05
MAX_TYPED_CHARS = 4000


async def talk(path: Path, in_group: bool, model: str, persona: str) -> None:
    """Say each typed line to the agent, and print what it posts, until the input ends."""
    real = load(path)
    config = _in_sandbox(real, path, in_group, model, persona)
    agent = AgentTables.of(config).agent
    chat = f"group:{GROUP}" if in_group else f"private:{USER}"
    with tempfile.TemporaryDirectory(prefix="onebot-hub-chat-") as temporary:
        # A file that does not exist, beside the real one: relative paths hold, and nothing can edit that one.
        own_path = path.with_name(f"{Path(temporary).name}.toml")
        config = config.model_copy(update={"data_dir": temporary})
        own, theirs = DataFolder(Path(temporary)), data_folder(real, path)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(theirs.personas_file, own.personas_file)
        if knowledge.KnowledgeTables.of(config).is_on and (theirs.path / knowledge.FILE).exists():
            copy_database(theirs.path / knowledge.FILE, own.path / knowledge.FILE)
        personas = Personas(own.personas_file)
        if agent.persona not in ("", *personas.all()):
            cure = msg("choose one of: {names}", names=", ".join(personas.all()))
            raise ConfigError(path, "agent.persona", cure)
        name = personas.get(agent.persona)[1].name
        async with started_hub(config, own_path, console=False) as hub:
            hub.stream.subscribe(partial(_print_posts, name))
            greeting = [tr("You are a superuser, talking to {name} ({model}).", name=name, model=agent.model)]
            if in_group:
                greeting.append(tr("Say its name to wake it."))
            line(" ".join([*greeting, tr("/help lists commands; Ctrl-C ends.")]), "dim")
            typed = _typed_lines()
            while (text := await typed.get()) is not None:
                if said := escape(text.strip()[:MAX_TYPED_CHARS]):
                    await hub.operations.run(SAY, OPERATOR, text=said, chat=chat, user=USER)
                    await _report_outcome(hub.operations)


def _in_sandbox(real: Config, path: Path, in_group: bool, model: str, persona: str) -> Config:
    """Return a config with the real one's agent and abilities, and only the sandbox's chat."""
    tables = AgentTables.of(real)
    try:
        check_model("--model", model, tables.providers)
    except KeyedError as error:
        raise ConfigError("--model", "", text_of(error)) from None
    if not (model or tables.agent.model):
        raise ConfigError(path, "agent.model", msg('missing. Name one, such as "deepseek/deepseek-flash"'))
    changes = {
        "model": model or tables.agent.model,
        "persona": persona or tables.agent.persona,
        "groups": [ChatRow(id=GROUP)] if in_group else [],
        "privates": [] if in_group else [ChatRow(id=USER)],
        "upstream": None,
        "mode": "assist",
        "batch_size": 1,  # one person typing would otherwise wait for a batch to fill
        "max_streak": sys.maxsize,
    }
    # The other tables name bots and groups that the sandbox lacks, or would send real alerts.
    names = [name for spec in SPECS if spec.path.startswith("agent.") for name in spec.config.owned()]
    keys = {name: getattr(real, name) for name in names} | {
        "agent": tables.agent.model_copy(update=changes),
        "language": real.language,
        "commands": real.commands.model_copy(update={"superusers": [USER]}),
    }
    return sandbox_config([], None, "", **keys)


def _typed_lines() -> asyncio.Queue[str | None]:
    """Return a queue of the typed lines, then None. A daemon thread reads them, so exiting never waits."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def read() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            # Unbuffered, because Python aborts at exit if a thread still holds sys.stdin's lock.
            for text in open(0, "rb", buffering=0, closefd=False):  # noqa: SIM115
                loop.call_soon_threadsafe(lines.put_nowait, text.decode("utf-8-sig", "replace"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return lines


async def _report_outcome(operations: Registry) -> None:
    """Wait until the agent has dealt with the last message, and print its run or why there was none."""
    last_turn = partial(operations.run, TURNS, OPERATOR, filter="kind:message", limit=1)
    while True:
        await asyncio.sleep(POLL_S)
        if (await operations.run(APPROVALS, OPERATOR))["items"]:
            return  # the run goes on only when /approve is typed
        is_recorded = bool((await last_turn())["items"])
        (chat,) = (await operations.run(AGENT, OPERATOR))["items"]
        if is_recorded and chat["state"] != "running" and not chat["waiting"]:
            break
    (turn,) = (await last_turn())["items"]
    if run_id := turn.get("run"):
        run = await operations.run(RUN_DETAIL, OPERATOR, id=run_id)
        line(f"({', '.join([run['state'], *run['tool_names']])}; {usage(run)})", "dim")
        if run["error"]:
            line(run["error"], "red")
    elif (why := turn["silent"].get("agent", "command")) != "command":
        line(f"({silence(why)})", "dim")


def _print_posts(name: str, records: list[Record]) -> None:
    for record in records:
        if isinstance(record, ActionRecord) and (entry := record.entry) and entry.action in POSTS:
            for row in f"{name if entry.bot == 'agent' else entry.bot}: {entry.text}".splitlines():
                line(row)

"""`onebot-hub chat`: the configured agent in a hub of its own, with the sandbox for QQ."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from agent.core.config import ChatRow, check_model
from agent.core.personas import Personas
from hub.config import KeyedError
from hub.onebot.classes import POSTS
from hub.onebot.message import escape
from hub.operations import OPERATOR
from hub.records import Record
from observe.ledgers.timeline import Outcome, TimelineEntry
from observe.turns.model import SILENCE_WORDS
from onebot_hub import scaffolding
from onebot_hub.backup import copy_database
from onebot_hub.builtin import SPECS
from onebot_hub.cli.agent_tables import usage
from onebot_hub.cli.tables import line
from onebot_hub.config import Config
from onebot_hub.hub import Hub
from onebot_hub.loading import ConfigError, data_dir, load, sandbox_config
from onebot_hub.process import started_hub
from storage.folder import DataFolder

USER, GROUP = "10001", "20001"
POLL_S = 0.05


async def talk(path: Path, in_group: bool, model: str, persona: str) -> None:
    real = load(path)
    config = _in_sandbox(real, path, in_group, model, persona)
    chat = f"group:{GROUP}" if in_group else f"private:{USER}"
    with tempfile.TemporaryDirectory(prefix="onebot-hub-chat-") as temporary:
        # A file that does not exist, beside the real one: relative paths hold, and nothing can edit that one.
        own_path = path.with_name(f"{Path(temporary).name}.toml")
        config = config.model_copy(update={"data_dir": temporary})
        own, theirs = DataFolder(Path(temporary)), DataFolder(data_dir(real, path))
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(theirs.personas_file, own.personas_file)
        if config.knowledge.spaces and theirs.knowledge_file.exists():
            copy_database(theirs.knowledge_file, own.knowledge_file)
        personas = Personas(own.personas_file)
        if config.agent.persona not in ("", *personas.all()):
            raise ConfigError(path, "agent.persona", f"choose one of: {', '.join(personas.all())}")
        name = personas.get(config.agent.persona)[1].name
        async with started_hub(config, own_path, console=False) as hub:
            hub.recorder.watchers.append(lambda records, lines: _print_posts(name, records, lines))
            hint = "Say its name to wake it. " if in_group else ""
            line(
                f"You are a superuser, talking to {name} ({config.agent.model}). "
                f"{hint}/help lists commands; Ctrl-C ends.",
                "dim",
            )
            typed = _typed_lines()
            while (text := await typed.get()) is not None:
                if text.strip():
                    await hub.operations.call(
                        "say", OPERATOR, {"text": escape(text.strip()[:4000]), "chat": chat, "user": USER}
                    )
                    await _report_outcome(hub)


def _in_sandbox(real: Config, path: Path, in_group: bool, model: str, persona: str) -> Config:
    try:
        check_model("--model", model, real.providers)
    except KeyedError as error:
        raise ConfigError("--model", "", str(error)) from None
    if not (model or real.agent.model):
        raise ConfigError(path, "agent.model", 'missing. Name one, such as "deepseek/deepseek-flash"')
    changes = {
        "model": model or real.agent.model,
        "persona": persona or real.agent.persona,
        "groups": [ChatRow(id=GROUP)] * in_group,
        "privates": [ChatRow(id=USER)] * (not in_group),
        "upstream": None,
        "mode": "assist",
        "batch_size": 1,  # one person typing would otherwise wait for a batch to fill
        "max_streak": sys.maxsize,
    }
    return sandbox_config(
        [],
        None,
        "",
        **{
            name: getattr(real, name)
            for name in [
                *scaffolding.agent_sections().model_fields,
                *(name for spec in SPECS for name in spec.config.owned() if name not in ("media", "probe")),
            ]
        }
        | {"agent": real.agent.model_copy(update=changes)},
        language=real.language,
        commands=real.commands.model_copy(update={"superusers": [USER]}),
    )


def _typed_lines() -> asyncio.Queue[str | None]:
    """Read on a thread of its own, which need not end for the program to."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def read() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            # Unbuffered, because Python aborts at exit if a thread still holds sys.stdin's lock.
            for text in open(0, "rb", buffering=0, closefd=False):  # noqa: SIM115
                loop.call_soon_threadsafe(lines.put_nowait, text.decode("utf-8-sig", "replace"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return lines


async def _report_outcome(hub: Hub) -> None:
    while True:
        await asyncio.sleep(POLL_S)
        if (await hub.operations.call("approvals", OPERATOR, {}))["items"]:
            return  # the run goes on only when /approve is typed
        turns = await hub.operations.call("turns", OPERATOR, {"filter": "kind:message", "limit": 1})
        (chat,) = (await hub.operations.call("agent", OPERATOR, {}))["items"]
        if turns["items"] and chat["state"] != "running" and not chat["waiting"]:
            break
    (turn,) = (await hub.operations.call("turns", OPERATOR, {"filter": "kind:message", "limit": 1}))["items"]
    if turn["run"]:
        run = await hub.operations.call("run_detail", OPERATOR, {"id": turn["run"]})
        line(f"({', '.join([run['state'], *run['tool_names']])}; {usage(run)})", "dim")
        if run["error"]:
            line(run["error"], "red")
    elif (why := turn["silent"].get("agent", "command")) != "command":
        line(f"({SILENCE_WORDS[why][1]})", "dim")


def _print_posts(name: str, records: list[Record], lines: list[TimelineEntry | Outcome]) -> None:
    for entry in lines:
        if isinstance(entry, TimelineEntry) and entry.action in POSTS:
            for row in f"{name if entry.bot == 'agent' else entry.bot}: {entry.text}".splitlines():
                line(row)

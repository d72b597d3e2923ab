"""The commands that probe bots, and act as one."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hub.governing.operations import BOT_SWITCH, BOTS_OFF, BotsOff
from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.operations.catalog import CALL, SAY
from observe.operations.results import ActionReply
from onebot_hub.cli import outgoing, pools, rules
from onebot_hub.cli.base import Entry
from onebot_hub.cli.calls import CliCall, run_in, write_new
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.probe_tables import show_capabilities, show_probe
from onebot_hub.cli.tables import aside, line, print_json, table
from onebot_hub.loading import load_document, sandbox_config
from probes import catalog
from probes.catalog import ProbeResult
from probes.replaying import RunOperation
from probes.suites.model import Suite
from probes.suites.running import junit as junit_xml
from probes.suites.running import run_suite
from storage.translatable import edited, msg

CONNECT_WITHIN_S = 30


async def _probe(
    call: CliCall[ProbeResult],
    suite: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=msg("Run the cases of this TOML file. Exits with 1 if any fails.")),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help=msg("With --suite: also write JUnit XML."))
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help=msg("Write a suite from real turns to this new file."))
    ] = None,
    turns: Annotated[
        str, typer.Option("--filter", metavar="FILTER", help=msg("With --record: which turns."))
    ] = "",
    limit: Annotated[int, typer.Option(help=msg("With --record: how many of the newest turns."))] = 200,
    bot_token: Annotated[str, typer.Option(help=msg("With --bot URL: that bot's access token."))] = "",
) -> None:
    if (junit and not suite) or (turns and not record):
        raise OperationError(msg("--junit goes with --suite, and --filter with --record"))
    if record and suite:
        raise OperationError(msg("--record writes a suite and --suite runs one. Give one of them"))
    if record:
        await _record(call, record, turns, limit)
        return
    bot_url = call.arguments.pop("bot") if "://" in call.arguments.get("bot", "") else None
    if suite:
        await _run_suite(call, suite, junit, bot_url, bot_token)
        return
    catalog.PROBE.parse(call.arguments)
    if bot_url:
        async with _own_hub(bot_url, bot_token) as operate:
            call.show(await operate(catalog.PROBE, **call.arguments))
    else:
        call.show(await call.result())


async def _run_suite(
    call: CliCall[ProbeResult], path: Path, report: Path | None, bot_url: str | None, bot_token: str
) -> None:
    suite, overrides = load_document(path, Suite), call.arguments
    if extra := ", ".join(sorted(overrides.keys() - {*catalog.Stage.model_fields, "live"})):
        raise OperationError(msg("{names} cannot go with --suite: the file says what is sent", names=extra))
    if len(suite.bots) > 1 and bot_url:
        bots = " and ".join(suite.bots)
        raise OperationError(msg("{path} has cases for {bots}, but a URL is one bot", path=path, bots=bots))
    if len(suite.bots) > 1 and overrides.get("bot") in suite.bots:
        suite = suite.only_for(overrides["bot"])
    if bot_url:  # which is the one bot, whatever the file calls it
        overrides |= {"bot": None, "upstream": None}
    verdicts = []
    async with _own_hub(bot_url, bot_token) if bot_url else _running_hub(call) as operate:
        async for verdict in run_suite(suite, operate, overrides):
            verdicts.append(verdict)
            if not call.json:
                word = "ERROR" if verdict.is_error else "FAIL" if verdict.differences else "ok"
                line(f"{word:<5} {verdict.label}", "red" if verdict.differences else "")
                for difference in verdict.differences:
                    line(f"      {translate(difference)}")
                for post in verdict.posted:
                    line(f"      ! {translate(post)}", "red")
    failed = sum(1 for verdict in verdicts if verdict.differences)
    if call.json:
        print_json({"items": [asdict(verdict) for verdict in verdicts], "failed": failed})
    else:
        if used := sorted({verdict.isolation for verdict in verdicts} - {""}):
            aside(tr("Isolation: {kinds}", kinds=", ".join(used)))
        line(tr("{passed} passed, {failed} failed", passed=len(verdicts) - failed, failed=failed))
    if report:
        write_new(report, junit_xml(path.stem, verdicts), replace=True)
    if failed:
        raise typer.Exit(1)


async def _record(call: CliCall[ProbeResult], path: Path, turns: str, limit: int) -> None:
    from probes.suites.recording import record_suite

    if extra := ", ".join(sorted(call.arguments.keys() - {"bot", "chat"})):
        raise OperationError(msg("{names} cannot go with --record. Choose turns with --filter", names=extra))
    query: Json = {"filter": turns, "chat": call.arguments.get("chat"), "limit": limit}
    async with _running_hub(call) as operate:
        text, count = await record_suite(operate, query, call.arguments.get("bot"))
    write_new(path, text.encode())
    aside(tr("Wrote {count} cases to {path}", count=count, path=path))


@contextlib.asynccontextmanager
async def _running_hub(call: CliCall[ProbeResult]) -> AsyncIterator[RunOperation]:
    async with call.hub.client() as client:
        client.language = None  # its results go into a suite or into JUnit XML, which programs read
        yield client.run


@contextlib.asynccontextmanager
async def _own_hub(bot_url: str, bot_token: str) -> AsyncIterator[RunOperation]:
    """Run a hub between the sandbox and the bot that `--bot URL` names."""
    from onebot_hub.process import started_hub

    config = sandbox_config([], bot_url, bot_token)
    with tempfile.TemporaryDirectory(prefix="onebot-hub-") as folder:
        async with started_hub(config, Path(folder, "config.toml"), console=False) as hub:
            (link,) = hub.relay.links()
            # In a CI job the bot is usually still starting; a refusal, though, will not change.
            for _ in range(CONNECT_WITHIN_S * 20):
                if link.state == "connected" or "HTTP 4" in link.problem:
                    break
                await asyncio.sleep(0.05)
            if link.state != "connected":
                problem = link.problem or msg("no answer")
                problem = edited(problem, lambda text: text.replace("`token`", "--bot-token"))
                raise OperationError(msg("--bot: {problem}", problem=problem))
            yield run_in(hub.operations)


async def _call_action(call: CliCall[ActionReply]) -> None:
    print_json(reply := await call.result())
    if reply.get("status") == "failed":
        raise typer.Exit(1)


def _show_switched_off(result: BotsOff) -> None:
    if result["items"]:
        line(tr("Switched off:"), "bold")
        table(msg("bot|chat"), [(one["bot"], one["chat"]) for one in result["items"]])
    else:
        line(tr("No bot is switched off."))


probe = command_for(catalog.PROBE, show_probe, run=_probe, words=("text",))

BOT = Entry(
    msg("See what bots get and answer, switch one off, act."),
    children={
        "capabilities": command_for(catalog.CAPABILITIES, show_capabilities, words=("bot",)),
        "capability": command_for(catalog.CAPABILITY, show_capabilities),
        "switch": command_for(BOT_SWITCH, _show_switched_off, words=("bot", "on", "chat")),
        "switches": command_for(BOTS_OFF, _show_switched_off),
        **rules.COMMANDS,
        "call": command_for(CALL, run=_call_action, words=("action", "params")),
        "say": command_for(SAY, print_json),
        "outgoing": outgoing.RULES,
        "paths": outgoing.FOLDERS,
        "pool": pools.GROUP,
    },
)

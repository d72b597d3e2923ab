"""The commands that probe bots."""

import asyncio
import contextlib
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hub.onebot.codec import Json
from hub.operations import OPERATOR, OperationError
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.cli.operations import (
    CliCall,
    TokenOption,
    UrlOption,
    add_command,
    client_for,
    print_json,
    write_new,
)
from onebot_hub.loading import load_document, sandbox_config
from probes import catalog
from probes.replaying import Call

CONNECT_WITHIN_S = 30


async def _probe(asked: CliCall) -> None:
    options, arguments = asked.options, dict(asked.arguments)
    if (options["junit"] and not options["suite"]) or (options["filter"] and not options["record"]):
        raise OperationError("--junit goes with --suite, and --filter with --record")
    if options["record"] and options["suite"]:
        raise OperationError("--record writes a suite and --suite runs one. Give one of them")
    if options["record"]:
        await _record(asked)
        return
    bot_url = arguments.pop("bot") if "://" in arguments.get("bot", "") else None
    if options["suite"]:
        await _run_suite(asked, arguments, bot_url)
        return
    catalog.PROBE.parse(arguments)
    async with _hub(asked, bot_url) as call:
        result = await call("probe", arguments)
    if asked.options["json"]:
        print_json(result)
    else:
        from onebot_hub.cli.probe_tables import show_probe

        show_probe(result)


async def _run_suite(asked: CliCall, overrides: Json, bot_url: str | None) -> None:
    from onebot_hub.cli.tables import line
    from probes.suites.model import Suite
    from probes.suites.running import junit, run_suite

    path: Path = asked.options["suite"]
    suite = load_document(path, Suite)
    if extra := overrides.keys() - {*catalog.Stage.model_fields, "live"}:
        raise OperationError(f"{', '.join(sorted(extra))} cannot go with --suite: the file says what is sent")
    if len(suite.bots) > 1 and bot_url:
        raise OperationError(f"{path} has cases for {' and '.join(suite.bots)}, but a URL is one bot")
    if len(suite.bots) > 1 and overrides.get("bot") in suite.bots:
        suite = suite.only_for(overrides["bot"])
    verdicts = []
    async with _hub(asked, bot_url) as call:
        # With --bot URL there is one bot, whatever the file calls it.
        async for verdict in run_suite(
            suite, call, overrides | ({"bot": None, "upstream": None} if bot_url else {})
        ):
            verdicts.append(verdict)
            if not asked.options["json"]:
                word = "ERROR" if verdict.is_error else "FAIL" if verdict.differences else "ok"
                line(f"{word:<5} {verdict.label}", "red" if verdict.differences else "")
                for difference in verdict.differences:
                    line(f"      {difference}")
                for post in verdict.posted:
                    line(f"      ! {post}", "red")
    failed = sum(bool(verdict.differences) for verdict in verdicts)
    if asked.options["json"]:
        print_json({"items": [asdict(verdict) for verdict in verdicts], "failed": failed})
    else:
        if used := sorted({verdict.isolation for verdict in verdicts} - {""}):
            print(f"Isolation: {', '.join(used)}", file=sys.stderr)
        line(f"{len(verdicts) - failed} passed, {failed} failed")
    if report := asked.options["junit"]:
        write_new(report, junit(path.stem, verdicts), replace=True)
    if failed:
        raise typer.Exit(1)


async def _record(asked: CliCall) -> None:
    from probes.suites.recording import record_suite

    if extra := sorted(asked.arguments.keys() - {"bot", "chat"}):
        raise OperationError(f"{', '.join(extra)} cannot go with --record. Choose turns with --filter")
    query = {
        "filter": asked.options["filter"],
        "chat": asked.arguments.get("chat"),
        "limit": asked.options["limit"],
    }
    async with _hub(asked, None) as call:
        text, count = await record_suite(call, query, asked.arguments.get("bot"))
    write_new(asked.options["record"], text.encode())
    print(f"Wrote {count} cases to {asked.options['record']}", file=sys.stderr)


@contextlib.asynccontextmanager
async def _hub(asked: CliCall, bot_url: str | None) -> AsyncIterator[Call]:
    """The running hub; or, for `--bot URL`, one of its own with the sandbox for QQ."""
    if bot_url is None:
        async with asked.client() as client:
            yield lambda name, arguments: client.call(name, **arguments)
        return
    from onebot_hub.process import started_hub

    config = sandbox_config([], bot_url, asked.options["bot_token"])
    with tempfile.TemporaryDirectory(prefix="onebot-hub-") as folder:
        async with started_hub(config, Path(folder, "config.toml"), console=False) as hub:
            (link,) = hub.relay.links()
            # In a CI job the bot is usually still starting; a refusal, though, will not change.
            for _ in range(CONNECT_WITHIN_S * 20):
                if link.state == "connected" or "HTTP 4" in link.problem:
                    break
                await asyncio.sleep(0.05)
            if link.state != "connected":
                raise OperationError(
                    f"--bot: {link.problem or 'no answer'}".replace("`token`", "--bot-token")
                )
            yield lambda name, arguments: hub.operations.call(name, OPERATOR, arguments)


def _file(description: str) -> tuple[Any, None]:
    return Annotated[Path | None, typer.Option(metavar="FILE", help=description)], None


add_command(
    catalog.PROBE,
    _probe,
    ("text",),
    suite=_file("Run the cases of this TOML file. Exits with 1 if any fails."),
    junit=_file("With --suite: also write JUnit XML."),
    record=_file("Write a suite from real turns to this new file."),
    filter=(Annotated[str, typer.Option(help="With --record: which turns.")], ""),
    limit=(Annotated[int, typer.Option(help="With --record: how many of the newest turns.")], 200),
    bot_token=(Annotated[str, typer.Option(help="With --bot URL: that bot's access token.")], ""),
)
add_command(catalog.CAPABILITIES, positional=("bot",))
add_command(catalog.CAPABILITY, positional=("bot", "command"))


@cli.command()
def mcp(
    allow_send: Annotated[
        bool, typer.Option("--allow-send", help="Also offer the tools that send or change.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    url: UrlOption = None,
    token: TokenOption = "",
) -> None:
    """Serve the operations to an MCP client, over stdio. Reading and probing only, by default."""
    client = client_for(config, url, token, patience_s=20)
    from onebot_hub.mcp import serve

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(client, allow_send))

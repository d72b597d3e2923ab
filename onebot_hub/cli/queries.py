"""The commands that ask a hub, or its history."""

import asyncio
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hub.config import LinkConfig, UpstreamConfig
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.terminal import printable
from observe.findings import Finding
from observe.operations import catalog
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli, require_terminal
from onebot_hub.cli.operations import (
    CliCall,
    TokenOption,
    UrlOption,
    add_command,
    call_patiently,
    client_for,
    print_json,
    write_new,
)
from onebot_hub.loading import data_dir, language_of, load
from storage.encoding import encode_lines
from storage.folder import DataFolder


@cli.command()
def tui(config: ConfigOption = DEFAULT_CONFIG, url: UrlOption = None, token: TokenOption = "") -> None:
    """Open the inspector, on a running hub or on a stopped one's history."""
    client = client_for(config, url, token, patience_s=2)
    require_terminal()
    from onebot_hub.process import stop_signals
    from onebot_hub.tui.app import Inspector

    async def inspect() -> None:
        async with client:
            inspector = Inspector(client, language_of(config))
            with stop_signals() as stop:  # so that being ended from outside restores the terminal
                leaving = asyncio.create_task(stop.wait())
                leaving.add_done_callback(lambda _: inspector.exit() if stop.is_set() else None)
                await inspector.run_async()

    asyncio.run(inspect())


async def _export(asked: CliCall) -> None:
    async with asked.client() as client:
        result = await call_patiently(client, asked)
    output: Path | None = asked.options["output"]
    if asked.options["json"]:
        print_json(result)
    elif output:
        write_new(output, encode_lines(result["items"]))
        print(f"Wrote {len(result['items'])} records to {output}", file=sys.stderr)
    else:
        for item in result["items"]:
            print_json(item)
    if result["next_before"]:
        print(f"There is more: raise --limit, or add --before {result['next_before']}", file=sys.stderr)
    if "hint" in result:
        print(printable(result["hint"]), file=sys.stderr)


async def _doctor(asked: CliCall) -> None:
    from observe.admin.client import HubDownError

    try:
        async with asked.client() as client:
            result = await client.call("doctor")
    except HubDownError:
        if asked.options["url"]:
            raise
        result = await _examine_stopped(asked.options["config"])
    except OperationError as error:
        cure = "Give the url and token in [admin] of the config that the hub runs on"
        result = {"items": [asdict(Finding("error", "admin", str(error), cure, code="admin_refused"))]}
    asked.show(result)
    if any(finding["level"] == "error" for finding in result["items"]):
        raise typer.Exit(1)


async def _examine_stopped(path: Path) -> Json:
    from observe import doctor
    from onebot_hub import checks

    config = load(path)
    endpoints: list[UpstreamConfig | LinkConfig] = [
        *config.upstream,
        *(link for link in config.downstream if link.enabled),
    ]
    targets = [(one.name, one.address) for one in endpoints if one.type in ("ws-dial", "http-post")]
    listeners = [(key, address) for key, _, address in config.listeners()]
    findings = await doctor.check_stopped(listeners, targets, {one.name: one.ca_file for one in endpoints})
    findings += doctor.check_config(config.upstream, config.downstream, config.broadcast)
    folder = DataFolder(data_dir(config, path))
    findings += checks.check_config(config, folder)
    findings += await asyncio.to_thread(checks.check_folder, config, folder)
    return {"items": [asdict(finding) for finding in findings]}


async def _call(asked: CliCall) -> None:
    async with asked.client() as client:
        reply = await client.call("call", **asked.arguments)
    print_json(reply)
    if reply.get("status") == "failed":
        raise typer.Exit(1)


for _operation in (catalog.STATUS, *catalog.VIEWS, catalog.STATS):
    add_command(_operation, positional=("filter",))
add_command(catalog.CHATS)
add_command(
    catalog.EXPORT,
    _export,
    ("filter",),
    output=(Annotated[Path | None, typer.Option(metavar="FILE", help="Write to this new file.")], None),
)
add_command(catalog.DOCTOR, _doctor)
add_command(catalog.CALL, _call, ("action", "params"))
add_command(catalog.SAY, positional=("text",))

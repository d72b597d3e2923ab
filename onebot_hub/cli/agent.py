"""The commands that look at the agent, or talk to it."""

import contextlib
from typing import Annotated

import typer

from agent.core import catalog
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.cli.operations import CliCall, add_command, print_json


async def call_and_show(asked: CliCall) -> None:
    async with asked.client() as client:
        result = await client.call(asked.operation.name, **asked.arguments)
    if asked.options["json"]:
        print_json(result)
    else:
        from onebot_hub.cli.agent_tables import SHOW

        SHOW[asked.operation.name](result)


@cli.command()
def chat(
    group: Annotated[
        bool, typer.Option("--group", help="Talk in a group, where it answers only when addressed.")
    ] = False,
    model: Annotated[str, typer.Option(help="Instead of agent.model, as provider/model.")] = "",
    persona: Annotated[str, typer.Option(help="Instead of agent.persona.")] = "",
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Talk to the configured agent in the sandbox. The model is really called; nothing reaches QQ."""
    from onebot_hub.chat import talk
    from onebot_hub.process import run_loop

    with contextlib.suppress(KeyboardInterrupt):
        run_loop(talk(config, group, model, persona))


add_command(catalog.AGENT, call_and_show)
add_command(catalog.RUNS, call_and_show)
add_command(catalog.RUN_DETAIL, call_and_show, ("id",))
add_command(catalog.CANCEL, call_and_show, ("id",))

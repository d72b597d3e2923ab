"""The command that writes a first config file."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.base import DEFAULT_CONFIG, ConfigOption, cli, has_terminal


@cli.command()
def init(
    config: ConfigOption = DEFAULT_CONFIG,
    napcat: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Start from NapCat's onebot11_<QQ>.json, or its folder."),
    ] = None,
    nonebot: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Start from NoneBot's .env, or its folder.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Ask nothing, as without a terminal.")] = False,
) -> None:
    """Write a config file, and say what to change in NapCat or NoneBot. Their files are only read."""
    from app.init.napcat import read_napcat
    from app.init.nonebot import read_nonebot
    from app.init.questions import ask
    from app.init.writing import Answers, refuse_existing, write_config

    refuse_existing(config)
    answers = Answers(read_napcat(napcat) if napcat else None, read_nonebot(nonebot) if nonebot else None)
    if has_terminal() and not yes:
        ask(answers)
    elif answers.nonebot:
        answers.superusers = answers.nonebot.qq_superusers
    print(write_config(config, answers), end="")

"""The command that writes a first config file."""

from pathlib import Path
from typing import Annotated

import typer

from hub.i18n import tr
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, command, has_terminal
from storage.translatable import msg


@command(msg("Write a config file, and say what to set in QQ and NoneBot."))
def init(
    config: ConfigOption = DEFAULT_CONFIG,
    implementation: Annotated[
        Path | None,
        typer.Option(
            "--napcat",
            "--llonebot",
            "--lagrange",
            metavar="PATH",
            help=msg(
                "Start from the config file of NapCat, LLOneBot or Lagrange, or its folder. It is only read."
            ),
        ),
    ] = None,
    nonebot: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help=msg("Start from NoneBot's .env or (NoneBot 1) config.py, or its folder. It is only read."),
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help=msg("A setting of that NoneBot's, as in PORT=8080. Repeatable."),
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help=msg("Ask nothing, as without a terminal."))] = False,
) -> None:
    from onebot_hub.init.implementation import read_implementation
    from onebot_hub.init.nonebot import SETTABLE, read_nonebot
    from onebot_hub.init.questions import ask, ask_setting
    from onebot_hub.init.writing import Answers, refuse_existing, write_config

    given = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not (nonebot and equals and key.upper() in SETTABLE):
            cause = tr("give --nonebot, and KEY=VALUE with one of {keys}", keys=", ".join(SETTABLE))
            raise typer.BadParameter(cause, param_hint="--set")
        given[key.upper()] = value
    refuse_existing(config)
    may_ask = has_terminal() and not yes
    answers = Answers(
        read_implementation(implementation) if implementation else None,
        read_nonebot(nonebot, ask_setting if may_ask else None, given) if nonebot else None,
    )
    if may_ask:
        ask(answers)
    elif answers.nonebot:
        answers.superusers = answers.nonebot.superusers
    print(write_config(config, answers), end="")

"""The commands that write a config file from another program's."""

from pathlib import Path
from typing import Annotated

import typer

from hub.config import checked_token
from hub.i18n import translate
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, Entry, command
from storage.translatable import msg, text_of


def _token(given: str) -> str:
    try:
        return checked_token(given)
    except ValueError as error:
        raise typer.BadParameter(translate(text_of(error))) from None


ForceOption = Annotated[
    bool, typer.Option("--force", help=msg("Replace the config file, and the files of its long lists."))
]
TokenOption = Annotated[str, typer.Option(callback=_token, help=msg("The token that is set in NapCat."))]


@command(msg("Write a config file from BotShepherd's folder."))
def botshepherd(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help=msg("Its folder. It is only read."))],
    config: ConfigOption = DEFAULT_CONFIG,
    token: TokenOption = "",
    force: ForceOption = False,
) -> None:
    from onebot_hub.importing.botshepherd import plan_botshepherd
    from onebot_hub.importing.writing import write_plan

    print(write_plan(plan_botshepherd(folder, token), config, force), end="")


@command(msg("Write a config file from OneBotFilter's."))
def onebotfilter(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=msg("Its config.yaml. It is only read."))],
    config: ConfigOption = DEFAULT_CONFIG,
    token: TokenOption = "",
    force: ForceOption = False,
) -> None:
    from onebot_hub.importing.onebotfilter import plan_onebotfilter
    from onebot_hub.importing.writing import write_plan

    print(write_plan(plan_onebotfilter(file, token), config, force), end="")


GROUP = Entry(
    msg("Move from BotShepherd or OneBotFilter."),
    children={"botshepherd": botshepherd, "onebotfilter": onebotfilter},
)

"""The command line. Each command imports what it needs when it runs, which keeps `run` small."""

import importlib
import io
import sys

from hub.operations import OperationError
from hub.terminal import printable
from onebot_hub.cli.base import cli
from onebot_hub.loading import ConfigError

MODULES = (
    "running",
    "init",
    "queries",
    "probing",
    "agent",
    "approval",
    "managing",
    "memory",
    "recall",
    "knowledge",
    "stickers",
    "official",
    "web",
    "backup",
    "storage",
)
"""Each adds its commands when imported, and this is their order in the help."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows a pipe would get the ANSI code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    # The other commands would stay in a running hub's memory for nothing.
    for module in MODULES[:1] if sys.argv[1:2] == ["run"] else MODULES:
        importlib.import_module(f"onebot_hub.cli.{module}")
    try:
        cli(prog_name="onebot-hub")
    except (ConfigError, OperationError) as error:
        sys.exit(f"error: {printable(str(error))}")

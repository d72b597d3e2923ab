"""Reads NoneBot 2's `.env` files as it does."""

import io
import os
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from onebot_hub.init.sources import read_source
from onebot_hub.init.values import Assumed, Unknown
from onebot_hub.loading import ConfigError
from storage.translatable import msg

WHAT_TO_GIVE = msg("Give NoneBot 2's .env or NoneBot 1's config.py, or its folder")


def keys_of(file: Path) -> dict[str, Any]:
    """Return the file's values by their keys in upper case. One may be `Unknown` or `Assumed`."""
    text = read_source(file)
    lines = list(parse_stream(io.StringIO(text)))
    if ".env" not in file.name and (bad := next((one for one in lines if one.error), None)):
        cause = msg("line {line} is not KEY=value. {cure}", line=bad.original.line, cure=WHAT_TO_GIVE)
        raise ConfigError(file, "", cause)
    values: dict[str, Any] = dict(dotenv_values(stream=io.StringIO(text)))
    earlier = set(os.environ)
    for line in filter(lambda one: one.key, lines):
        key = str(line.key)
        for part in parse_variables(line.value or ""):
            if not isinstance(part, Variable) or part.name in earlier:
                continue
            if part.default is None:  # dotenv gives it as empty, though the bot's environment may have it
                cause = msg("it needs the variable {name}, which is not set here", name=part.name)
                values[key] = Unknown(file, cause)
            elif isinstance(values[key], str):
                values[key] = Assumed(values[key], part.name, msg("the default in {name}", name=file.name))
        earlier.add(key)
    return {key.upper(): value for key, value in values.items() if value is not None}

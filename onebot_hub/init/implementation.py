"""Finds a QQ implementation's config file, and tells by its content whose it is."""

import re
from pathlib import Path

import json5

from onebot_hub.init.connections import Implementation
from onebot_hub.init.lagrange import read_lagrange
from onebot_hub.init.llonebot import read_llonebot
from onebot_hub.init.napcat import read_napcat
from onebot_hub.init.sources import read_source
from onebot_hub.loading import ConfigError
from storage.translatable import msg

FILES = msg("NapCat's onebot11_<QQ>.json, LLOneBot's config_<QQ>.json or Lagrange's appsettings.json")

_PATTERNS = (
    *(f"{folder}onebot11_*.json" for folder in ("", "config/")),
    *(f"{folder}config_[0-9]*.json" for folder in ("", "data/", "llbot/data/", "bin/llbot/data/")),
    "appsettings.json",
)


def read_implementation(path: Path) -> Implementation:
    """Read the file, or the one such file in the program's folder."""
    path = _only_file_in(path) if path.is_dir() else path
    try:
        document = json5.loads(read_source(path))  # all three programs allow comments and trailing commas
    except (ValueError, RecursionError) as error:
        cause = msg("not valid JSON: {cause}. Give {files}", cause=_json_mistake(error), files=FILES)
        raise ConfigError(path, "", cause) from None
    keys = document if isinstance(document, dict) else {}
    if isinstance(keys.get("network"), dict):
        found = read_napcat(keys["network"], path)
    elif isinstance(keys.get("ob11"), dict):
        found = read_llonebot(keys, path)
    elif any(key.lower() in ("implementations", "implementation") for key in keys):
        found = read_lagrange(keys, path)
    else:
        cause = msg('it has no "network" part, nor "ob11" or "Implementations". Give {files}', files=FILES)
        raise ConfigError(path, "", cause)
    if not (found.clients or found.servers):
        cause = msg("no WebSocket entry is switched on")
        if found.http:
            cause = msg(
                "{cause}, and HTTP entries cannot be carried over (see docs/guide/connect-bots.md)",
                cause=cause,
            )
        raise ConfigError(path, "", msg("{cause}. Start without this file", cause=cause))
    return found


def _json_mistake(error: Exception) -> str:
    """Return json5's message, translatable if it has the usual form."""
    text = str(error).replace("<string>:", "line ")
    found = re.fullmatch(r"line (\d+) Unexpected (.+) at column (\d+)", text, re.DOTALL)
    if not found:
        return text
    line, what, column = found.groups()
    what = msg("end of input") if what == "end of input" else what
    return msg("line {line} Unexpected {what} at column {column}", line=line, what=what, column=column)


def _only_file_in(folder: Path) -> Path:
    found = sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))
    if len(found) > 1:
        cause = msg("it has several accounts. Give one of: {files}", files=", ".join(map(str, found)))
        raise ConfigError(folder, "", cause)
    if not found:
        cause = msg("it has none of {files}. Give the file, or the folder that holds it", files=FILES)
        raise ConfigError(folder, "", cause)
    return found[0]

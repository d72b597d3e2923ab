"""Works out which language the person at the terminal reads."""

import codecs
import contextlib
import os
import re
import sys
import tomllib
from pathlib import Path

from hub.i18n import Language
from onebot_hub.cli.base import DEFAULT_CONFIG
from onebot_hub.loading import ConfigError, expand_variables

LANGUAGE_VARIABLE = "ONEBOT_HUB_LANGUAGE"


def operator_language(config: Path) -> Language:
    """Return the language that the variable names, or else the config file, or else the system."""
    return _known(os.environ.get(LANGUAGE_VARIABLE, "")) or _known(_stated_in(config)) or _system_language()


def config_path(words: list[str]) -> Path:
    """Return the file that `--config` names. Help and usage errors need it before the words are parsed."""
    path = DEFAULT_CONFIG
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == "--":
            break
        if word == "--config":
            path = Path(following)
        elif word.startswith("--config="):
            path = Path(word.removeprefix("--config="))
    return path


def _known(locales: str) -> Language | None:
    """Return the first language that the hub speaks in a value such as `zh_CN.UTF-8` or `fr:en`."""
    if found := re.search(r"(?:^|:)(zh|en)(?![a-z])", locales.strip().lower()):
        return "zh" if found[1] == "zh" else "en"
    return None


def _stated_in(config: Path) -> str:
    """Return the file's `language`. A broken file is read too, so that its error comes in that language."""
    try:
        content = config.read_bytes() if config.is_file() else b""  # a pipe can be read only once
    except OSError:
        return ""
    text = content.decode("utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
    with contextlib.suppress(tomllib.TOMLDecodeError, ConfigError):
        return str(expand_variables(tomllib.loads(text).get("language", ""), (), config))
    above_tables = re.split(r"(?m)^\s*\[", text)[0]
    found = re.search(r"(?m)^\s*language\W+(\w+)", above_tables)
    return found[1] if found else ""


def _system_language() -> Language:
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        if locales := os.environ.get(name):
            return _known(locales) or "en"
    if sys.platform == "win32":
        import ctypes

        primary_language = ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF
        return "zh" if primary_language == 0x04 else "en"
    return "en"

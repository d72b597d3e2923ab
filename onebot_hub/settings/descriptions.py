"""The descriptions of the config keys in the hub's language."""

import functools
import tomllib
from collections.abc import Callable
from importlib.resources import files

from hub.i18n import Language


@functools.cache
def chinese() -> dict[str, str]:
    """By the English text, so that a reworded description is shown as it is, and never an outdated one."""
    return tomllib.loads(
        files("onebot_hub.settings").joinpath("descriptions.zh.toml").read_text(encoding="utf-8")
    )


def translator(language: Language) -> Callable[[str], str]:
    known = chinese() if language == "zh" else {}
    return lambda english: known.get(english, english)

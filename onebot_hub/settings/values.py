"""Converts config values to and from the text that people type."""

import contextlib
import json
import re
import tomllib
import unicodedata
from typing import Any

from pydantic import JsonValue, TypeAdapter

from onebot_hub.settings.shapes import Shape
from storage.toml_edit import inline
from storage.translatable import msg

_COMMAS = re.compile("[,，、]")
_NUMBER = re.compile(r"[1-9][0-9]{0,17}")
_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


def as_typed(shape: Shape, value: Any) -> str:
    """Return the text that `read_typed` turns into `value`."""
    if isinstance(value, str) and shape.kind != "any":
        return value
    if shape.kind == "list" and isinstance(value, list):
        joined = ", ".join(map(str, value))
        if value and not joined.startswith("[") and _split(joined) == list(map(str, value)):
            return joined
    return inline(value).as_string()


def read_typed(shape: Shape, name: str, text: str) -> Any:
    """Return the value that typed `text` means. Raises ValueError, which never quotes the text."""
    narrow = unicodedata.normalize("NFKC", text).strip()  # as a Chinese input method types digits
    match shape.kind:
        case "integer" | "number":
            for kind in (int, float):
                with contextlib.suppress(ValueError):
                    return kind(narrow)
            raise ValueError(msg("must be a number"))
        case "boolean":
            if narrow.lower() not in ("true", "false"):
                raise ValueError(msg("must be true or false"))
            return narrow.lower() == "true"
        case "choice":
            return next((choice for choice in shape.choices if str(choice) == narrow), narrow)
        case "list" if not narrow.startswith("["):
            return [_unquoted(item) for item in _split(text)]
        case "list" | "any":
            return _literal(text.strip())
    if name.endswith("id") and not shape.is_secret:
        return _unquoted(narrow)
    return text.strip() if shape.is_secret or name.endswith(("url", "model", "name")) else text


def _split(text: str) -> list[str]:
    return [item.strip() for item in _COMMAS.split(text) if item.strip()]


def _unquoted(text: str) -> str | int:
    """Return a QQ number as an integer, so that it is written without quotes, and other text as it is."""
    narrow = unicodedata.normalize("NFKC", text) if text.isdecimal() else text
    return int(narrow) if _NUMBER.fullmatch(narrow) else text


def _literal(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return _JSON.validate_python(json.loads(text))
    with contextlib.suppress(ValueError, RecursionError):
        [value] = tomllib.loads(f"value = {text}").values()
        return _JSON.validate_python(value)
    if text.startswith(("[", "{")):
        raise ValueError(
            msg(
                "neither TOML nor JSON. Write it like {a_list} or {a_table}",
                a_list='["a", "b"]',
                a_table='{ type = "disabled" }',
            )
        )
    return text

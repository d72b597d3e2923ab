"""Reads another program's JSON and YAML files into models, and names the key of each mistake."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import orjson
import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from hub.config import Id
from onebot_hub.init.sources import read_bytes, socket_url
from onebot_hub.loading import ConfigError, dotted_key, explain
from storage.translatable import msg

MAX_JSON_KIB = 8192
MAX_YAML_KIB = 1024
MAX_DEPTH = 20
MAX_VALUES = 300_000
"""In a YAML file, counted with every alias written out."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_YAML_TAG = "tag:yaml.org,2002:"


class Keys(BaseModel):
    """A table of the other program's. A key that is null counts as absent, and unknown ones are kept."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {key: value for key, value in table.items() if value is not None}

    def unknown_keys(self) -> Iterator[str]:
        """Yield the keys that the model does not name, in the tables below it too."""
        yield from self.model_extra or ()
        for name, info in type(self).model_fields.items():
            if isinstance(table := getattr(self, name), Keys):
                yield from (f"{info.alias or name}.{key}" for key in table.unknown_keys())


class EmptyFileError(ConfigError):
    """The file has no settings, as after a power cut."""


def plain_url(url: str) -> str:
    """Return the WebSocket URL in ASCII, with what follows its port escaped as it is when it is dialed."""
    url = unicodedata.normalize("NFKC", url).strip()
    if url.isprintable() and (parts := re.fullmatch(r"(\w+://[^/?]*)(.*)", url)):
        if "@" in parts[1]:
            raise ValueError(msg("the hub cannot send a user name and password. Take them out of the URL"))
        url = parts[1] + re.sub(r"[^!-~]+", lambda found: quote(found[0]), parts[2])
    return socket_url(url)


def _without_placeholders(ids: object) -> object:
    """Leave out 0, -1, blanks and overlong numbers. Both programs accept them, and they fit nobody."""
    if not isinstance(ids, list):
        return ids
    return [one for one in ids if not re.fullmatch(r"0*|-[0-9]+|[1-9][0-9]{18,}", str(one).strip())]


Model = TypeVar("Model", bound=Keys)
Url = Annotated[str, AfterValidator(plain_url)]
Ids = Annotated[
    list[Id], BeforeValidator(_without_placeholders), AfterValidator(lambda ids: list(dict.fromkeys(ids)))
]
Mode = BeforeValidator(lambda mode: mode.strip().lower() if isinstance(mode, str) else mode)


def read_json(path: Path, model: type[Model]) -> Model:
    try:
        document = orjson.loads(_text(path, MAX_JSON_KIB))
    except orjson.JSONDecodeError as error:
        cause = msg(
            "not valid JSON, or nested too deeply, at line {line}, column {column}",
            line=error.lineno,
            column=error.colno,
        )
        raise ConfigError(path, "", cause) from None
    return _validated(document, path, model)


def read_yaml(path: Path, model: type[Model]) -> Model:
    """Read it as Go's viper does: the first document, keys in any case, and a bare `on` as text."""
    text = _text(path, MAX_YAML_KIB)
    try:
        _check_depth(text, path)
        root = next(yaml.compose_all(text, _LOADER), None)
    except yaml.MarkedYAMLError as error:
        place = error.problem_mark
        cause = msg(
            "not valid YAML at line {line}, column {column}: {problem}",
            line=place.line + 1,
            column=place.column + 1,
            problem=", ".join(filter(None, [error.context, error.problem])),
        )
        raise ConfigError(path, "", cause) from None
    except yaml.YAMLError:
        raise ConfigError(path, "", msg("not valid YAML: it has a control character")) from None
    return _validated(root and _Expansion(path).value_of(root), path, model)


def _text(path: Path, max_kib: int) -> str:
    content = read_bytes(path, max_kib)
    if not content.strip(b"\0 \t\r\n"):
        raise EmptyFileError(path, "", msg("it holds no settings, so it is not the right file"))
    try:
        return content.decode(json.detect_encoding(content))  # Windows writes a BOM, and UTF-16
    except UnicodeDecodeError:
        cause = msg("the file is not UTF-8. In Notepad: Save As, encoding UTF-8")
        raise ConfigError(path, "", cause) from None


def _validated(document: Any, path: Path, model: type[Model]) -> Model:
    if not isinstance(document, dict):
        raise ConfigError(path, "", msg("it holds no settings, so it is not the right file"))
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise ConfigError(path, dotted_key(first["loc"]), explain(first, model)[1]) from None


def _too_deep(path: Path) -> ConfigError:
    return ConfigError(path, "", msg("it is nested more than {depth} deep", depth=MAX_DEPTH))


def _check_depth(text: str, path: Path) -> None:
    """Refuse deep nesting before the composer, which would overflow the C stack on it."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _too_deep(path)
        if isinstance(event, yaml.DocumentEndEvent):
            return


class _Expansion:
    """Turns YAML's nodes into dicts, lists and text, and stops when aliases multiply them."""

    def __init__(self, path: Path) -> None:
        self._path, self._values, self._characters = path, 0, 0

    def value_of(self, node: Any, depth: int = 0) -> Any:
        is_scalar = isinstance(node, yaml.ScalarNode)
        self._values += 1
        self._characters += len(node.value) if is_scalar else 0
        if self._values > MAX_VALUES or self._characters > 4 * 1024 * MAX_YAML_KIB:
            raise ConfigError(self._path, "", msg("it is too large once its YAML aliases are written out"))
        if depth > MAX_DEPTH:
            raise _too_deep(self._path)
        if is_scalar:
            return None if node.tag == f"{_YAML_TAG}null" else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.value_of(item, depth + 1) for item in node.value]
        return self._table(node, depth + 1)

    def _table(self, node: Any, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = str(self.value_of(key_node, depth)).lower(), self.value_of(value_node, depth)
            if key_node.tag == f"{_YAML_TAG}merge":
                for table in value if isinstance(value, list) else [value]:
                    merged = table | merged if isinstance(table, dict) else merged
            elif key in own:
                cause = msg("given twice, the second time at line {line}", line=key_node.start_mark.line + 1)
                raise ConfigError(self._path, key[:60], cause)
            else:
                own[key] = value
        return merged | own

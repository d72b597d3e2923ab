"""Reads the config file, and turns each way that can go wrong into one sentence with a cure."""

import difflib
import errno
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hub.config import KeyedError
from hub.i18n import Language
from hub.net.address import ListenError
from onebot_hub.config import Config

VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_OTHER_NAMES = {
    "access_token": "token",
    "host": "url",
    "port": "url",
    "address": "url",
    "bots": "downstream",
    "expect": "text",
    "contains": "text",
}

WHEREABOUTS = ("data_dir", "admin")
"""All that a command needs to find its hub."""

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]


class ConfigError(Exception):
    def __init__(self, path: Path | str, key: str, cure: str) -> None:
        super().__init__(": ".join(filter(None, (str(path), key, cure))))


def load(path: Path, only: tuple[str, ...] = ()) -> Config:
    """With `only`, other keys are passed over, so that a mistake or an unset variable in them is none."""
    if not path.exists():
        raise ConfigError(path, "", "no such file. Write one with `onebot-hub init`, or give --config")
    if not only:
        config = load_document(path, Config)
        config.register_secrets()
        return config
    document = {key: value for key, value in _read(path).items() if key in only}
    return _validated(document | {"upstream": [{"type": "sandbox"}]}, path, Config)


def language_of(path: Path) -> Language:
    """For an inspector, until a running hub tells its own."""
    try:
        return load(path, only=("language",)).language
    except ConfigError:
        return "zh"


def load_document(path: Path, model: type[Model]) -> Model:
    return _validated(_read(path), path, model)


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(path, "", "the file is not UTF-8. In Notepad: Save As, encoding UTF-8") from None
    except OSError as error:
        raise ConfigError(path, "", f"cannot be read: {error.strerror}") from None
    try:
        return tomllib.loads(text + "\n")  # or a mistake on the last line has no line number
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(path, "", f"not valid TOML: {error}. {_toml_hint(text, str(error))}") from None


def _validated(document: dict[str, Any], path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(expand_variables(document, (), path))
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the spelling is the cause.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise ConfigError(path, *explain(first, model)) from None


def sandbox_config(links: list[dict[str, Any]], bot_url: str | None, bot_token: str, **keys: Any) -> Config:
    """For a hub with no file: the sandbox, free ports, and the bot that `--bot` names."""
    own = [{"name": "mybot", "type": "ws-dial", "url": bot_url, "token": bot_token}] if bot_url else []
    tables = {
        "admin": {"url": "http://127.0.0.1:0"},
        "upstream": [{"type": "sandbox"}],
        "downstream": links + own,
    }
    try:
        return Config.model_validate(tables | keys)
    except ValidationError as error:
        raise ConfigError("--bot", "", explain(error.errors()[0], Config)[1]) from None


def data_dir(config: Config, path: Path) -> Path:
    return path.absolute().parent / Path(config.data_dir).expanduser()


def listen_failure(error: ListenError, config: Config, path: Path) -> ConfigError:
    address = error.address
    key = next(key for key, _, other in config.listeners() if other == address)
    if error.cause.errno in (errno.EADDRINUSE, 10048):
        cure = f"port {address.port} is already in use. Stop the program that has it, or choose another port"
    elif isinstance(error.cause, PermissionError):
        cure = f"the system does not allow port {address.port}. Choose another, above 1024"
    else:
        cure = (
            f"cannot listen on {address.host}. Use an address of this machine, such as 127.0.0.1 or 0.0.0.0"
        )
    return ConfigError(path, key, cure)


def expand_variables(value: Any, location: Location, path: Path) -> Any:
    def lookup(found: re.Match[str]) -> str:
        if found[1]:  # $${NAME} is how to write ${NAME} itself
            return found[0][1:]
        if found[2] not in os.environ:
            cure = f"the environment variable {found[2]} is not set. Write the value here, or set it"
            cure += " and start the hub anew"
            raise ConfigError(path, dotted_key(location), cure)
        return os.environ[found[2]]

    if isinstance(value, dict):
        return {key: expand_variables(item, (*location, key), path) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_variables(item, (*location, index), path) for index, item in enumerate(value)]
    return VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _toml_hint(text: str, message: str) -> str:
    number = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1 if number else -1].partition("#")[0]
    if re.search("[“”‘’，：＝【】\u3000]", line):
        return "That line has full-width punctuation or spaces: type them again in English input mode"
    if "\xa0" in line:
        return "That line has a no-break space, as text copied from a web page does: type its spaces again"
    if "\\" in line:
        return "A backslash needs 'single quotes' around its text, as in 'D:\\hub' or 're:\\d+'"
    if "twice" in message or "overwrite" in message:
        return "Give each key once, and start each upstream or link with [[double brackets]]"
    return 'Text needs "quotes", and true and false are lower case'


def dotted_key(location: Location) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def explain(detail: ErrorDetails, root: type[BaseModel]) -> tuple[str, str]:
    location, key = detail["loc"], dotted_key(detail["loc"])
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, KeyedError):
        return dotted_key((*location, cause.key)), str(cause)
    if cause is not None:
        return key, str(cause)
    match detail["type"]:
        case "extra_forbidden":
            return key, f"unknown key. {_nearest(location, root)}"
        case "missing" | "too_short" if key == "upstream":
            return key, 'missing. Add an [[upstream]] table, with type = "ws-listen" for NapCat'
        case "missing" if key == "case":
            return key, "missing. Add a [[case]] table"
        case "missing":
            return key, "missing. Add it to this table"
        case "list_type" if key in ("upstream", "downstream", "case"):
            return key, f"start each one with double brackets: [[{key}]]"
        case "list_type":
            return key, "must be a list in square brackets, even with one item"
        case "string_type":
            return key, 'must be text in "quotes"'
        case "model_type":
            return key, "must be a table"
    return key, detail["msg"].replace("Input should", "must")


def _nearest(location: Location, root: type[BaseModel]) -> str:
    model, is_name = root, False
    for part in location[:-1]:
        if is_name:  # the user's own, as in [providers.NAME]
            is_name = False
        elif isinstance(part, str):
            annotation = model.model_fields[part].annotation
            model, is_name = next(_models_in(annotation)), get_origin(annotation) is dict
    key, known = str(location[-1]), list(model.model_fields)
    if len(location) > 1 and key in root.model_fields and not _is_table(root, key):
        return "It belongs at the top of the file, above the first [table]"
    nearest = difflib.get_close_matches(_OTHER_NAMES.get(key, key.lower()), known, 1)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"The keys here: {', '.join(known)}"


def _is_table(model: type[BaseModel], key: str) -> bool:
    return any(_models_in(model.model_fields[key].annotation))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)

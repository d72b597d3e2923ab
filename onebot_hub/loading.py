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
from hub.library_messages import mark
from hub.net.address import ListenError
from hub.validation import validation_message
from onebot_hub.config import Config
from storage.folder import DataFolder
from storage.translatable import edited, join, msg, text_of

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
"""The keys that a command needs to find its hub."""

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[str | int, ...]


class ConfigError(Exception):
    """A mistake in a file or an option, told as "file: key: what is wrong and how to mend it"."""

    def __init__(self, path: Path | str, key: str, cure: str) -> None:
        super().__init__(join(": ", [part for part in (str(path), key, cure) if part]))
        self.key, self.cure = key, cure


def load(path: Path, only: tuple[str, ...] = ()) -> Config:
    """Read and validate the config file. With `only`, other keys are skipped, and so are mistakes in them."""
    if not path.exists():
        raise ConfigError(path, "", msg("no such file. Write one with `onebot-hub init`, or give --config"))
    if not only:
        config = load_document(path, Config)
        config.register_secrets()
        return config
    document = {key: value for key, value in _read(path).items() if key in only}
    return _validated(document | {"upstream": [{"type": "sandbox"}]}, path, Config)


def language_of(path: Path) -> Language:
    """Return the language of the hub that runs on this file, or the default if the file cannot be read."""
    try:
        return load(path, only=("language",)).language
    except ConfigError:
        return "zh"


def load_document(path: Path, model: type[Model]) -> Model:
    return _validated(_read(path), path, model)


def load_text(text: str, path: Path) -> Config:
    """Validate the text of a config file that is yet to be written to `path`."""
    return _validated(_parsed(text, path), path, Config)


def _read(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        cure = msg("the file is not UTF-8. In Notepad: Save As, encoding UTF-8")
        raise ConfigError(path, "", cure) from None
    except OSError as error:
        raise ConfigError(path, "", msg("cannot be read: {reason}", reason=mark(error.strerror))) from None
    return _parsed(text, path)


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text + "\n")  # or a mistake on the last line has no line number
    except tomllib.TOMLDecodeError as error:
        hint = _toml_hint(text, str(error))
        cure = msg("not valid TOML: {problem}. {hint}", problem=mark(str(error)), hint=hint)
        raise ConfigError(path, "", cure) from None


def _validated(document: dict[str, Any], path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(expand_variables(document, (), path))
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the spelling is the cause.
        first = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise ConfigError(path, *explain(first, model)) from None


def sandbox_config(links: list[dict[str, Any]], bot_url: str | None, bot_token: str, **keys: Any) -> Config:
    """Return the config of a hub with no file: the sandbox, free ports, and the bot that `--bot` names."""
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


def data_folder(config: Config, path: Path) -> DataFolder:
    """Return the data folder of the hub whose config file is at `path`."""
    return DataFolder(path.absolute().parent / Path(config.data_dir).expanduser())


def listen_failure(error: ListenError, config: Config, path: Path) -> ConfigError:
    address = error.address
    key = next(key for key, _, other in config.listeners() if other == address)
    if error.cause.errno in (errno.EADDRINUSE, 10048):
        cure = msg(
            "port {port} is already in use. Stop the program that has it, or choose another port",
            port=address.port,
        )
    elif isinstance(error.cause, PermissionError):
        cure = msg("the system does not allow port {port}. Choose another, above 1024", port=address.port)
    else:
        cure = msg(
            "cannot listen on {host}. Use an address of this machine, such as 127.0.0.1 or 0.0.0.0",
            host=address.host,
        )
    return ConfigError(path, key, cure)


def expand_variables(value: Any, location: Location, path: Path) -> Any:
    """Return `value` with each ${NAME} in its strings replaced by that environment variable."""

    def lookup(found: re.Match[str]) -> str:
        if found[1]:  # $${NAME} is how to write ${NAME} itself
            return found[0][1:]
        if found[2] not in os.environ:
            cure = msg(
                "the environment variable {name} is not set. Write the value here, or set it "
                "and start the hub anew",
                name=found[2],
            )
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
        return msg("That line has full-width punctuation or spaces: type them again in English input mode")
    if "\xa0" in line:
        return msg(
            "That line has a no-break space, as text copied from a web page does: type its spaces again"
        )
    if "key part" in message and not line.isascii():
        return msg('A key or a name in Chinese needs "quotes", as in [lists."黑名单"]')
    if "\\" in line:
        return msg("A backslash needs 'single quotes' around its text, as in 'D:\\hub' or 're:\\d+'")
    if "twice" in message or "overwrite" in message:
        return msg("Give each key once, and start each upstream or link with [[double brackets]]")
    return msg('Text needs "quotes", and true and false are lower case')


def dotted_key(location: Location) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def explain(detail: ErrorDetails, root: type[BaseModel]) -> tuple[str, str]:
    """Return the key at fault in one of pydantic's errors, and what to do about it."""
    location, key = detail["loc"], dotted_key(detail["loc"])
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, KeyedError):
        return dotted_key((*location, cause.key)), text_of(cause)
    if cause is not None:
        return key, text_of(cause)
    match detail["type"]:
        case "extra_forbidden":
            return key, msg("unknown key. {hint}", hint=_unknown_key_hint(location, root))
        case "missing" | "too_short" if key == "upstream":
            return key, msg('missing. Add an [[upstream]] table, with type = "ws-listen" for NapCat')
        case "missing" if key == "case":
            return key, msg("missing. Add a [[case]] table")
        case "missing":
            return key, msg("missing. Add it to this table")
        case "list_type" if key in ("upstream", "downstream", "case"):
            return key, msg("start each one with double brackets: [[{key}]]", key=key)
        case "list_type":
            return key, msg("must be a list in square brackets, even with one item")
        case "string_type":
            return key, msg('must be text in "quotes"')
        case "model_type":
            return key, msg("must be a table")
    return key, edited(validation_message(detail), lambda text: text.replace("Input should", "must"))


def _unknown_key_hint(location: Location, root: type[BaseModel]) -> str:
    model, is_name = root, False
    for part in location[:-1]:
        if is_name:  # the user's own, as in [providers.NAME]
            is_name = False
        elif isinstance(part, str):
            annotation = model.model_fields[part].annotation
            model, is_name = next(_models_in(annotation)), get_origin(annotation) is dict
    key, known = str(location[-1]), list(model.model_fields)
    if len(location) > 1 and key in root.model_fields and not _is_table(root, key):
        return msg("It belongs at the top of the file, above the first [table]")
    if nearest := difflib.get_close_matches(_OTHER_NAMES.get(key, key.lower()), known, 1):
        return msg("Did you mean `{name}`?", name=nearest[0])
    return msg("The keys here: {keys}", keys=", ".join(known))


def _is_table(model: type[BaseModel], key: str) -> bool:
    return any(_models_in(model.model_fields[key].annotation))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)

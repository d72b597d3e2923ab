"""Reads where a NoneBot listens or dials: NoneBot 2 from its `.env` files, NoneBot 1 from its `config.py`."""

import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, IPvAnyAddress

from app.init.python_files import NONEBOT1_DEFAULTS, Unknown, module_settings, script_settings
from app.init.sources import Host, Port, SocketUrl, read_bytes, read_source, url_of_listener, validated
from app.loading import ConfigError
from hub.config import Token

Asker = Callable[[str, Unknown], str]
"""Gets from the user a setting that the files do not tell."""
Model = TypeVar("Model", bound=BaseModel)

_SERVER_DRIVERS = ("fastapi", "quart")
_CLIENT_DRIVERS = ("websockets", "aiohttp")
_TOKEN_KEYS = ("ONEBOT_V11_ACCESS_TOKEN", "ONEBOT_ACCESS_TOKEN")
_URL_KEYS = ("ONEBOT_V11_WS_URLS", "ONEBOT_WS_URLS")
_KEYS_OF_1 = ("HOST", "PORT", "ACCESS_TOKEN", "SUPERUSERS")
_KEYS_OF_2 = ("DRIVER", "HOST", "PORT", "SUPERUSERS", *_TOKEN_KEYS, *_URL_KEYS)
_TELLING_KEYS = ("ENVIRONMENT", "COMMAND_START", "LOG_LEVEL", "ONEBOT_", *_KEYS_OF_2)
_FILES = "Give NoneBot 2's .env or NoneBot 1's config.py, or its folder"


@dataclass
class NoneBot:
    url: str
    """Where it listens, or empty if its driver is no server."""
    paths: tuple[str, ...]
    """All that it answers at, without a closing slash."""
    token: str
    superusers: list[int]
    dials: list[str] = field(default_factory=list)
    urls_key: str = ""
    """The line that holds `dials`, and its file."""
    notes: list[str] = field(default_factory=list)


def _listed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('must be a JSON list, as in ["first", "second"]') from None


def _quoted(token: Any) -> Any:
    if token and not isinstance(token, str):
        raise ValueError("must be in quotes, or NoneBot refuses every connection")
    return token or ""


class _Settings(BaseModel):
    model_config = ConfigDict(alias_generator=str.upper, coerce_numbers_to_str=True)

    port: Port = 8080
    superusers: Annotated[list[str], BeforeValidator(_listed)] = []

    @property
    def qq_superusers(self) -> list[int]:
        """The others belong to other adapters."""
        names = [name.removeprefix("onebot:") for name in self.superusers]
        return [int(name) for name in names if name.isdecimal() and len(name) < 19 and int(name)]


class _Version1(_Settings):
    host: Host = ""
    access_token: Annotated[Token, BeforeValidator(_quoted)] = ""


class _Version2(_Settings):
    driver: str = "~fastapi"
    host: IPvAnyAddress | None = None
    token: Token = Field(default="", validation_alias=AliasChoices(*_TOKEN_KEYS))
    ws_urls: Annotated[list[SocketUrl], BeforeValidator(_listed)] = Field(
        default=[], validation_alias=AliasChoices(*_URL_KEYS)
    )


def read_nonebot(path: Path, ask: Asker | None = None) -> NoneBot:
    """Reads its folder or settings file. Without `ask`, a setting that the files do not tell is an error."""
    if path.is_dir():
        path = _settings_file_in(path)
    is_python = ".py" in path.suffixes or (path.is_file() and _imports_defaults(path))
    return _read_version_1(path, ask) if is_python else _read_version_2(path, ask)


def _imports_defaults(path: Path) -> bool:
    return NONEBOT1_DEFAULTS.encode() in read_bytes(path)


def _settings_file_in(folder: Path) -> Path:
    env, module = folder / ".env", folder / "config.py"
    env_files = list(filter(Path.is_file, _env_files(env)))
    if not module.is_file():
        if not env_files:
            raise ConfigError(folder, "", f"it has no .env, .env.prod or config.py. {_FILES}")
        return env
    if not any(_tells_of_nonebot(_keys_of(file)) for file in env_files):
        return module
    if _imports_defaults(module):
        raise ConfigError(folder, "", f"it may be NoneBot 1 or 2. Give the one in use: {module} or {env}")
    return env


def _read_version_1(path: Path, ask: Asker | None) -> NoneBot:
    keys = module_settings(path, _KEYS_OF_1)
    if not (keys or _imports_defaults(path)):
        raise ConfigError(path, "", f"it has none of NoneBot's settings. {_FILES}")
    settings, notes = _settled(_Version1, keys | script_settings(path.parent, _KEYS_OF_1), path, ask)
    url = url_of_listener(settings.host, settings.port, "/ws/")
    return NoneBot(url, ("/ws",), settings.access_token, sorted(settings.qq_superusers), notes=notes)


def _read_version_2(path: Path, ask: Asker | None) -> NoneBot:
    passed = script_settings(path.parent, (*_KEYS_OF_2, "_ENV_FILE"))
    named = passed.pop("_ENV_FILE", None)
    if named and path.name == ".env":
        if not isinstance(named, str):
            raise ConfigError(path, "", "the start script chooses the .env file. Give the one that is in use")
        files = {file: _keys_of(file) for file in filter(Path.is_file, [path, path.parent / named])}
    else:
        files = {file: _keys_of(file) for file in _env_files(path)}
    keys = {key: value for found in files.values() for key, value in found.items()}
    if not _tells_of_nonebot(keys):
        raise ConfigError(path, "", f"it has none of NoneBot's settings. {_FILES}")
    settings, notes = _settled(
        _Version2, {key: keys[key] for key in _KEYS_OF_2 if key in keys} | passed, path, ask
    )
    if keys.get("ACCESS_TOKEN") and not settings.token:
        cause = "NoneBot 1 has this key in its config.py, and NoneBot 2 calls it ONEBOT_ACCESS_TOKEN"
        if not path.name.startswith(".env"):
            raise ConfigError(path, "ACCESS_TOKEN", f"{cause}. {_FILES}")
        notes.append(f"ACCESS_TOKEN was not used: {cause}. / NoneBot 2 不读 ACCESS_TOKEN，未取用。")
    listens = any(name in settings.driver for name in _SERVER_DRIVERS)
    dials = settings.ws_urls if any(name in settings.driver for name in _CLIENT_DRIVERS) else []
    if not (listens or dials):
        raise ConfigError(
            path, "DRIVER", "this NoneBot neither listens nor has ONEBOT_WS_URLS that it can dial"
        )
    sources = [*files.items(), ("its start script", passed)]
    lines = [f"{key} in {file}" for key in reversed(_URL_KEYS) for file, found in sources if key in found]
    url = url_of_listener(str(settings.host or ""), settings.port, "/onebot/v11/ws") if listens else ""
    paths = ("/onebot/v11", "/onebot/v11/ws", "/cqhttp", "/cqhttp/ws")  # the last two in its alpha versions
    return NoneBot(
        url, paths, settings.token, settings.qq_superusers, dials, lines[-1] if lines else "", notes
    )


def _settled(
    model: type[Model], keys: dict[str, Any], path: Path, ask: Asker | None
) -> tuple[Model, list[str]]:
    """Returns the settings with nothing left unknown, and notes for the user."""
    known, notes = {}, []
    for key, value in keys.items():
        if not isinstance(value, Unknown):
            known[key] = value
        elif key == "SUPERUSERS":  # the link does not depend on them
            notes.append(f"SUPERUSERS was not used: {value.cause}. / 未能读出 SUPERUSERS。")
        elif ask is None:
            cure = "Run init in a terminal, which asks for it, or give only the QQ side's file with --napcat"
            raise ConfigError(value.path, key, f"{value.cause}. {cure}")
        elif typed := ask(key, value):
            known[key] = typed
    return validated(model, known, path), notes


def _tells_of_nonebot(keys: dict[str, Any]) -> bool:
    return any(key.startswith(_TELLING_KEYS) for key in keys)


def _env_files(path: Path) -> list[Path]:
    """Returns the files in the order that NoneBot reads them. Later ones win."""
    if path.name.startswith(".env."):
        return [*filter(Path.is_file, [path.with_name(".env")]), path]
    environment = _keys_of(path).get("ENVIRONMENT", "prod") if path.is_file() else "prod"
    if isinstance(environment, Unknown):
        raise ConfigError(
            path, "ENVIRONMENT", f"{environment.cause}. Give the .env.<ENVIRONMENT> that is in use"
        )
    return list(filter(Path.is_file, [path, path.parent / f".env.{environment}"])) or [path]


def _keys_of(file: Path) -> dict[str, Any]:
    text = read_source(file)
    lines = list(parse_stream(io.StringIO(text)))
    if not file.name.startswith(".env") and (bad := next((one for one in lines if one.error), None)):
        raise ConfigError(file, "", f"line {bad.original.line} is not KEY=value. {_FILES}")
    values: dict[str, Any] = dict(dotenv_values(stream=io.StringIO(text)))
    for line in lines:
        for part in parse_variables(line.value or ""):
            # dotenv would give it as empty, though the bot's own environment may well have it.
            if (
                isinstance(part, Variable)
                and part.default is None
                and part.name not in {*values, *os.environ}
            ):
                values[str(line.key)] = Unknown(
                    file, f"it needs the variable {part.name}, which is not set here"
                )
    return {key.upper(): value for key, value in values.items() if value is not None}

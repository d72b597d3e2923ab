"""Reads where a NoneBot listens or dials, from its start script and its `.env` files or config module."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, IPvAnyAddress

from hub.config import Token
from onebot_hub.init.env_files import WHAT_TO_GIVE, keys_of
from onebot_hub.init.python_files import DEFAULTS_OF_1, NONEBOT1_DEFAULTS, Call, Program
from onebot_hub.init.settling import Asker, Settler
from onebot_hub.init.sources import Host, Port, SocketUrl, read_bytes, read_source, url_of_listener, validated
from onebot_hub.init.start_script import Start, read_start
from onebot_hub.init.values import Module, Names, Unknown, as_setting
from onebot_hub.loading import ConfigError
from storage.translatable import msg

_SERVER_DRIVERS = ("fastapi", "quart")
_CLIENT_DRIVERS = ("websockets", "aiohttp")
_TOKEN_KEYS = ("ONEBOT_V11_ACCESS_TOKEN", "ONEBOT_ACCESS_TOKEN")
_URL_KEYS = ("ONEBOT_V11_WS_URLS", "ONEBOT_WS_URLS")
_KEYS_OF_2 = ("DRIVER", "HOST", "PORT", "SUPERUSERS", *_TOKEN_KEYS, *_URL_KEYS)
_TELLING_KEYS = ("ENVIRONMENT", "COMMAND_START", "LOG_LEVEL", "NICKNAME", "ONEBOT_", *_KEYS_OF_2)

SETTABLE = tuple(dict.fromkeys(("VERSION", "ENVIRONMENT", *_KEYS_OF_2, *DEFAULTS_OF_1)))
"""The keys that `--set` takes."""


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
        raise ValueError(msg('must be a JSON list, as in ["first", "second"]')) from None


def _quoted(token: Any) -> Any:
    if token and not isinstance(token, str):
        raise ValueError(msg("must be in quotes, or NoneBot refuses every connection"))
    return token or ""


class _BothVersions(BaseModel):
    model_config = ConfigDict(alias_generator=str.upper, coerce_numbers_to_str=True)

    port: Port = 8080
    superusers: Annotated[list[str], BeforeValidator(_listed)] = []

    @property
    def qq_superusers(self) -> list[int]:
        """The others belong to other adapters."""
        names = [name.removeprefix("onebot:") for name in self.superusers]
        return [int(name) for name in names if name.isdecimal() and len(name) < 19 and int(name)]


class _Version1(_BothVersions):
    host: Host = ""
    access_token: Annotated[Token, BeforeValidator(_quoted)] = ""


class _Version2(_BothVersions):
    driver: str = "~fastapi"
    host: IPvAnyAddress | None = None
    token: Token = Field(default="", validation_alias=AliasChoices(*_TOKEN_KEYS))
    ws_urls: Annotated[list[SocketUrl], BeforeValidator(_listed)] = Field(
        default=[], validation_alias=AliasChoices(*_URL_KEYS)
    )


def read_nonebot(path: Path, ask: Asker | None = None, given: Mapping[str, str] | None = None) -> NoneBot:
    """Read its folder or settings file. A setting that neither they nor `given` tell needs `ask`."""
    folder, file = (path, None) if path.is_dir() else (path.parent, path)
    if file and not (file.name == ".env" and (folder / ".env.prod").is_file()):
        read_bytes(file)  # names a file that is missing or too large
    start, settler = read_start(folder), Settler(given or {}, ask)
    if file and file == start.path and not _imports_defaults(file):
        file = None
    guess = {} if (given or {}).get("VERSION") in ("1", "2") else _version(folder, file, start, settler.notes)
    version = settler.settle(("VERSION",), guess).get("VERSION")
    if version not in ("1", "2"):
        raise ConfigError(path, "VERSION", msg("must be 1 or 2"))
    if start.inits and not start.addresses:
        note = msg(
            "{path} does not start the server itself. If a command such as uvicorn does, its host and port "
            "count: check them against the old URL.",
            path=start.path,
        )
        settler.notes.append(note)
    if version == "1":
        return _read_version_1(folder, file if file and _is_python(file) else None, start, settler)
    path = file if file and not _is_python(file) else folder / ".env"
    is_project = bool(start.inits) or _has_nonebot_table(folder / "pyproject.toml")
    is_sure = path.name.startswith(".env") and (is_project or not isinstance(guess.get("VERSION"), str))
    return _read_version_2(path, start, settler, is_sure)


def _imports_defaults(path: Path) -> bool:
    return path.is_file() and NONEBOT1_DEFAULTS.encode() in read_bytes(path)


def _is_python(path: Path) -> bool:
    return ".py" in path.suffixes or _imports_defaults(path)


def _version(folder: Path, file: Path | None, start: Start, notes: list[str]) -> dict[str, Any]:
    """Return `VERSION` by the strongest evidence that there is."""
    module = _config_module(folder)
    env_files = [folder / ".env", *sorted(folder.glob(".env.*"))]
    env_files = [one for one in env_files if one.is_file() and one.name != ".env.example"]
    unsure = Unknown(folder, msg("it may be NoneBot 1 or 2"))
    if start.versions:
        return {"VERSION": str(*start.versions) if len(start.versions) == 1 else unsure}
    if file:
        return {"VERSION": "1" if _is_python(file) else "2"}
    if _has_nonebot_table(folder / "pyproject.toml"):
        return {"VERSION": "2"}
    if not module.is_file():
        if not (env_files or start.inits):
            cause = msg("it has no .env, .env.prod or config.py. {cure}", cure=WHAT_TO_GIVE)
            raise ConfigError(folder, "", cause)
        return {"VERSION": "2" if env_files else unsure}
    is_like_2 = any(_tells_of_nonebot(keys_of(one)) for one in env_files)
    if _imports_defaults(module):
        return {"VERSION": unsure if is_like_2 else "1"}
    if is_like_2 or env_files or start.inits:
        return {"VERSION": "2" if is_like_2 else unsure}
    note = msg(
        "This was taken for NoneBot 1 only because of {module}. If it is NoneBot 2, delete the file just "
        "written and run init again with --set VERSION=2.",
        module=module,
    )
    notes.append(note)
    return {"VERSION": "1"}


def _config_module(folder: Path) -> Path:
    package = folder / "config" / "__init__.py"
    return package if package.is_file() else folder / "config.py"


def _has_nonebot_table(pyproject: Path) -> bool:
    try:
        return pyproject.is_file() and "nonebot" in tomllib.loads(read_source(pyproject)).get("tool", {})
    except (ConfigError, tomllib.TOMLDecodeError, TypeError):  # then the other files decide
        return False


def _read_version_1(folder: Path, file: Path | None, start: Start, settler: Settler) -> NoneBot:
    def passed(call: Call, key: str) -> Any:
        config = call.argument(0, "config_object")
        if config is None:
            return DEFAULTS_OF_1[key]
        return config.get(key, DEFAULTS_OF_1[key]) if isinstance(config, Names) else call.function.unknown

    path = file or _config_module(folder)
    configs = [call.argument(0, "config_object") for call in start.inits]
    sources = {config.path if isinstance(config, Names) else config and "?" for config in configs}
    # Where the script chooses among modules, the one that was given is the one in use.
    if not configs or (file and (len(sources) > 1 or "?" in sources)):
        keys = _module_settings(path)
    else:
        keys = start.of_inits(DEFAULTS_OF_1, passed)
        if path.is_file() and not sources & {path, "?"}:
            note = msg(
                "{path} does not pass {name} to nonebot.init, so what it does pass was used.",
                path=start.path,
                name=path.name,
            )
            settler.notes.append(note)
        path = next((one for one in sources if isinstance(one, Path)), start.path)
    settings = validated(_Version1, settler.settle(tuple(DEFAULTS_OF_1), keys, start.address()), path)
    url = url_of_listener(settings.host, settings.port, "/ws/")
    return NoneBot(url, ("/ws",), settings.access_token, sorted(settings.qq_superusers), notes=settler.notes)


def _module_settings(path: Path) -> dict[str, Any]:
    """Return the settings of a config module of which no script says how it is used."""
    if not path.exists():
        return {}
    module = Program(path, is_script=False).main
    keys = {key: as_setting(module.get(key), path) for key in DEFAULTS_OF_1 if module.get(key) is not None}
    for name, inner in module.values.items():
        if isinstance(inner, Names) and not isinstance(inner, Module) and inner.outer:
            for key in DEFAULTS_OF_1.keys() & inner.values.keys():
                if keys.get(key, DEFAULTS_OF_1[key]) == DEFAULTS_OF_1[key]:
                    cause = msg("it depends on whether the class {name} is the config", name=name)
                    keys[key] = Unknown(path, cause)
    if not (keys or _imports_defaults(path)):
        raise ConfigError(path, "", msg("it has none of NoneBot's settings. {cure}", cure=WHAT_TO_GIVE))
    return keys


def _read_version_2(path: Path, start: Start, settler: Settler, is_sure: bool) -> NoneBot:
    """Read a NoneBot 2. With `is_sure` the folder is known to be one, and may have only defaults."""
    exported = start.of_inits(("ENVIRONMENT", *_KEYS_OF_2), lambda call, key: call.environment.get(key))
    passed = start.of_inits((*_KEYS_OF_2, "_ENV_FILE"), lambda call, key: call.keywords.get(key.lower()))
    for layer in (exported, passed):  # `**` of something unknown: one spelling of each key is asked for
        for newer, older in (_TOKEN_KEYS, _URL_KEYS):
            if isinstance(layer.get(newer), Unknown) and layer[newer] == layer.get(older):
                del layer[newer]
    named = passed.pop("_ENV_FILE", None)
    is_spread = isinstance(named, Unknown) and named == passed.get("PORT")
    paths = _env_files(path, None if is_spread else named, exported, settler)
    files = {file: keys_of(file) for file in paths if file.is_file()}
    keys = {key: value for found in files.values() for key, value in found.items()}
    if not (is_sure or _tells_of_nonebot(keys)):
        raise ConfigError(path, "", msg("it has none of NoneBot's settings. {cure}", cure=WHAT_TO_GIVE))
    settings = validated(_Version2, settler.settle(_KEYS_OF_2, keys, exported, passed, start.address()), path)
    notes = settler.notes
    if keys.get("ACCESS_TOKEN") and not settings.token:
        cause = msg("NoneBot 1 has this key in its config.py, and NoneBot 2 calls it ONEBOT_ACCESS_TOKEN")
        if not path.name.startswith(".env"):
            raise ConfigError(
                path, "ACCESS_TOKEN", msg("{problem}. {cure}", problem=cause, cure=WHAT_TO_GIVE)
            )
        notes.append(msg("ACCESS_TOKEN was not used: {cause}.", cause=cause))
    listens = any(name in settings.driver for name in _SERVER_DRIVERS)
    dials = settings.ws_urls if any(name in settings.driver for name in _CLIENT_DRIVERS) else []
    if not (listens or dials):
        cure = msg(
            "this NoneBot neither listens nor has ONEBOT_WS_URLS that it can dial. Give it DRIVER=~fastapi"
        )
        raise ConfigError(path, "DRIVER", cure)
    sources = [*files.items(), (msg("its start script"), passed)]
    lines = [
        msg("{key} in {file}", key=key, file=file)
        for key in reversed(_URL_KEYS)
        for file, found in sources
        if key in found
    ]
    url = url_of_listener(str(settings.host or ""), settings.port, "/onebot/v11/ws") if listens else ""
    routes = ("/onebot/v11", "/onebot/v11/ws", "/cqhttp", "/cqhttp/ws")  # the last two in its alpha versions
    line = lines[-1] if lines else "ONEBOT_WS_URLS"
    return NoneBot(url, routes, settings.token, settings.qq_superusers, dials, line, notes)


def _tells_of_nonebot(keys: dict[str, Any]) -> bool:
    return any(key.startswith(_TELLING_KEYS) for key in keys)


def _env_files(path: Path, named: Any, exported: dict[str, Any], settler: Settler) -> list[Path]:
    """Return the files that NoneBot tries, in its order. Later ones win."""
    base = path.with_name(".env")
    if path.name.startswith(".env."):
        return [base, path]
    if named is not None and path == base:
        if isinstance(named, str):
            return [base, path.parent / named]
        if isinstance(named, list):
            return [path.parent / str(name) for name in named]
        # `_env_file` is computed. Its usual form is `.env.<ENVIRONMENT>`.
        cause = msg(
            "the start script chooses the .env file. Give that file, or the ending of .env.<ENVIRONMENT>"
        )
        exported = {"ENVIRONMENT": Unknown(path, cause)}
    keys = keys_of(path) if path.is_file() else {}
    environment = settler.settle(("ENVIRONMENT",), keys, exported).get("ENVIRONMENT", "prod")
    return [path, path.parent / f".env.{environment}"]

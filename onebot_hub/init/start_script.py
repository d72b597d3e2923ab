"""Finds the script that starts a NoneBot, and what it passes to NoneBot and to the server."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onebot_hub.init.python_files import Call, Program
from onebot_hub.init.sources import read_bytes
from onebot_hub.init.values import External, Names, Unknown, as_setting
from onebot_hub.loading import ConfigError
from storage.translatable import msg

START_SCRIPTS = ("bot.py", "run.py", "main.py", "app.py")

_RUNS = ("nonebot.run", "nonebot.get_bot().run", "nonebot.get_driver().run")
_UVICORN = ("uvicorn.run", "uvicorn.Config")
_CONFIGS = ("nonebot.get_bot().config", "nonebot.get_driver().config")
_ONLY_IN_2 = ("nonebot.adapters", "nonebot.get_driver", "nonebot.get_asgi", "nonebot.load_from_")
_PARAMETERS_OF_1 = {"config_object", "start_scheduler"}
_PASSES_SETTINGS = re.compile(rb"\b(init|run)\(\s*[^)\s]")


@dataclass
class Start:
    """What the start scripts say. Without any, it says nothing."""

    path: Path
    inits: list[Call] = field(default_factory=list)
    addresses: list[dict[str, Any]] = field(default_factory=list)
    """For each call that starts the server, the `HOST` and `PORT` that it overrides."""
    versions: set[int] = field(default_factory=set)

    def of_inits(self, keys: Iterable[str], read: Callable[[Call, str], Any]) -> dict[str, Any]:
        """Return what `read` finds for each key in the calls of `nonebot.init`, leaving out None."""
        agreed = {key: self._agreed([read(call, key) for call in self.inits]) for key in keys}
        return {key: as_setting(value, self.path) for key, value in agreed.items() if value is not None}

    def address(self) -> dict[str, Any]:
        agreed = {key: self._agreed([one.get(key) for one in self.addresses]) for key in ("HOST", "PORT")}
        return {key: value for key, value in agreed.items() if value is not None}

    def _agreed(self, values: Sequence[Any]) -> Any:
        if any(value != values[0] for value in values):
            return Unknown(self.path, msg("it is set in more than one way"))
        return values[0] if values else None


def read_start(folder: Path) -> Start:
    """Read the scripts with the usual names, or every script if none of those starts the server."""
    others = [
        path
        for path in sorted(folder.glob("*.py"))
        if path.name not in START_SCRIPTS and not path.name.startswith(("test", "conftest", "."))
    ]
    starts = _read_all(folder / name for name in START_SCRIPTS)
    if not any(start.addresses for start in starts):
        starts += _read_all(others)
    starts = [start for start in starts if start.addresses] or starts
    return Start(
        starts[0].path if starts else folder,
        [call for start in starts for call in start.inits],
        [address for start in starts for address in start.addresses],
        {version for start in starts for version in start.versions},
    )


def _read_all(paths: Iterable[Path]) -> list[Start]:
    starts = (_read(path) for path in paths if path.is_file())
    return [start for start in starts if start.inits or start.addresses]


def _read(path: Path) -> Start:
    try:
        program = Program(path, is_script=True)
    except ConfigError as error:  # perhaps written for a newer Python
        content = read_bytes(path) if path.name in START_SCRIPTS else b""
        if b"nonebot" not in content or not _PASSES_SETTINGS.search(content):
            return Start(path)
        unknown = Unknown(path, msg("it may depend on {error}", error=error))
        return Start(path, addresses=[{"HOST": unknown, "PORT": unknown}])
    if not any(call.function.name in _RUNS + _UVICORN for call in program.calls):
        program.enter_uncalled()
    addresses = _addresses(program)
    inits = [call for call in program.calls if call.function.name == "nonebot.init"]
    used = [*program.imports, *(call.function.name for call in program.calls)]
    versions = {2} if any(name.startswith(_ONLY_IN_2) for name in used) else set()
    for call in inits:
        if call.arguments or _PARAMETERS_OF_1 & call.keywords.values.keys():
            versions.add(1)
        elif call.keywords.values:
            versions.add(2)
    return Start(path, inits, addresses, versions)


def _addresses(program: Program) -> list[dict[str, Any]]:
    stored = {
        name.rpartition(".")[2].upper(): as_setting(value, program.main.path)
        for name, value in program.stores.items()
        if name.rpartition(".")[0] in _CONFIGS
    }
    addresses, of_other_apps = [], []
    for call in list(program.calls):
        if call.function.name in _RUNS:
            addresses.append(stored | _overrides(call, call.argument(0, "host"), call.argument(1, "port")))
        elif call.function.name in _UVICORN and _is_nonebots(call, program):
            host, port = call.keywords.get("host", "127.0.0.1"), call.keywords.get("port", 8000)
            addresses.append(stored | _overrides(call, host, port))
        elif call.function.name in _UVICORN:  # NoneBot's app may be mounted in that one
            of_other_apps.append(dict.fromkeys(("HOST", "PORT"), call.function.unknown))
    has_nonebot = any(call.function.name == "nonebot.init" for call in program.calls)
    return addresses or (of_other_apps if has_nonebot else [])


def _is_nonebots(call: Call, program: Program) -> bool:
    app = call.argument(0, "app")
    if isinstance(app, str) and re.fullmatch(r"\w+(\.\w+)*:\w+", app):
        name, _, variable = app.partition(":")
        is_main = name in ("__main__", "__mp_main__")
        module = program.main if is_main else program.module(name, call.function.unknown)
        app = module.get(variable) if isinstance(module, Names) else None
    return isinstance(app, External) and app.name.startswith("nonebot.")


def _overrides(call: Call, host: Any, port: Any) -> dict[str, Any]:
    """Leave out what changes nothing: None, and NoneBot's own setting passed back to it."""
    overrides = {}
    for key, value in (("HOST", host), ("PORT", port)):
        own_names = [f"{config}.{key.lower()}" for config in _CONFIGS]
        if value and not (isinstance(value, External) and value.name.lower() in own_names):
            overrides[key] = as_setting(value, call.function.unknown.path)
    return overrides

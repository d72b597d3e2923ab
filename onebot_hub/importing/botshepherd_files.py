"""Reads the JSON files in BotShepherd's `config` folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hub.library_messages import mark
from onebot_hub.importing.reading import EmptyFileError, Ids, Keys, Model, Url, plain_url, read_json
from onebot_hub.loading import ConfigError
from storage.translatable import msg

GLOBAL_FILE = "global_config.json"
MAX_WORDS = 20_000

Aliases = dict[str, list[str]]
"""Each real name, with what people may type for it."""
Words = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=MAX_WORDS)]


class Blacklist(Keys):
    groups: Ids = []
    users: Ids = []


class GlobalFilters(Keys):
    receive_filters: Words = []
    send_filters: Words = []
    prefix_protections: Words = []


class Normalization(Keys):
    enabled: bool = False
    normalize_napcat_sent: bool = True


class Database(Keys):
    data_path: str = ""
    auto_expire_days: int | None = None


class Global(Keys):
    superusers: Ids = []
    command_prefix: str = Field(default="bs", min_length=1, max_length=200)
    trigger_prefix: str = ""
    global_aliases: Aliases = {}
    blacklist: Blacklist = Blacklist()
    allow_private: bool = True
    private_friend_only: bool = True
    sendcount_notifications: bool = True
    global_filters: GlobalFilters = GlobalFilters()
    message_normalization: Normalization = Normalization()
    database: Database = Database()


def _listener_url(url: str) -> str:
    return plain_url(url.replace("://:", "://0.0.0.0:", 1))  # without a host it listens on every address


class _Switch(Keys):
    enabled: bool = False


class Connection(_Switch):
    client_endpoint: Annotated[str, AfterValidator(_listener_url)]
    target_endpoints: list[Url] = Field(default=[], max_length=200)
    name: Any = None
    description: Any = None


class Account(Keys):
    enabled: bool = True
    aliases: Aliases = {}
    account_id: Any = None
    name: Any = None
    description: Any = None
    send_count: Any = None
    last_receive_time: Any = None
    last_send_time: Any = None


class GroupFilters(Keys):
    superuser_filters: Words = []
    admin_filters: Words = []


class Group(Keys):
    enabled: bool = True
    aliases: Aliases = {}
    expire_time: str = "-1"
    filters: GroupFilters = GroupFilters()
    group_id: Any = None
    description: Any = None
    last_message_time: Any = None
    last_message_bot_id: Any = None


@dataclass(frozen=True)
class Files:
    """All that the folder holds. The keys are the files' names without `.json`."""

    folder: Path
    settings: Global
    connections: dict[str, Connection]
    accounts: dict[str, Account]
    groups: dict[str, Group]
    skipped: dict[str, str]
    """The files that BotShepherd did not use either, each with the reason."""


def read_files(given: Path) -> Files:
    """Read BotShepherd's folder, its `config` folder, or the one in which the given global file is."""
    candidates = [given.parent] if given.name == GLOBAL_FILE else [given / "config", given]
    folder = next((one for one in candidates if (one / GLOBAL_FILE).is_file()), None)
    if folder is None:
        cause = msg("there is no config/global_config.json in it. Give BotShepherd's folder")
        raise ConfigError(given, "", cause if given.exists() else msg("no such folder"))
    settings = read_json(folder / GLOBAL_FILE, Global)
    skipped: dict[str, str] = {}
    connections = _read_all(_files_in(folder / "connections"), Connection, skipped)
    accounts = _read_all(_numbered(folder / "account", skipped), Account, skipped)
    groups = _read_all(_numbered(folder / "group", skipped), Group, skipped)
    return Files(folder, settings, connections, accounts, groups, skipped)


def _read_all(paths: list[Path], model: type[Model], skipped: dict[str, str]) -> dict[str, Model]:
    found = {}
    for path in paths:
        name = f"{path.parent.name}/{path.name}"
        try:
            found[path.stem] = read_json(path, model)
        except EmptyFileError:
            skipped[name] = msg("it is empty, so BotShepherd did not use it either")
        except ConfigError as error:
            if model is not Connection or read_json(path, _Switch).enabled:
                raise
            skipped[name] = msg("it is disabled, and has a mistake in {key}", key=error.key)
    return found


def _numbered(folder: Path, skipped: dict[str, str]) -> list[Path]:
    """Return the files whose names are QQ numbers. The others, such as copies, are skipped."""
    paths = []
    for path in _files_in(folder):
        if path.stem.isascii() and path.stem.isdecimal() and path.stem[0] != "0" and len(path.stem) <= 18:
            paths.append(path)
        else:
            reason = msg("its name is not a number, so BotShepherd did not use it either")
            skipped[f"{folder.name}/{path.name}"] = reason
    return paths


def _files_in(folder: Path) -> list[Path]:
    """Return the JSON files, but for BotShepherd's half-written ones and the `._` files of macOS."""
    try:
        paths = sorted(folder.iterdir()) if folder.exists() else []
    except OSError as error:
        raise ConfigError(folder, "", msg("cannot be read: {reason}", reason=mark(error.strerror))) from None
    return [
        path
        for path in paths
        if path.suffix == ".json" and not path.stem.endswith("_tmp") and not path.name.startswith(".")
    ]

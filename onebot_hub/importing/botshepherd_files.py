"""Reads the JSON files in BotShepherd's `config` folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from hub.library_messages import mark
from onebot_hub.importing.reading import Ids, Keys, Model, Url, read_json
from onebot_hub.loading import ConfigError
from storage.translatable import msg

GLOBAL_FILE = "global_config.json"
MAX_WORDS = 5000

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


class Connection(Keys):
    client_endpoint: Url
    target_endpoints: list[Url] = Field(default=[], max_length=200)
    enabled: bool = False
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
    strays: list[str]
    """The files of accounts and groups whose names are no numbers, such as copies."""


def read_files(given: Path) -> Files:
    """Read BotShepherd's folder, its `config` folder, or the one in which the given global file is."""
    candidates = [given.parent] if given.name == GLOBAL_FILE else [given / "config", given]
    folder = next((one for one in candidates if (one / GLOBAL_FILE).is_file()), None)
    if folder is None:
        cause = msg("there is no config/global_config.json in it. Give BotShepherd's folder")
        raise ConfigError(given, "", cause if given.exists() else msg("no such folder"))
    settings = read_json(folder / GLOBAL_FILE, Global)
    connections = {path.stem: read_json(path, Connection) for path in _files_in(folder / "connections")}
    strays: list[str] = []
    accounts = _by_number(folder / "account", Account, strays)
    return Files(folder, settings, connections, accounts, _by_number(folder / "group", Group, strays), strays)


def _by_number(folder: Path, model: type[Model], strays: list[str]) -> dict[str, Model]:
    found = {}
    for path in _files_in(folder):
        if path.stem.isascii() and path.stem.isdecimal() and path.stem[0] != "0" and len(path.stem) <= 18:
            found[path.stem] = read_json(path, model)
        else:
            strays.append(f"{folder.name}/{path.name}")
    return found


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

"""Finds the hub that a front end talks to, by its config file or by its URL."""

from functools import partial
from pathlib import Path

from hub.config import KeyedError, check_url
from hub.filters.lists import Lists
from hub.governing.config import ListTables
from hub.governing.entries import ListFileError, read_lists
from hub.operations import OperationError
from observe.admin.client import Client
from observe.config import reachable_url
from onebot_hub.loading import WHEREABOUTS, ConfigError, data_folder, load
from storage.folder import FolderError
from storage.state import StateStore
from storage.translatable import join, msg, text_of


def client_for(path: Path, url: str | None, token: str, patience_s: float = 3600) -> Client:
    """Return a client of the hub at `url`, or else of the one that runs on the config file at `path`."""
    if url:
        try:
            check_url(url, msg("the admin API"), ("http", "https"), listens=False)
        except KeyedError as error:
            raise OperationError(msg("--url: {problem}", problem=error)) from None
        return Client(url, token)
    try:
        config = load(path, only=WHEREABOUTS)
    except ConfigError as error:
        if not path.exists():
            raise
        hint = msg("A hub that is running keeps its last good config, and --url and --token still reach it")
        gap = " " if str(error).endswith(".") else ". "
        raise OperationError(join(gap, [error, hint])) from None
    address = reachable_url(config.admin.address)
    token, folder = config.admin.token or token, data_folder(config, path)
    return Client(address, token, folder, patience_s, read_lists=partial(_stored_lists, path))


def _stored_lists(path: Path) -> Lists:
    """Return the shared lists of a hub that is stopped."""
    try:
        config = load(path, only=(*WHEREABOUTS, "lists"))
        state = StateStore(data_folder(config, path).state_file)
        return read_lists(ListTables.of(config).lists, path.parent, state)
    except (ConfigError, FolderError, ListFileError) as error:
        raise OperationError(text_of(error), "unavailable") from None

"""Finds the hub that a front end talks to, by its config file or by its URL."""

from pathlib import Path

from hub.config import KeyedError, check_url
from hub.operations import OperationError
from observe.admin.client import Client
from observe.config import reachable_url
from onebot_hub.loading import WHEREABOUTS, ConfigError, data_folder, load
from storage.translatable import join, msg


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
    return Client(address, config.admin.token or token, data_folder(config, path), patience_s)

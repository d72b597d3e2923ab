"""Knows which hub the pages are about, and its admin token."""

import contextlib
from pathlib import Path

from hub.operations import OperationError
from observe.admin.token import saved_token
from observe.config import TOKEN_VARIABLE
from onebot_hub.loading import WHEREABOUTS, ConfigError, data_folder, load
from storage.translatable import msg


class ServedHub:
    def __init__(self, config: Path, url: str | None, token: str) -> None:
        """Find the admin token. Raises ConfigError or OperationError if there is none."""
        self.config, self.url, self._given = config, url, token
        self._token = token if url else self._read_token()
        if not self._token and url:
            raise OperationError(
                msg("give that hub's admin token with --token, or in {name}", name=TOKEN_VARIABLE)
            )
        if not self._token:
            raise ConfigError(config, "admin.token", msg("there is none yet. Set one, or start the hub once"))

    def token(self) -> str:
        """Return the present admin token. While the file is broken or has none, the last one holds."""
        if not self.url:
            with contextlib.suppress(ConfigError):
                self._token = self._read_token() or self._token
        return self._token

    def _read_token(self) -> str:
        config = load(self.config, only=WHEREABOUTS)
        return config.admin.token or self._given or saved_token(data_folder(config, self.config))

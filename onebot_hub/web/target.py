"""Which hub the pages are about, and its admin token."""

import contextlib
from pathlib import Path

from hub.operations import OperationError
from observe.admin.token import saved_token
from observe.config import TOKEN_VARIABLE
from onebot_hub.loading import WHEREABOUTS, ConfigError, data_dir, load
from storage.folder import DataFolder


class Target:
    def __init__(self, config: Path, url: str | None, token: str) -> None:
        """Raises ConfigError or OperationError when there is no token to ask for."""
        self.config, self.url, self._given = config, url, token
        self._token = token if url else self._read_token()
        if not self._token and url:
            raise OperationError(f"give that hub's admin token with --token, or in {TOKEN_VARIABLE}")
        if not self._token:
            raise ConfigError(config, "admin.token", "there is none yet. Set one, or start the hub once")

    def token(self) -> str:
        """As it is now, and never empty: a file that is being edited leaves the last one in force."""
        if not self.url:
            with contextlib.suppress(ConfigError):
                self._token = self._read_token() or self._token
        return self._token

    def _read_token(self) -> str:
        config = load(self.config, only=WHEREABOUTS)
        return config.admin.token or self._given or saved_token(DataFolder(data_dir(config, self.config)))

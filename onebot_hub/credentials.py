"""Writes an official bot's credentials into the config file, keeping its comments and all else."""

import secrets
import stat
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hub.operations import OperationError
from onebot_hub.init import template
from onebot_hub.init.writing import create_private
from onebot_hub.loading import ConfigError
from onebot_hub.settings.file import ConfigFile, Snapshot
from storage.toml_edit import Change, rewritten
from storage.translatable import msg


class CredentialsFile:
    def __init__(self, path: Path, upstream: str | None, may_replace: bool) -> None:
        self._path, self._upstream = path, upstream
        self._file = ConfigFile(path)
        self._may_replace = may_replace or not path.exists()

    @property
    def is_open_to_all(self) -> bool:
        """Whether every user of this machine may read the file."""
        return sys.platform != "win32" and bool(self._path.stat().st_mode & stat.S_IROTH)

    def check(self) -> None:
        """Raise now what `store` would, before the user is asked for anything."""
        snapshot = self._read()
        self._row_in(snapshot.document)
        if snapshot.version:
            self._file.write_beside(snapshot.text).discard()

    def store(self, app_id: str, app_secret: str) -> None:
        if not (app_id.isascii() and app_id.isdecimal() and app_id.strip("0")):
            raise OperationError(msg("the AppID must be a number, such as 102000001. Nothing was stored"))
        if not (app_secret and app_secret.isascii() and app_secret.isprintable()):
            raise OperationError(msg("the AppSecret is empty or not plain ASCII. Nothing was stored"))
        snapshot = self._read()
        row, text = self._row_in(snapshot.document), snapshot.text
        table = snapshot.document["upstream"][row]
        keys = {"app_id": app_id, "app_secret": app_secret}
        if table.get("type") != "official":
            # Removed and added again, so that the comment on the old type goes too.
            old_keys = [key for key in ("type", "url", "token", "self_id") if key in table]
            text = _with_keys(text, row, dict.fromkeys(old_keys))
            keys = {"type": "official", **keys}
        text = _with_keys(text, row, keys)
        if not snapshot.version:
            create_private(self._path, text)
            return
        with self._file.write_beside(text) as written:
            self._file.replace_with(written, snapshot.version)

    def _read(self) -> Snapshot:
        """Return the file, or a fresh template with no version if there is none."""
        # Not through `load`: an official upstream is not valid until it has its credentials.
        if self._path.exists():
            return self._file.read()
        text = template(admin_token=secrets.token_hex(16), bot_token=secrets.token_hex(16))
        return Snapshot(text, tomllib.loads(text), version="")

    def _row_in(self, document: dict[str, Any]) -> int:
        tables = document.get("upstream")
        if not tables or not isinstance(tables, list) or not all(isinstance(one, dict) for one in tables):
            raise ConfigError(self._path, "upstream", msg('add an [[upstream]] table with type = "official"'))
        named = {
            str(one.get("name", f"upstream{n + 1}" if n else "upstream")): n for n, one in enumerate(tables)
        }
        if self._upstream is None:
            rows = range(len(tables))
            chosen = [row for row in rows if tables[row].get("type") == "official"] or list(rows)
        else:
            chosen = [named[self._upstream]] if self._upstream in named else []
        if len(chosen) != 1:
            cure = msg("give --upstream with one of: {names}", names=", ".join(named))
            raise ConfigError(self._path, "upstream", cure)
        if tables[chosen[0]].get("type") != "official" and not self._may_replace:
            cure = msg(
                "it is no official upstream. Give --replace to turn it into one, "
                'or add another [[upstream]] with type = "official"'
            )
            raise ConfigError(self._path, "upstream", cure)
        return chosen[0]


def _with_keys(text: str, row: int, keys: Mapping[str, str | None]) -> str:
    """Return the text with these keys of one upstream set, or removed where the value is None."""
    return rewritten(text, [Change(("upstream", row, key), new) for key, new in keys.items()])

"""Changes one persona in the file, and leaves the rest as it is written."""

import tomllib
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from hub.operations import OperationError
from storage.atomic import write_atomic
from storage.toml_edit import BOM, Change, multiline, rewritten
from storage.translatable import msg


def rewrite(path: Path, key: str, values: dict[str, str] | None) -> None:
    """Set `values` in the persona, which is added if it is new, or delete it for None. This blocks."""
    try:
        write_atomic(path, _changed(path.read_bytes().decode(), key, values).encode())
    except OSError as error:
        problem = msg("cannot change {path}: {reason}", path=path, reason=error.strerror)
        raise OperationError(problem, "unavailable") from None
    except (ValueError, LookupError, TOMLKitError) as error:
        problem = msg("cannot change {path}: {reason}. Edit the file itself", path=path, reason=error)
        raise OperationError(problem, "conflict") from None


def _changed(text: str, key: str, values: dict[str, str] | None) -> str:
    wanted = tomllib.loads(text.removeprefix(BOM))
    if key not in wanted and not (values and "name" in values):
        raise ValueError(msg("{key} is no longer in it", key=key))
    if values is None:
        del wanted[key]
        changes = [Change((key,), None)]
    else:
        wanted[key] = wanted.get(key, {}) | values
        changes = [Change((key, name), multiline(value)) for name, value in values.items()]
    changed = rewritten(text, changes)
    if tomllib.loads(changed.removeprefix(BOM)) != wanted:
        raise ValueError(msg("{key} is not written as one plain table", key=key))
    return changed

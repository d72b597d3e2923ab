"""Changes one persona in the file, and leaves the rest as it is written. It blocks."""

import tomllib
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Key, Table

from hub.operations import OperationError


def rewrite(path: Path, key: str, values: dict[str, str] | None) -> None:
    """Sets `values` in the persona, which is added if it is new. None deletes it."""
    try:
        saved = path.read_bytes().decode("utf-8-sig")
        text = _changed(saved.replace("\r\n", "\n"), key, values)
        target = path.resolve()
        draft = target.with_name(f".{target.name}.new")
        draft.write_text(text, encoding="utf-8", newline="\r\n" if "\r\n" in saved else "\n")
        draft.replace(target)
    except OSError as error:
        raise OperationError(f"cannot change {path}: {error.strerror}", "unavailable") from None
    except (ValueError, TOMLKitError) as error:
        raise OperationError(f"cannot change {path}: {error}. Edit the file itself", "conflict") from None


def _changed(text: str, key: str, values: dict[str, str] | None) -> str:
    wanted, document = tomllib.loads(text), tomlkit.parse(text.rstrip("\n") + "\n")
    if key not in document:
        if not (values and "name" in values):
            raise ValueError(f"{key} is no longer in it")
        document[key] = tomlkit.table()
    table = document[key]
    # To tomlkit the comment above the next table is the end of this one.
    body = table.value.body if isinstance(table, Table) else []
    ending: list[tuple[Key | None, Item]] = []
    while body and body[-1][0] is None:
        ending.insert(0, body.pop())
    if values is None:
        del wanted[key]
        at = next(at for at, (name, _) in enumerate(document.body) if name and name.key == key)
        document.body[at : at + 1] = ending
    else:
        wanted[key] = wanted.get(key, {}) | values
        for name, value in values.items():
            table[name] = tomlkit.string(value, multiline="\n" in value)
        body.extend(ending)
    changed = document.as_string()
    if tomllib.loads(changed) != wanted:
        raise ValueError(f"{key} is not written as one plain table")
    return changed

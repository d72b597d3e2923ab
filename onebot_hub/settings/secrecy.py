"""Takes the secrets out of what the settings show."""

import os
import re
from collections.abc import Iterator
from typing import Any

from onebot_hub.loading import VARIABLE
from onebot_hub.settings.shapes import Shape
from storage.secret_names import is_secret_name
from storage.secrets import MASK, SHORTEST, Secrets
from storage.translatable import edited

_IN_URL = re.compile(r"(?<=://)[^/?#\s]+(?=@)|(?<==)[^&\s]+")


def references(value: Any) -> set[str]:
    """Return the environment variables that `value` names."""
    return {found[2] for text in texts_in(value) for found in VARIABLE.finditer(text) if not found[1]}


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


class SettingsRedactor:
    def __init__(self, root: Shape, *documents: Any) -> None:
        names = references(list(documents))
        self._variables = {os.environ[name]: f"${{{name}}}" for name in names if os.environ.get(name)}
        self._known = Secrets()
        for document in documents:
            self._known.add(text for text in _secrets_in(root, document) if not references(text))

    def value(self, shape: Shape, value: Any) -> Any:
        """Return `value` with secrets masked. File-only text counts as one: a command often holds a key."""
        is_plain = shape.kind in ("boolean", "choice", "integer", "number") or value == shape.default
        return self._shown(value, shape.is_secret or (shape.is_file_only and not is_plain))

    def message(self, text: str) -> str:
        """Return an error's text without secrets, and with each variable's name in place of its value."""
        return edited(text, self._redacted)

    def _redacted(self, text: str) -> str:
        for value in sorted(self._variables, key=len, reverse=True):
            pattern = re.escape(value) if len(value) >= SHORTEST else rf"(?<!\w){re.escape(value)}(?!\w)"
            text = re.sub(pattern, self._variables[value], text)
        return self._known.mask(text)

    def _shown(self, value: Any, is_secret: bool) -> Any:
        if isinstance(value, dict):
            return {key: self._shown(item, is_secret or is_secret_name(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._shown(item, is_secret) for item in value]
        if is_secret:
            return _only_references(str(value))
        if not isinstance(value, str):
            return value
        text = _IN_URL.sub(lambda found: _only_references(found[0]), value) if "://" in value else value
        return text if references(text) else self._known.mask(text)


def _only_references(text: str) -> str:
    shown, end = "", 0
    for found in VARIABLE.finditer(text):
        if not found[1]:
            shown, end = shown + MASK * (found.start() > end) + found[0], found.end()
    return shown + MASK * (len(text) > end)


def _secrets_in(shape: Shape, value: Any) -> Iterator[str]:
    if shape.is_leaf:
        if shape.is_secret and isinstance(value, str | int):
            yield str(value)
        return
    for step, item in shape.opened(value).items():
        if child := shape.child(step):
            yield from _secrets_in(child, item)

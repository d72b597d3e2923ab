"""Puts the platform's own frames into the raw ledger."""

import re

from hub.onebot.codec import dumps
from hub.records import Direction
from hub.relay.account import Account
from hub.upstreams.official.directory import Directory
from hub.upstreams.official.token import Tokens

_AUTH_TOKEN = re.compile(r'(auth_token(?:=|\\u003[dD]))(?:[^"\\]|\\[^"])*')
"""A credential that the platform puts into each message event."""
_OPENID = re.compile(r"\b[0-9A-F]{32}\b", re.ASCII)


class FrameRecorder:
    def __init__(self, account: Account, directory: Directory, tokens: Tokens) -> None:
        self._account, self._directory, self._tokens = account, directory, tokens

    def __call__(self, direction: Direction, kind: str, frame: bytes) -> None:
        text = _AUTH_TOKEN.sub(r"\1***", self._tokens.mask(frame.decode("latin-1"))).rstrip(" \t\r\n")
        # Searching the ledger for a person, and forgetting them, go by the number.
        numbers = {one: self._directory.number(one, remember=False) for one in _OPENID.findall(text)}
        if numbers and text.endswith("}"):
            text = f'{text[:-1]},"hub_numbers":{dumps(numbers).decode()}}}'
        self._account.record_frame(self._account.name, direction, f"official.{kind}", text.encode("latin-1"))

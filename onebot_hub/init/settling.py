"""Settles the settings that a bot's files leave open."""

from collections.abc import Callable, Mapping
from typing import Any

from onebot_hub.init.values import Assumed, Unknown, plain
from onebot_hub.loading import ConfigError
from storage.translatable import msg

Asker = Callable[[str, Unknown], str]
"""Gets from the user a setting that the files do not tell."""

NOT_SET = "-"


class Settler:
    """Settles what the files leave open, from `--set` or by asking, and keeps the notes for the user."""

    def __init__(self, given: Mapping[str, str], ask: Asker | None) -> None:
        self._given, self._ask = given, ask
        self.notes: list[str] = []

    def settle(self, keys: tuple[str, ...], *layers: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keys that are set, with nothing unknown. A later layer wins."""
        known: dict[str, Any] = {}
        missing: dict[str, Unknown] = {}
        for key in keys:
            answer = self._given.get(key)
            values = [layer[key] for layer in reversed(layers) if key in layer]
            for value in values if answer in (None, NOT_SET) else [answer]:
                if not isinstance(value, Unknown):
                    if isinstance(value, Assumed):
                        self.notes.append(_caveat(key, value))
                    if plain(value) is None and key in ("HOST", "PORT"):
                        continue
                    known[key] = plain(value)
                elif key == "SUPERUSERS":  # the link does not depend on them
                    self.notes.append(msg("SUPERUSERS was not used: {cause}.", cause=value.cause))
                elif answer == NOT_SET:
                    continue
                elif self._ask is None:
                    missing[key] = value
                elif (answer := self._ask(key, value) or NOT_SET) == NOT_SET:
                    continue
                else:
                    known[key] = answer
                break
        for key, unknown in missing.items():
            flags = " ".join(f"--set {one}=VALUE" for one in missing)
            if key != "VERSION":
                flags = msg("{flags}, with {dash} for one that is not set there", flags=flags, dash=NOT_SET)
            cure = msg(
                "{cause}. Add {flags}. In a terminal and without --yes, init asks",
                cause=unknown.cause,
                flags=flags,
            )
            raise ConfigError(unknown.path, key, cure)
        return known


def _caveat(key: str, assumed: Assumed) -> str:
    is_shown = assumed.value is not None and not key.endswith(("TOKEN", "URLS"))
    setting = f"{key} = {assumed.value}" if is_shown else key
    return msg(
        "{setting} is assumed: it is {source}. If the bot is started with another value in "
        "the environment variable {variable}, the file just written is wrong: delete it, and "
        "run init again with --set {key}=VALUE.",
        setting=setting,
        source=assumed.source,
        variable=assumed.variable,
        key=key,
    )

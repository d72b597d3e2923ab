"""Takes the config's secrets out of a request's body, as it leaves for a model or a media service."""

from typing import Any

from agent.providers.arguments import decoded
from storage.encoding import encode
from storage.secret_names import is_secret_name
from storage.secrets import SECRETS

_CONVERSATION = ("messages", "input", "tools")
"""Members, models and tool servers choose what is in these, the names of fields included."""


def masked(value: Any, field: str = "", in_conversation: bool = False) -> Any:
    """Return a copy of a request's body in which each secret is `***`.

    What the operator wrote for this service stays: the model's name, and a field that is named like a key,
    as in `extra_body` or a ComfyUI workflow. `SECRETS.mask_value` would mask those, and it spares
    identifiers for the sake of stored records, which no provider needs.
    """
    in_conversation = in_conversation or field in _CONVERSATION
    if isinstance(value, dict):
        return {SECRETS.mask(key): masked(item, key, in_conversation) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item, field, in_conversation) for item in value]
    if not isinstance(value, str) or (not in_conversation and (field == "model" or is_secret_name(field))):
        return value
    text = SECRETS.mask(value)
    # A tool call's arguments are JSON inside a string, and providers refuse them if they do not parse.
    if field == "arguments" and text != value and (arguments := decoded(value)) is not None:
        return encode(masked_arguments(arguments)).decode()
    return text


def masked_arguments(value: Any) -> Any:
    """Return a masked copy of a tool call's arguments. A number that holds a secret becomes a string."""
    if isinstance(value, dict):
        return {SECRETS.mask(key): masked_arguments(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_arguments(item) for item in value]
    text = SECRETS.mask(str(value))
    return value if text == str(value) else text

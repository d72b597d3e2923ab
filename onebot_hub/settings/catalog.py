"""The operations on the config file. No chat may call them, and MCP does not offer them."""

from typing import Annotated, Any

from pydantic import Field, JsonValue, StrictInt, StrictStr, field_validator

from hub.onebot.codec import Json
from hub.operations import Operation
from storage.encoding import encode
from storage.section import Section

MAX_EDITS = 1000
MAX_ROWS = 1000
MAX_VALUE_BYTES = 20_000

Step = Annotated[StrictInt, Field(ge=0, lt=MAX_ROWS)] | Annotated[StrictStr, Field(max_length=200)]


class Edit(Section):
    path: list[Step] = Field(min_length=1, max_length=8)
    value: JsonValue
    """Text is read as it would be typed. None removes the key or the entry."""

    @field_validator("value")
    @classmethod
    def _check_size(cls, value: JsonValue) -> JsonValue:
        if len(encode(value)) > MAX_VALUE_BYTES:
            raise ValueError(f"longer than {MAX_VALUE_BYTES} bytes. Write it in the file")
        return value


class Staged(Section):
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)
    """Each with a `path` and a `value`: see [Settings](settings.md#the-api)."""
    version: str = ""
    """Of the file that the edits were made on, from `settings`. Required with edits."""


class Entry(Staged):
    name: str
    """As the edits leave it."""


class Trial(Entry):
    model: str = Field(min_length=1, max_length=200)
    """The provider's name for the model."""


SETTINGS = Operation(
    "settings", Staged, Json, "Every config key as the edits would leave it, with the diff and any problems."
)
SAVE = Operation(
    "settings_save", Staged, Json, "Write the edits to the config file, and apply it.", "changes"
)
LINK_TEST = Operation("link_test", Entry, Json, "Try a link, saved or not.", "probes")
PROVIDER_MODELS = Operation(
    "provider_models", Entry, Json, "List a provider's models, saved or not.", "probes"
)
PROVIDER_TEST = Operation(
    "provider_test", Trial, Json, "Make one small model call, which is billed.", "probes"
)

OPERATIONS: tuple[Operation[Any, Any], ...] = (SETTINGS, SAVE, LINK_TEST, PROVIDER_MODELS, PROVIDER_TEST)

"""The base class of config tables and of operations' inputs."""

from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler

MIB = 1024 * 1024


class _FileOnly:
    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(core_schema) | {"readOnly": True}


FILE_ONLY = _FileOnly()
"""Marks a key or a table that only an edit of the file may change: `command: Annotated[str, FILE_ONLY]`.

It is for what runs programs or opens folders, for which the admin token must not be enough.
In the JSON schema such a key is `readOnly`.
"""


def _mark_secrets(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Make each field with `repr=False` `writeOnly` in the JSON schema, so that forms never show it."""
    for name, field in model.model_fields.items():
        if not field.repr:
            schema["properties"][name]["writeOnly"] = True


class Section(BaseModel):
    """A table of the config file. The docstring under a field is its description in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        json_schema_extra=_mark_secrets,
        defer_build=True,  # most operations are never called, and their validators would only take memory
    )

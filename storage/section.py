"""The base class of config tables and of operations' inputs."""

from pydantic import BaseModel, ConfigDict
from pydantic.fields import FieldInfo

MIB = 1024 * 1024

FILE_ONLY = "file only"
"""Marks a key, or a whole table, that only an edit of the file may change, as one that runs programs or opens
folders: `command: Annotated[str, FILE_ONLY]`. The admin token must not be enough for that.
It goes on the outside of the type: `Annotated[str | None, FILE_ONLY]`."""


def is_file_only(field: FieldInfo) -> bool:
    return FILE_ONLY in field.metadata


class Section(BaseModel):
    """A table of the config file. The docstring under a field is its description in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,  # most operations are never called, and their validators would only take memory
    )

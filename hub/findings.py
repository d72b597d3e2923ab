"""Defines what a check of the hub reports: a trouble and its cure, or that all is well."""

from dataclasses import dataclass, field
from typing import Literal

Level = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str
    cure: str = ""
    code: str = field(default="", kw_only=True)
    """Names the kind of trouble for programs, as in `qq_logged_out`. It never changes, and is empty for `ok`.

    Write it as a literal: a test reads the source, and fails for a cure that no test applies.
    """

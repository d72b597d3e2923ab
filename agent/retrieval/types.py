"""The values that a search takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Vector:
    model: str
    values: Sequence[float]
    """Empty for a text that the model refuses, so that it is not offered again."""


@dataclass(frozen=True)
class Hit:
    id: int
    score: float
    """About the share of the question that it matches, so the hits of two stores can be merged by it."""
    is_good: bool
    """It matches enough of the question to be offered as an answer."""


@dataclass(frozen=True)
class Unembedded:
    id: int
    scope: str
    text: str
    """Its label and its text, as they are sent to the embedding model."""

"""A cached property for objects that are made for every frame."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Works as `functools.cached_property` does, which on Python 3.11 takes a lock and is twice as slow."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            raise AttributeError(f"only an instance has {self._name}")
        value = self._compute(instance)
        setattr(instance, self._name, value)
        return value

"""A cached property for objects that belong to one thread."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached(Generic[T]):
    """On Python 3.11, `functools.cached_property` has one lock for all instances, at which channels would queue."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value

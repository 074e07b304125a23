"""The base classes of datapipes: datasets to which other pipes attach themselves as methods."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, Callable, ClassVar, TypeVar

from ..dataset import Dataset, IterableDataset

__all__ = ["DataChunk", "IterDataPipe", "MapDataPipe"]

_Item = TypeVar("_Item", covariant=True)


class DataChunk(list[_Item]):  # type: ignore[type-var]
    """A batch that a pipe has made."""

    def as_str(self, indent: str = "") -> str:
        return f"{indent}[{', '.join(map(str, self))}]"

    def raw_iterator(self) -> Iterator[_Item]:
        return iter(self)


class _Chaining:
    functions: ClassVar[dict[str, Callable[..., Any]]]

    def __getattr__(self, name: str) -> Any:
        if name not in self.functions:
            raise AttributeError(
                f"{type(self).__name__!r} object has no attribute {name!r}; "
                "only pipes registered with functional_datapipe are methods, and torch's built-in ones are not served"
            )
        return functools.partial(self.functions[name], self)

    @classmethod
    def register_function(cls, function_name: str, function: Callable[..., Any]) -> None:
        cls.functions[function_name] = function

    @classmethod
    def register_datapipe_as_function(cls, function_name: str, cls_to_register: Any) -> None:
        if function_name in cls.functions:
            raise ValueError(f"the datapipe name {function_name!r} is already taken")
        cls.register_function(function_name, cls_to_register)


class IterDataPipe(_Chaining, IterableDataset[_Item]):
    functions = {}


class MapDataPipe(_Chaining, Dataset[_Item]):
    functions = {}


class functional_datapipe:
    """Makes `Pipe(source, ...)` available as `source.name(...)`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, cls: Any) -> Any:
        if not (isinstance(cls, type) and issubclass(cls, _Chaining)):
            raise TypeError(f"functional_datapipe decorates an IterDataPipe or a MapDataPipe, not {cls!r}")
        cls.register_datapipe_as_function(self.name, cls)
        return cls

"""Modules that hold other modules or parameters."""

from __future__ import annotations

import itertools
import operator
import warnings
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from paddle.nn import Layer

from paddlify_rt._core import is_tensor
from paddlify_rt.nn.parameter import Parameter

from ._export import traceable
from .module import Module, _addindent

__all__ = ["Container", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


def _position(index: Any, length: int) -> int:
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range")
    return index % length


def _pairs(items: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(items, Iterable):
        raise TypeError(f"update needs a mapping or key/value pairs, not {type(items).__name__}")
    for pair in items.items() if isinstance(items, (Mapping, ModuleDict, ParameterDict)) else items:
        if not isinstance(pair, Iterable):
            raise TypeError(f"update needs key/value pairs, not {type(pair).__name__}")
        key, value = pair
        yield key, value


class _ModuleSequence(Module):
    """What Sequential and ModuleList share."""

    def _key(self, index: Any) -> str:
        return next(itertools.islice(self._modules, _position(index, len(self._modules)), None))

    def _renumber(self, modules: Iterable[Layer]) -> None:
        self._modules = OrderedDict((str(index), module) for index, module in enumerate(modules))

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __setitem__(self, idx: int, module: Layer) -> None:
        setattr(self, self._key(idx), module)

    def __delitem__(self, idx: int | slice) -> None:
        for key in list(self._modules)[idx] if isinstance(idx, slice) else [self._key(idx)]:
            delattr(self, key)
        self._renumber(list(self._modules.values()))

    def append(self, module: Layer) -> Any:
        self.add_module(str(len(self)), module)
        return self

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def _extend(self, modules: Iterable[Layer]) -> Any:
        for module in list(modules):
            self.add_module(str(len(self._modules)), module)
        return self

    def _insert(self, index: int, module: Layer) -> None:
        modules = list(self._modules.values())
        modules.insert(index, module)
        self._renumber(modules)


class Container(Module):
    def __init__(self, **kwargs: Any) -> None:
        warnings.warn("nn.Container is deprecated: subclass nn.Module", FutureWarning, stacklevel=2)
        super().__init__()
        for name, module in kwargs.items():
            self.add_module(name, module)


class Sequential(_ModuleSequence):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        for key, module in named:
            self.add_module(str(key), module)

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(OrderedDict(list(self._modules.items())[idx]))
        return self._modules[self._key(idx)]

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *_checked_sequential(other))

    def __iadd__(self, other: Sequential) -> Sequential:
        return self._extend(_checked_sequential(other))

    def __mul__(self, other: int) -> Sequential:
        return Sequential(*list(self) * _checked_factor(other))

    __rmul__ = __mul__

    def __imul__(self, other: int) -> Sequential:
        return self._extend(list(self) * (_checked_factor(other) - 1))

    def extend(self, sequential: Iterable[Layer]) -> Sequential:
        return self._extend(sequential)

    def insert(self, index: int, module: Layer) -> Sequential:
        if not isinstance(module, Layer):
            raise AssertionError(f"insert needs a module, not {type(module).__name__}")
        if not -len(self) <= index <= len(self):
            raise IndexError(f"index {index} is out of range")
        self._insert(index, module)
        return self

    def forward(self, input: Any) -> Any:
        for module in self:
            # A Module has its own forward transformed for export; a native layer relies on its caller.
            input = module(input) if isinstance(module, Module) else traceable(module)(input)
        return input


def _checked_sequential(other: object) -> Sequential:
    if not isinstance(other, Sequential):
        raise ValueError(f"only a Sequential can be added to a Sequential, not {type(other).__name__}")
    return other


def _checked_factor(factor: object) -> int:
    if not isinstance(factor, int):
        raise TypeError(f"a Sequential cannot be multiplied by {type(factor).__name__}")
    if factor <= 0:
        raise ValueError(f"a Sequential can only be repeated a positive number of times, not {factor}")
    return factor


class ModuleList(_ModuleSequence):
    def __init__(self, modules: Iterable[Layer] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _get_abs_string_index(self, idx: int) -> str:
        return str(_position(idx, len(self)))

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self._modules.values())[idx])
        return self._modules[self._get_abs_string_index(idx)]

    def __add__(self, other: Iterable[Layer]) -> ModuleList:
        return ModuleList([*self, *other])

    def __iadd__(self, modules: Iterable[Layer]) -> ModuleList:
        return self.extend(modules)

    def extend(self, modules: Iterable[Layer]) -> ModuleList:
        return self._extend(modules)

    def insert(self, index: int, module: Layer) -> None:
        self._insert(index, module)

    def __repr__(self) -> str:
        lines, start = [], 0
        for text, run in itertools.groupby(repr(module) for module in self):
            count = len(list(run))
            lines.append(f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}")
            start += count
        return self._get_name() + (_addindent("\n".join(["(", *lines]), 2) + "\n)" if lines else "()")


class ModuleDict(Module):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Layer) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: object) -> bool:
        return key in self._modules

    def clear(self) -> None:
        self._modules.clear()

    def pop(self, key: str) -> Any:
        return self._modules.pop(key)

    def keys(self) -> Iterable[str]:
        return self._modules.keys()

    def values(self) -> Iterable[Any]:
        return self._modules.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._modules.items()

    def update(self, modules: Any) -> None:
        for key, module in _pairs(modules):
            self[key] = module


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if is_tensor(value) and not isinstance(value, Parameter) else value


def _describe(key: object, value: Any, tensor_type: bool) -> str:
    if not is_tensor(value):
        return f"  ({key}): Object of type: {type(value).__name__}"
    kind = value.type() if tensor_type else "torch." + str(value.dtype).rpartition(".")[2]
    return f"  ({key}): Parameter containing: [{kind} of size {'x'.join(map(str, value.shape))}]"


class ParameterList(Module):
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, idx: int | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self)[idx])
        return getattr(self, str(_position(idx, len(self))))

    def __setitem__(self, idx: int, param: Any) -> None:
        setattr(self, str(_position(idx, len(self))), _as_parameter(param))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __iadd__(self, parameters: Iterable[Any]) -> ParameterList:
        return self.extend(parameters)

    def append(self, value: Any) -> ParameterList:
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> ParameterList:
        if is_tensor(values) or not isinstance(values, Iterable):
            raise TypeError(f"ParameterList.extend needs an iterable, not {type(values).__name__}")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return "\n".join(_describe(index, value, False) for index, value in enumerate(self))


class ParameterDict(Module):
    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: Any) -> ParameterDict:
        return ParameterDict(other).__ior__(self)

    def __ior__(self, other: Any) -> ParameterDict:
        self.update(other)
        return self

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def pop(self, key: str) -> Any:
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        if not self._keys:
            raise KeyError("popitem(): ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def keys(self) -> Iterable[str]:
        return self._keys.keys()

    def values(self) -> Iterable[Any]:
        return (self[key] for key in self._keys)

    def items(self) -> Iterable[tuple[str, Any]]:
        return ((key, self[key]) for key in self._keys)

    def update(self, parameters: Any) -> None:
        pairs = list(_pairs(parameters))
        # torch sorts the keys of a plain dict, which decides the order of parameters().
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            pairs.sort(key=operator.itemgetter(0))
        for key, value in pairs:
            self[key] = value

    def extra_repr(self) -> str:
        return "\n".join(_describe(key, value, True) for key, value in self.items())

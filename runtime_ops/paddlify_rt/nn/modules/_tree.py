"""Walks over a module's children, parameters and buffers, and lookups by dotted path."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Callable

from paddle.nn import Layer

from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import Parameter

from ._layer import LayerBase, has_own_attribute


class TensorIterator:
    """An iterator, as in torch, that also has the length, indexing and `+` of the list that Paddle code expects."""

    def __init__(self, named: Iterable[tuple[str, Tensor]]) -> None:
        self._pending = (tensor for _, tensor in named)
        self._ready: deque[Tensor] = deque()

    def __iter__(self) -> TensorIterator:
        return self

    def __next__(self) -> Tensor:
        return self._ready.popleft() if self._ready else next(self._pending)

    def _remaining(self) -> deque[Tensor]:
        self._ready.extend(self._pending)
        return self._ready

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._remaining())

    def __getitem__(self, index: Any) -> Any:
        return list(self._remaining())[index]

    def __add__(self, other: Iterable[Tensor]) -> list[Tensor]:
        return [*self._remaining(), *other]

    def __radd__(self, other: Iterable[Tensor]) -> list[Tensor]:
        return [*other, *self._remaining()]


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class ModuleTree(LayerBase):
    """`include_sublayers` is Paddle's name for `recurse`; its own code passes it."""

    def named_children(self) -> Iterator[tuple[str, Any]]:
        seen = set()
        for name, child in self._modules.items():
            if child is not None and child not in seen:
                seen.add(child)
                yield name, child

    def children(self) -> Iterator[Any]:
        for _, child in self.named_children():
            yield child

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Any]:
        for _, module in self.named_modules() if remove_duplicate else self.named_modules(remove_duplicate=False):
            yield module

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        seen: dict[int, Any] = {}  # Holding each member keeps its id from being reused.
        owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate) if recurse else [(prefix, self)]
        for path, owner in owners:
            for name, member in get_members_fn(owner):
                if member is not None and id(member) not in seen:
                    if remove_duplicate:
                        seen[id(member)] = member
                    yield _join(path, name), member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, *, include_sublayers: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        recurse = recurse and include_sublayers
        return self._named_members(lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, *, include_sublayers: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        recurse = recurse and include_sublayers
        return self._named_members(lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True, *, include_sublayers: bool = True) -> TensorIterator:
        return TensorIterator(self.named_parameters(recurse=recurse and include_sublayers))

    def buffers(self, recurse: bool = True, *, include_sublayers: bool = True) -> TensorIterator:
        return TensorIterator(self.named_buffers(recurse=recurse and include_sublayers))

    def get_submodule(self, target: str) -> Any:
        module: Any = self
        for name in target.split(".") if target else ():
            module = _member(module, name)
            if not isinstance(module, Layer):
                raise AttributeError(f"`{name}` is not an nn.Module")
        return module

    def set_submodule(self, target: str, module: Layer, strict: bool = False) -> None:
        if not target:
            raise ValueError("set_submodule needs the name of the submodule to set")
        if not isinstance(module, Layer):
            raise ValueError(f"set_submodule needs an nn.Module, not {type(module).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        exists = has_own_attribute(parent, name) if isinstance(parent, LayerBase) else hasattr(parent, name)
        if (strict or exists) and not isinstance(_member(parent, name), Layer):
            raise AttributeError(f"`{name}` is not an nn.Module")
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Tensor:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        parameter = _member(owner, name)
        if parameter is None or not (name in owner._parameters or isinstance(parameter, Parameter)):
            raise AttributeError(f"`{name}` is not an nn.Parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        buffer = _member(owner, name)
        if name not in owner._buffers:
            raise AttributeError(f"`{name}` is not a buffer")
        return buffer


def _member(module: Layer, name: str) -> Any:
    if not hasattr(module, name):
        raise AttributeError(f"{module._get_name()} has no attribute `{name}`")
    return getattr(module, name)

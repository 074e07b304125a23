"""What a tensor tells about itself: shape, device, layout and kind."""

from __future__ import annotations

import math
from typing import Any, Callable

import paddle
from paddle.base.dygraph.base import in_to_static_mode
from paddle.jit import dy2static

from .._core import graphs, native, views
from .._core.callers import called_by_converted, called_by_framework
from .._core.devices import device_of, on_cpu
from .._core.dtypes import COMPLEX, FLOAT, ITEM_SIZE, KIND
from .._core.registry import attribute, extend, op
from .._core.sizes import sizes, wrap_dim
from .._core.tensors import Composite, Eager, Tensor, Value
from . import layouts, shapes

__all__ = [
    "_shape_as_tensor", "get_device", "is_complex", "is_conj", "is_floating_point", "is_inference", "is_neg",
    "is_same_size", "is_signed", "is_tensor", "resolve_conj", "resolve_neg",
]  # fmt: skip


def is_tensor(obj: Any) -> bool:
    return isinstance(obj, (Eager, Value, Composite))


def _shape_property(owner: type) -> property:
    paddles = owner.__dict__["shape"]

    def shape(self: Tensor) -> Any:
        if called_by_converted():
            return sizes(self)
        if owner is Value and in_to_static_mode() and not called_by_framework():
            return dy2static.Shape(self)
        return paddles.__get__(self)

    return property(shape, paddles.__set__)


for _owner in (Eager, Value):
    extend("shape", _shape_property(_owner), (_owner,))


def _size(tensor: Tensor, dim: int | None = None) -> Any:
    if dim is None:
        return sizes(tensor)
    known = native.dims(tensor)
    if not known:
        raise IndexError("a 0-d tensor has no dimensions")
    size = known[wrap_dim(dim, len(known))]
    return sizes(tensor)[dim] if size == -1 else size


class _Count(int):
    """`x.size`: in Paddle the number of elements, in torch a method."""

    tensor: Tensor

    def __call__(self, dim: int | None = None) -> Any:
        return _size(self.tensor, dim)


@attribute("size")
def _size_member(self: Tensor) -> Any:
    known = native.dims(self)
    if -1 in known:
        return graphs.CallableValue(sizes(self).numel() * 1, lambda dim=None: _size(self, dim))
    count = _Count(math.prod(known))
    count.tensor = self
    return count


class _Part(Eager):
    """`x.real` and `x.imag`: in torch a tensor, in Paddle a method that returns it."""

    def __call__(self, name: str | None = None) -> Tensor:
        return self


def _part(take: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    def get(self: Tensor) -> Tensor:
        part = take(self)
        if isinstance(part, Value):
            return graphs.CallableValue(part, lambda name=None: part)
        result = _Part()
        result.reconstruct_from_(part)
        if (view := views.view_of(part)) is not None:
            views.adopt(result, view)
        return result

    return get


attribute("real", lambda self, value: shapes.real(self).copy_(value))(_part(shapes.real))
attribute("imag", lambda self, value: shapes.imag(self).copy_(value))(_part(shapes.imag))


def _layout(self: Tensor) -> layouts.layout:
    if isinstance(self, Eager) and native.is_sparse(self):
        return layouts.sparse_csr if self.is_sparse_csr() else layouts.sparse_coo
    return layouts.strided


attribute("device")(device_of)
attribute("layout")(_layout)
attribute("is_cpu")(on_cpu)
attribute("is_cuda")(lambda self: not on_cpu(self))
attribute("nbytes")(lambda self: sizes(self).numel() * ITEM_SIZE[self.dtype])
attribute("_base")(lambda self: None if views.view_of(self) is None else views.root_of(self))
# None of Paddle's tensors is of these kinds.
for _kind in ("meta", "mps", "xpu", "xla", "ipu", "maia", "mtia", "vulkan", "nested", "quantized", "mkldnn"):
    attribute(f"is_{_kind}")(lambda self: False)


@op(method=True)
def is_floating_point(input: Tensor) -> bool:
    return KIND[input.dtype] == FLOAT


@op(method=True)
def is_complex(input: Tensor) -> bool:
    return KIND[input.dtype] == COMPLEX


@op(method=True)
def is_signed(input: Tensor) -> bool:
    return bool(input.dtype.is_signed)


@op(method=True)
def is_inference(input: Tensor) -> bool:
    # Tensors made in inference mode are ordinary ones, with none of torch's restrictions.
    return False


@op(method=True)
def is_conj(input: Tensor) -> bool:
    return False


@op(method=True)
def is_neg(input: Tensor) -> bool:
    return False


def _shape_as_tensor(input: Tensor) -> Tensor:
    if isinstance(input, Eager):
        return paddle.to_tensor(list(sizes(input)), paddle.int64, paddle.CPUPlace())
    return paddle.shape(input).astype(paddle.int64)


@op(method=True)
def is_same_size(input: Tensor, other: Tensor) -> bool:
    return bool(sizes(input) == sizes(other))


@op(method=True)
def resolve_conj(input: Tensor) -> Tensor:
    # Conjugates and negations are computed at once, never deferred.
    return input


@op(method=True)
def resolve_neg(input: Tensor) -> Tensor:
    return input


@op(method=True)
def get_device(input: Tensor) -> int:
    index = device_of(input).index
    return -1 if index is None else index

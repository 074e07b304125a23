"""Shape kernels that the write path and the operations share. They track no views and accept every dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Callable

import paddle
from paddle import _C_ops

from . import native
from .devices import on_cpu, place_of
from .dtypes import COMPLEX, KIND, widened
from .gradients import with_adjoint, with_linear_gradient
from .sizes import is_one, sizes
from .tensors import Eager, Tensor, Value

# Paddle's CPU kernel adds the terms along an axis one by one, so longer float32 sums lose more than rounding in torch.
_LONGEST_NARROW_SUM = 2**14


def total(tensor: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    """The sum over `axes`, in the tensor's dtype."""
    if isinstance(tensor, Eager) and tensor.dtype is paddle.float32:
        shape = native.dims(tensor)
        terms = math.prod(shape[axis] for axis in axes) if len(axes) < len(shape) else 0
        if terms > _LONGEST_NARROW_SUM and on_cpu(tensor):
            wide = _C_ops.sum(_C_ops.cast(tensor, paddle.float64), axes, paddle.float64, keepdim)
            return _C_ops.cast(wide, paddle.float32)
    return _C_ops.sum(tensor, axes, tensor.dtype, keepdim)


def reshape(tensor: Tensor, shape: Sequence[Any]) -> Tensor:
    if isinstance(tensor, Value):
        return paddle.reshape(tensor, list(shape))
    if 0 in shape:
        # Paddle reads a 0 as "keep this size". The result is empty, so only its history matters.
        return blank(shape, tensor)
    if not native.dims(tensor):
        # Paddle would copy a 0-d tensor.
        tensor = _C_ops.unsqueeze(tensor, [0])
    return _C_ops.reshape(tensor, list(shape))


def blank(shape: Sequence[int], *operands: Tensor) -> Tensor:
    """Zeros that give each operand a gradient of zero. Paddle's backward kernels fail on empty, frozen operands."""
    result = _C_ops.full(list(shape), 0, operands[0].dtype, place_of(operands[0]))
    for operand in operands:
        if not operand.stop_gradient:
            nothing = operand if 0 in native.dims(operand) else native.take_basic(flat(operand), (slice(0, 0),))
            result = widened(_C_ops.add, result, _C_ops.sum(nothing, [], result.dtype, False))
    return result


def flat(tensor: Tensor) -> Tensor:
    return reshape(tensor, [0] if 0 in native.dims(tensor) else [-1])


def permute(tensor: Tensor, order: Sequence[int]) -> Tensor:
    return _C_ops.transpose(tensor, list(order)) if order else reshape(tensor, [])


def clone(tensor: Tensor) -> Tensor:
    return _C_ops.assign(tensor)


def broadcast(tensor: Tensor, shape: Sequence[Any]) -> Tensor:
    """The tensor itself if it has that shape already, otherwise a copy that has it."""
    known = native.dims(tensor)
    if isinstance(tensor, Eager):
        if tuple(known) == tuple(shape):
            return tensor
        added = len(shape) - len(known)
        if added < 0 or any(size != 1 and size != wanted for size, wanted in zip(known, tuple(shape)[added:])):
            raise RuntimeError(f"a tensor of shape {list(known)} cannot be broadcast to {list(shape)}")
        if 0 in shape:
            return reshape(tensor, shape)
        if len(shape) <= 8:
            return _C_ops.expand(tensor, list(shape))
        return _C_ops.add(tensor, _C_ops.full(list(shape), 0, tensor.dtype, place_of(tensor)))
    if len(known) == len(shape) and all(type(b) is int and a == b for a, b in zip(known, shape)):
        return tensor
    # Paddle refuses a mask that is marked as needing a gradient, as the inputs of a graph are.
    return paddle.expand(native.detach(tensor) if tensor.dtype is paddle.bool else tensor, list(shape))


def fit(value: Tensor, shape: Sequence[Any]) -> Tensor:
    """Broadcast a value that is being assigned, which may have extra leading axes of size 1."""
    extra = len(native.dims(value)) - len(shape)
    if extra > 0 and all(is_one(size) for size in sizes(value)[:extra]):
        value = reshape(value, sizes(value)[extra:])
    return broadcast(value, shape)


def sqrt(tensor: Tensor) -> Tensor:
    """Paddle's float32 kernel for the CPU turns infinity into NaN."""
    root = _C_ops.sqrt(tensor)
    if tensor.dtype is paddle.float32 and isinstance(tensor, Eager) and on_cpu(tensor):
        total = native.to_numpy(_C_ops.sum(native.detach(root), [], None, False))
        if total != total:
            return _C_ops.cast(_C_ops.sqrt(_C_ops.cast(tensor, paddle.float64)), paddle.float32)
    return root


def positions(count: Any, like: Tensor) -> Tensor:
    """0, 1, ... count - 1 as int64."""
    if isinstance(like, Eager):
        return paddle.arange(count, dtype=paddle.int64, device=place_of(like))
    return paddle.arange(0, count, 1, dtype=paddle.int64)


def put_rows(target: Tensor, rows: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    """A copy of `target` in which the `rows` (1-D, in range) are set to `values`, or have them added."""
    if 0 in native.dims(values):
        return clone(target) if values.stop_gradient else widened(_C_ops.add, target, blank([], values))
    if not accumulate:
        return _C_ops.index_put(target, [rows], values, False)
    if KIND[target.dtype] == COMPLEX:
        return _C_ops.as_complex(put_rows(_C_ops.as_real(target), rows, _C_ops.as_real(values), True))
    column = reshape(rows, [-1, 1])

    def add_rows(base: Tensor, added: Tensor) -> Tensor:
        return widened(lambda first, second: _C_ops.scatter_nd_add(first, column, second), base, added)

    # The backward pass must not see later writes to the index. Paddle shares gradients, so ours is a copy.
    kept = rows if values.stop_gradient else clone(rows)
    return with_linear_gradient(add_rows, lambda grad: (clone(grad), gather(grad, kept, 0)), target, values)


def gather(tensor: Tensor, index: Tensor, axis: int) -> Tensor:
    """Whole slices along one axis, by a 1-D index that is in range."""
    known = list(native.dims(tensor))
    if isinstance(tensor, Eager) and (0 in known or 0 in native.dims(index)):
        known[axis] = native.dims(index)[0]
        return reshape(tensor, known)
    if tensor.dtype is paddle.float16:
        return widened(_C_ops.gather, tensor, index, axis)
    return _C_ops.gather(tensor, index, axis)


def spaced_view(tensor: Tensor, make: Callable[..., Tensor], *arguments: Any) -> Tensor:
    """`make(tensor, *arguments)` for stepped slices and diagonals, whose gradient Paddle cannot differentiate again."""
    shape = list(native.dims(tensor))
    if 0 in shape:
        return make(tensor, *arguments)

    def spread(grad: Tensor) -> Tensor:
        whole = _C_ops.full(shape, 0, grad.dtype, place_of(grad))
        if 0 not in native.dims(grad):
            _C_ops.assign_out_(native.detach(grad), make(whole, *arguments))
        return whole

    return with_adjoint(lambda whole: make(whole, *arguments), spread, tensor)


def put_slice(target: Tensor, index: tuple[Any, ...], value: Tensor) -> Tensor:
    """A copy of `target` that has `value` at an index of integers and slices. Unlike Paddle's, to any derivative."""
    frozen = target.stop_gradient

    def forward(base: Tensor, part: Tensor) -> Tensor:
        result = clone(native.detach(base))
        _C_ops.assign_out_(native.detach(part), native.take_basic(result, index))
        return result

    def backward(grad: Tensor) -> tuple[Tensor | None, Tensor]:
        part = clone(spaced_view(grad, native.take_basic, index))
        return None if frozen else put_slice(grad, index, paddle.zeros_like(part)), part

    return with_linear_gradient(forward, backward, target, value)

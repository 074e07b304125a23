"""Operations that copy elements into a new arrangement."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.arrays import from_array, to_array
from .._core.dtypes import cast, promote_types, scalar, widened
from .._core.gradients import needs_gradient, with_adjoint
from .._core.registry import method, op
from .._core.reuse import saving_nothing
from .._core.sizes import as_index, rank, shape_args, sizes, wrap_dim, wrap_dims
from .._core.tensors import Composite, Eager, Quantized, Tensor, Value, exporting, is_tensor
from .shapes import atleast_1d, atleast_2d, atleast_3d, broadcast_to

__all__ = [
    "block_diag", "cartesian_prod", "cat", "clone", "column_stack", "combinations", "concat", "concatenate", "diag",
    "diag_embed", "diagflat", "diff", "dstack", "flip", "fliplr", "flipud", "hstack", "meshgrid", "repeat_interleave",
    "roll", "rot90", "row_stack", "stack", "tile", "tril", "triu", "vander", "vstack",
]  # fmt: skip


@op(method=True)
def clone(input: Tensor, *, memory_format: Any = None) -> Tensor:
    return saving_nothing(kernels.clone(input), [input])


def _common(tensors: Sequence[Tensor]) -> list[Tensor]:
    if is_tensor(tensors) or not isinstance(tensors, (list, tuple)) or not all(map(is_tensor, tensors)):
        raise TypeError("expected a list or tuple of tensors")
    if not tensors:
        raise RuntimeError("expected a non-empty list of tensors")
    dtype = functools.reduce(promote_types, {tensor.dtype for tensor in tensors})
    return [cast(tensor, dtype) for tensor in tensors]


def _check_shapes(name: str, tensors: list[Tensor], free_axis: int | None) -> None:
    first = native.dims(tensors[0])
    for place, tensor in enumerate(tensors):
        shape = native.dims(tensor)
        if shape != first and (
            len(shape) != len(first)
            or any(a != b and axis != free_axis and -1 not in (a, b) for axis, (a, b) in enumerate(zip(shape, first)))
        ):
            raise RuntimeError(f"{name}: tensor {place} has shape {list(shape)}, which does not fit {list(first)}")


def _composite(tensors: Any) -> bool:
    return isinstance(tensors, (list, tuple)) and len(tensors) > 0 and isinstance(tensors[0], Composite)


def _thawed(tensor: Tensor) -> Tensor:
    twin = native.same_memory(tensor)
    twin.stop_gradient = False
    return twin


def _concat(tensors: list[Tensor], axis: int) -> Tensor:
    if not needs_gradient(*tensors) or exporting():
        return _C_ops.concat(tensors, axis)
    # Paddle's second derivative fails unless every part got a first one.
    parts = [_thawed(tensor) if tensor.stop_gradient else tensor for tensor in tensors]
    if parts[0].dtype is paddle.bfloat16:
        # Paddle's CPU build has no gradient for this dtype.
        return widened(lambda *wide: _C_ops.concat(list(wide), axis), *parts)
    return _C_ops.concat(parts, axis)


@op
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if _composite(tensors):
        from . import quantized_tensor, sparse_tensor

        return (quantized_tensor if isinstance(tensors[0], Quantized) else sparse_tensor).joined(tensors, dim)
    tensors = _common(tensors)
    # A 1-D empty tensor joins with anything.
    empties = [tensor for tensor in tensors if native.dims(tensor) == [0] and not tensor.stop_gradient]
    tensors = [tensor for tensor in tensors if native.dims(tensor) != [0]] or tensors[:1]
    if empties and isinstance(empties[0], Eager):
        tensors[0] = tensors[0] + kernels.blank([], *empties)
    if rank(tensors[0]) == 0:
        raise RuntimeError("0-d tensors cannot be concatenated; use stack")
    axis = 0 if native.dims(tensors[0]) == [0] else wrap_dim(dim, rank(tensors[0]))
    _check_shapes("cat", tensors, axis)
    if not isinstance(tensors[0], Eager):  # Under Paddle Inference, oneDNN's kernels raise on empty parts.
        tensors = [tensor for tensor in tensors if native.dims(tensor)[axis] != 0] or tensors
    return saving_nothing(_concat(tensors, axis), tensors)


concat = concatenate = cat


@op
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if _composite(tensors):
        if str(tensors[0].layout) not in ("torch.strided", "torch.sparse_coo"):
            raise RuntimeError(f"tensors of layout {tensors[0].layout} cannot be stacked")
        return cat([tensor.unsqueeze(dim) for tensor in tensors], dim)
    tensors = _common(tensors)
    _check_shapes("stack", tensors, None)
    axis, shape = wrap_dim(dim, rank(tensors[0]) + 1), native.dims(tensors[0])
    if 0 in shape and isinstance(tensors[0], Eager):
        return kernels.blank([*shape[:axis], len(tensors), *shape[axis:]], *tensors)
    return saving_nothing(_C_ops.stack(tensors, axis), tensors)


@op
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    tensors = atleast_1d(tensors)
    return cat(tensors, 0 if rank(tensors[0]) == 1 else 1)


@op
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(atleast_2d(tensors), 0)


row_stack = vstack


@op
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    return cat(atleast_3d(tensors), 2)


@op
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    return cat([tensor.reshape(-1, 1) if rank(tensor) < 2 else tensor for tensor in tensors], 1)


@op
def tile(input: Tensor, dims: Sequence[int]) -> Tensor:
    counts = shape_args((dims,))
    counts = [1] * (rank(input) - len(counts)) + counts
    shape = [1] * (len(counts) - rank(input)) + list(sizes(input))
    if isinstance(input, Eager) and (0 in counts or 0 in shape):
        return kernels.reshape(input, [size * count for size, count in zip(shape, counts)])
    if not counts:
        return kernels.clone(input)
    return widened(paddle.tile, kernels.reshape(input, shape) if len(shape) > rank(input) else input, counts)


@method("tile")
def _tile(self: Tensor, *counts: Any, dims: Any = None) -> Tensor:
    return tile(self, shape_args(counts) if dims is None else dims)


@method("repeat")
def _repeat(self: Tensor, *counts: Any, repeats: Any = None) -> Tensor:
    wanted = shape_args(counts if repeats is None else (repeats,))
    if len(wanted) < rank(self):
        raise RuntimeError(f"repeat needs a count for each of the {rank(self)} dimensions, got {wanted}")
    return saving_nothing(tile(self, wanted), [self])


@op(method=True)
def repeat_interleave(
    input: Tensor, repeats: Any = None, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    if repeats is None:
        return cast(repeat_interleave(kernels.positions(sizes(input)[0], input), input), input.dtype)
    input = kernels.flat(input) if dim is None or rank(input) == 0 else input
    axis, shape = wrap_dim(dim or 0, rank(input)), list(sizes(input))
    if is_tensor(repeats) and native.dims(repeats) not in ([], [1]):
        if isinstance(repeats, Value):
            return paddle.repeat_interleave(input, repeats, axis)
        result = kernels.gather(input, from_array(np.repeat(np.arange(shape[axis]), to_array(repeats)), input), axis)
    else:
        count = as_index(repeats.reshape(()) if is_tensor(repeats) else repeats)
        spread = kernels.broadcast(input.unsqueeze(axis + 1), [*shape[: axis + 1], count, *shape[axis + 1 :]])
        shape[axis] = shape[axis] * count
        result = kernels.reshape(kernels.clone(spread) if type(count) is int and count == 1 else spread, shape)
    if isinstance(result, Eager) and sizes(input)[axis] and output_size not in (None, sizes(result)[axis]):
        raise RuntimeError(f"output_size is {output_size}, but the repeats add up to {sizes(result)[axis]}")
    return result


@op
def flip(input: Tensor, dims: Sequence[int]) -> Tensor:
    axes = shape_args((dims,))
    if not axes or rank(input) == 0:
        return kernels.clone(input)
    return widened(_C_ops.flip, input, wrap_dims(axes, rank(input)))


@method("flip")
def _flip(self: Tensor, *axes: Any, dims: Any = None) -> Tensor:
    return flip(self, shape_args(axes) if dims is None else dims)


@op(method=True)
def fliplr(input: Tensor) -> Tensor:
    return flip(input, [1])


@op(method=True)
def flipud(input: Tensor) -> Tensor:
    return flip(input, [0])


@op(method=True)
def roll(input: Tensor, shifts: Any, dims: Any = None) -> Tensor:
    if dims is None or dims in ((), []):
        return kernels.reshape(roll(kernels.flat(input), shifts, 0), sizes(input))
    steps, axes = shape_args((shifts,)), [wrap_dim(dim, rank(input)) for dim in shape_args((dims,))]
    if len(steps) != len(axes):
        raise RuntimeError(f"roll needs one shift for each dimension, got {steps} for {axes}")
    if 0 in native.dims(input):
        return kernels.clone(input)
    return with_adjoint(
        lambda x: widened(_C_ops.roll, x, steps, axes),
        lambda x: widened(_C_ops.roll, x, [-step for step in steps], axes),
        input,
    )


@op(method=True)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    turns = k % 4
    if turns % 2 == 0:
        return flip(input, dims if turns else [])
    return flip(input, [dims[1] if turns == 1 else dims[0]]).transpose(*dims)


@op
def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    axes = list(tensors[0] if len(tensors) == 1 and not is_tensor(tensors[0]) else tensors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"indexing must be 'ij' or 'xy', not {indexing!r}")
    if any(rank(axis) > 1 or axis.dtype is not axes[0].dtype for axis in axes):
        raise RuntimeError("meshgrid needs 0-d or 1-D tensors of one dtype")
    places = list(range(len(axes)))
    if indexing == "xy" and len(axes) > 1:
        places[:2] = 1, 0
    shape = [sizes(axes[place]).numel() for place in places]
    return tuple(
        broadcast_to(axis.reshape([size if other == place else 1 for other, size in enumerate(shape)]), shape)
        for axis, place in zip(axes, places)
    )


@op
def cartesian_prod(*tensors: Tensor) -> Tensor:
    return tensors[0] if len(tensors) == 1 else stack([grid.flatten() for grid in meshgrid(*tensors)], 1)


@op
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return input[from_array(np.array(list(choose(range(len(input)), r)), np.int64).reshape(-1, r), input)]


def _triangle(name: str) -> Any:
    kernel = getattr(_C_ops, name)

    def function(input: Tensor, diagonal: int = 0) -> Tensor:
        if rank(input) < 2:
            raise RuntimeError(f"{name} needs a tensor of at least 2 dimensions")
        offset = as_index(diagonal)
        if isinstance(offset, Value):
            rows, columns = (kernels.positions(size, input) for size in sizes(input)[-2:])
            above = columns - rows.unsqueeze(1)
            return input.masked_fill(above > offset if name == "tril" else above < offset, 0)

        def keep(matrices: Tensor) -> Tensor:
            return widened(kernel, matrices, offset)

        return with_adjoint(keep, keep, input)

    return op(function, name=name, method=True, inplace=True)


tril, triu = _triangle("tril"), _triangle("triu")


def _zeros(shape: Sequence[Any], like: Tensor) -> Tensor:
    return kernels.broadcast(scalar(0, like.dtype, like), shape)


@op(method=True)
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    *batch, length = sizes(input)
    side = length + abs(offset)
    cells = kernels.positions(length, input) * (side + 1) + (offset if offset >= 0 else -offset * side)
    filled = kernels.put_rows(_zeros([side * side, *batch], input), cells, input.movedim(-1, 0))
    return kernels.reshape(filled, [side, side, *batch]).movedim((0, 1), (dim1, dim2)).contiguous()


@op(method=True)
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    if rank(input) not in (1, 2):
        raise RuntimeError(f"diag needs a 1-D or 2-D tensor, not {rank(input)}-D")
    return diag_embed(input, diagonal) if rank(input) == 1 else kernels.clone(input.diagonal(diagonal))


@op(method=True)
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    return diag_embed(kernels.flat(input), offset)


@op
def block_diag(*tensors: Tensor) -> Tensor:
    blocks = _common(atleast_2d(tensors))
    width, before, rows = sum(sizes(block)[1] for block in blocks), 0, []
    for block in blocks:
        height, own = sizes(block)
        rows.append(cat([_zeros([height, before], block), block, _zeros([height, width - before - own], block)], 1))
        before += own
    return cat(rows)


@op
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    x = x if x.dtype.is_floating_point or x.dtype.is_complex else cast(x, paddle.int64)
    powers = range(len(x) if N is None else N)
    return stack([x**power for power in (powers if increasing else reversed(powers))], 1)


@op(method=True)
def diff(input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor = None, append: Tensor = None) -> Tensor:
    result = cat([part for part in (prepend, input, append) if part is not None], dim) if n else kernels.clone(input)
    before = [slice(None)] * wrap_dim(dim, rank(input))
    for _ in range(n):
        later, earlier = result[(*before, slice(1, None))], result[(*before, slice(None, -1))]
        result = later ^ earlier if result.dtype is paddle.bool else later - earlier
    return result

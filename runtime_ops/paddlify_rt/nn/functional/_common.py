"""Argument checks and layout helpers shared by the functional families."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, Union

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, from_array, kernels

Ints = Union[int, Sequence[int]]


def per_axis(value: Any, rank: int, name: str) -> list[int]:
    """One integer for each of `rank` axes, from a single integer or a sequence of them."""
    if type(value) is int:
        return [value] * rank
    single = getattr(value, "ndim", None) == 0 or not hasattr(value, "__len__")
    values = [operator.index(item) for item in ([value] if single else value)]
    if len(values) not in (1, rank):
        raise RuntimeError(f"{name} must be one integer or {rank} of them, but got {values}")
    return values * (rank // len(values))


def fixed_sizes(x: Tensor, rank: int, what: str) -> list[int]:
    """The last `rank` sizes of `x`, for code that lays out index tables ahead of time."""
    trailing = list(x.shape)[x.ndim - rank :]
    if -1 in trailing:
        raise UnsupportedError(f"{what} can be exported only with fixed sizes on its last {rank} axes")
    return trailing


def reshape_tail(x: Tensor, keep: int, tail: Sequence[int]) -> Tensor:
    """Keep the first `keep` axes, which may be dynamic or empty, and give the rest the shape `tail`."""
    # In a graph, 0 tells Paddle to copy that size from the input.
    if exporting():
        return _C_ops.reshape(x, [*[0] * keep, *tail])
    return kernels.reshape(x, [*list(x.shape)[:keep], *tail])


def packed(x: Tensor) -> Tensor:
    """`x` in row-major memory, as torch returns it. Graph values have no strides."""
    return x if exporting() else x.contiguous()


def check_spatial_rank(x: Tensor, rank: int, name: str) -> None:
    if x.ndim not in (rank + 1, rank + 2):
        raise RuntimeError(
            f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input to {name}{rank}d, "
            f"but got input of size: {list(x.shape)}"
        )


def as_batch(x: Tensor, rank: int, name: str) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Add the axes that Paddle's 2-D and 3-D kernels need, and return the function that drops them again."""
    check_spatial_rank(x, rank, name)
    added = [0] * (x.ndim == rank + 1) + [2] * (rank == 1)
    if not added:
        return x, lambda result: result
    return _C_ops.unsqueeze(x, added), lambda result: _C_ops.squeeze(result, added)


def kernel_axes(value: Any, rank: int, name: str, neutral: int) -> list[int]:
    """`per_axis` for a tensor from `as_batch`: the axis added to 1-D input gets the `neutral` setting."""
    return [neutral] * (rank == 1) + per_axis(value, rank, name)


def channel_vector(values: Tensor, ndim: int) -> Tensor:
    """Per-channel values, shaped to broadcast along axis 1 of a tensor with `ndim` axes."""
    return _C_ops.reshape(values, [-1] + [1] * (ndim - 2))


def select(x: Tensor, positions: Any, axis: int) -> Tensor:
    """The slices of `x` along `axis` at a NumPy vector of valid positions."""
    return kernels.gather(x, from_array(positions.astype("int64"), like=x), axis)


def has_values(x: Tensor) -> bool:
    """Whether there are values to validate now: a graph has none yet, and an empty tensor never has."""
    return not exporting() and 0 not in x.shape


def index_range(indices: Tensor) -> tuple[int, int]:
    return int(paddle.min(indices).item()), int(paddle.max(indices).item())


def require_float(x: Tensor, name: str) -> None:
    if not rt.is_floating_point(x):
        raise RuntimeError(f"{name} is not implemented for {x.dtype}")


def require_same_dtype(x: Tensor, other: Tensor | None, name: str) -> None:
    if other is not None and x.dtype != other.dtype and not _autocast_active():
        raise RuntimeError(f"{name}: expected both tensors to have the same dtype, but got {x.dtype} and {other.dtype}")


def _autocast_active() -> bool:
    return bool(paddle.base.core._get_amp_attrs()._amp_level != paddle.base.core.AmpLevel.O0)

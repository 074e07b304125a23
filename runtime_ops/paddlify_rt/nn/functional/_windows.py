"""The geometry of pooling windows, and maxima over windows of any shape."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, from_array, kernels
from paddlify_rt._core.gradients import needs_gradient, with_adjoint

from ._common import Ints, has_values, kernel_axes, reshape_tail, select
from ._padding import pad


class Sliding(NamedTuple):
    """A window sliding along one axis."""

    size: int  # -1 on a dynamic axis.
    kernel: int
    stride: int
    padding: int
    dilation: int

    def count(self, ceil_mode: bool) -> int:
        room = self.size + 2 * self.padding - self.dilation * (self.kernel - 1) - 1
        if not ceil_mode:
            return room // self.stride + 1
        # Rounding up never adds a window that starts in the padding at the end.
        return min(-(-room // self.stride) + 1, -(-(self.size + self.padding) // self.stride))

    def starts(self, ceil_mode: bool) -> Any:
        if self.size == -1:
            raise UnsupportedError("pooling with these arguments can be exported only with fixed spatial sizes")
        return np.arange(self.count(ceil_mode)) * self.stride - self.padding

    def cells(self, ceil_mode: bool) -> Any:
        """[window, kernel] positions. One in the padding gives way to the window's nearest real cell."""
        starts = self.starts(ceil_mode)[:, None]
        first = np.maximum(-(starts // self.dilation), 0)
        last = (self.size - 1 - starts) // self.dilation
        if (first > last).any():
            raise UnsupportedError("max pooling over a dilated window that covers nothing but padding")
        return starts + np.arange(self.kernel).clip(first, last) * self.dilation

    def rounds_up(self) -> bool:
        """Whether `ceil_mode` may add a window."""
        return self.stride > 1 if self.size == -1 else self.count(True) != self.count(False)


def sliding_axes(
    x: Tensor, rank: int, kernel_size: Ints, stride: Ints | None, padding: Ints, dilation: Ints, ceil_mode: bool
) -> list[Sliding]:
    """The checked window of each spatial axis that `as_batch` gives `x`."""
    if stride is None or (isinstance(stride, (list, tuple)) and not stride):
        stride = kernel_size
    axes = [
        Sliding(*settings)
        for settings in zip(
            [1] * (rank == 1) + list(x.shape)[-rank:],
            kernel_axes(kernel_size, rank, "kernel_size", 1),
            kernel_axes(stride, rank, "stride", 1),
            kernel_axes(padding, rank, "padding", 0),
            kernel_axes(dilation, rank, "dilation", 1),
        )
    ]
    for axis in axes:
        if min(axis.kernel, axis.stride, axis.dilation) < 1:
            raise RuntimeError("kernel_size, stride and dilation must be greater than zero")
        if not 0 <= axis.padding <= axis.kernel // 2:
            raise RuntimeError(f"pad should be at most half of kernel size {axis.kernel}, but got {axis.padding}")
        if axis.size == 0 or (axis.size > 0 and axis.count(ceil_mode) < 1):
            raise RuntimeError(f"Given input of size {list(x.shape)}, the output size is too small")
    return axes


def averages_exactly(x: Tensor) -> bool:
    """Whether Paddle's average pooling suits `x`. Its gradient divides in float32 whatever the dtype."""
    return x.dtype not in (paddle.float64, paddle.int64) and 0 not in x.shape


def kernel_pool(
    x: Tensor, kind: str, window: Sequence[list[int]], ceil_mode: bool, skip_padding: bool, adaptive: bool
) -> Tensor:
    """Paddle's pooling. The `window` is the kernel size (if `adaptive`, the output size), stride and padding."""
    layout = "NCHW" if x.ndim == 4 else "NCDHW"
    arguments = (*window, ceil_mode, skip_padding, layout, kind, False, adaptive, "EXPLICIT")
    if x.ndim == 4:
        return _C_ops.pool2d(x, *arguments)
    shape = list(x.shape)

    # In three dimensions the kernel has no second derivative. A maximum is taken here only in a graph.
    def spread(grad: Tensor) -> Tensor:
        return _C_ops.pool3d_grad(_C_ops.full(shape, 0, grad.dtype, grad.place), grad, grad, *arguments)

    return with_adjoint(lambda x: _C_ops.pool3d(x, *arguments), spread, x)


def window_means(x: Tensor, spans: Sequence[tuple[Any, Any]], counts: Sequence[Any]) -> Tensor:
    """Sums over the windows [start, end) of each spatial axis, divided by the outer product of `counts`."""
    extent = list(x.shape)[2:]
    # Places that lie outside the input or the window read one added zero.
    x = pad(x, [0, 1] * len(spans))
    for axis, (size, (starts, ends)) in enumerate(zip(extent, spans), 2):
        cells = starts + np.arange((ends - starts).max())[:, None]
        cells[(cells < 0) | (cells >= np.minimum(ends, size))] = size
        x = reshape_tail(select(x, cells.ravel(), axis), axis, [*cells.shape, *list(x.shape)[axis + 1 :]]).sum(axis)
    divisors = functools.reduce(np.multiply.outer, counts, np.ones(()))
    divisor = cast(from_array(np.asarray(divisors), like=x), x.dtype)
    return x / divisor if rt.is_floating_point(x) else rt.div(x, divisor, rounding_mode="trunc")


def take_cells(x: Tensor, indices: Tensor) -> Tensor:
    """The cells of each plane of `x` at the flat positions `indices`."""
    if 0 in x.shape:
        return kernels.reshape(x, indices.shape)
    planes = x.flatten(2)
    return reshape_tail(_C_ops.take_along_axis(planes, indices.flatten(2), 2), 2, list(indices.shape)[2:])


def kernel_maxima(x: Tensor, *arguments: Any) -> tuple[Tensor, Tensor] | None:
    """Window maxima and their positions by Paddle's kernel, or None if it cannot give torch's for this input."""
    if not has_values(x) or x.dtype not in (paddle.float32, paddle.float64):
        return None
    data = x.detach()
    kernel = _C_ops.max_pool2d_with_index if x.ndim == 4 else _C_ops.max_pool3d_with_index
    values, indices = kernel(data, *arguments)
    # The kernel skips NaN, and finds no cell in a window of -inf.
    if math.isnan(paddle.sum(data).item()) or paddle.min(indices).item() < 0:
        return None
    indices = cast(indices, paddle.int64)
    return (take_cells(x, indices) if needs_gradient(x) else values), indices


def flat_cells(tables: Sequence[Any], extent: Sequence[int]) -> Any:
    """Join [..., window, kernel] tables, one for each axis, into flat positions [..., *windows, cell]."""
    rank = len(tables)
    flat = 0
    for axis, (table, size) in enumerate(zip(tables, extent)):
        shape = [1] * (2 * rank)
        shape[axis], shape[rank + axis] = table.shape[-2:]
        flat = flat * size + table.reshape(*table.shape[:-2], *shape)
    cells = np.asarray(flat)
    return cells.reshape(*cells.shape[:-rank], math.prod(cells.shape[-rank:]))


def table_maxima(x: Tensor, cells: Any) -> tuple[Tensor, Tensor]:
    """Maxima over the windows that `cells` lists, for all planes at once or for each in turn."""
    if 0 in x.shape:
        shape = [*list(x.shape)[:2], *cells.shape[1 - x.ndim : -1]]
        return kernels.reshape(x, shape), rt.zeros(shape, dtype=paddle.int64, device=x.device)
    data = x if exporting() else x.detach()
    positions = from_array(cells.astype("int64"), like=x)
    if cells.ndim == x.ndim + 1:
        windows = take_cells(data, positions)
    else:
        windows = reshape_tail(select(data.flatten(2), cells.ravel(), 2), 2, cells.shape)
    # torch takes the first of equal maxima, but the last NaN.
    is_best = windows == rt.amax(windows, -1, keepdim=True)
    first_best = rt.amin(rt.where(is_best, positions, np.iinfo(np.int32).max), -1)
    last_nan = rt.amax(rt.where(windows != windows, positions, -1), -1)
    indices = rt.where(last_nan >= 0, last_nan, first_best)
    return take_cells(x, indices), indices

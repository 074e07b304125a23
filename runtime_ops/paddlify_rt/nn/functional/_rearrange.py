"""Moving cells between the channel axis and the spatial axes."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, sizes
from paddlify_rt._core.gradients import with_adjoint
from paddlify_rt._core.sizes import known_size

from ._common import Ints, as_batch, packed, per_axis, require_float, select
from ._precision import rounded_once
from ._windows import Sliding

__all__ = ["channel_shuffle", "fold", "native_channel_shuffle", "pixel_shuffle", "pixel_unshuffle", "unfold"]

_Map = Callable[[Tensor], Tensor]


def _patch_maps(
    extent: list[int], kernel_size: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> tuple[_Map, _Map, list[Sliding]]:
    """The map from images to columns of patches, its adjoint, and their geometry."""
    kernel, strides = per_axis(kernel_size, 2, "kernel_size"), per_axis(stride, 2, "stride")
    paddings, dilations = per_axis(padding, 2, "padding"), per_axis(dilation, 2, "dilation")
    if min(*kernel, *strides, *dilations) < 1 or min(paddings) < 0:
        raise RuntimeError("kernel_size, stride and dilation must be positive, and padding must not be negative")
    axes = list(map(Sliding, extent, kernel, strides, paddings, dilations))
    if any(axis.size != -1 and axis.count(False) < 1 for axis in axes):
        raise RuntimeError(f"No patch of size {kernel} fits an image of size {extent}")
    settings = (kernel, strides, paddings * 2, dilations)
    return (lambda x: _C_ops.unfold(x, *settings)), (lambda x: _C_ops.fold(x, extent, *settings)), axes


@rounded_once
def _apply(forward: _Map, adjoint: _Map, x: Tensor) -> Tensor:
    if rt.is_complex(x):
        return rt.complex(_apply(forward, adjoint, rt.real(x)), _apply(forward, adjoint, rt.imag(x)))
    if x.dtype is paddle.bool:
        return forward(cast(x, paddle.float32)) != 0
    require_float(x, "fold and unfold")
    return with_adjoint(forward, adjoint, x)


def unfold(input: Tensor, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> Tensor:
    x, restore = as_batch(input, 2, "unfold")
    to_columns, to_images, _ = _patch_maps(list(x.shape)[2:], kernel_size, dilation, padding, stride)
    return restore(_apply(to_columns, to_images, x))


def fold(
    input: Tensor, output_size: Ints, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Tensor:
    if input.ndim == 2:
        return fold(input.unsqueeze(0), output_size, kernel_size, dilation, padding, stride).squeeze(0)
    extent = per_axis(output_size, 2, "output_size")
    to_columns, to_images, axes = _patch_maps(extent, kernel_size, dilation, padding, stride)
    cells, patches = math.prod(axis.kernel for axis in axes), math.prod(axis.count(False) for axis in axes)
    if input.ndim != 3 or input.shape[1] % cells or input.shape[2] != patches:
        raise RuntimeError(f"Expected input of shape [N, C * {cells}, {patches}], but got {list(input.shape)}")
    return _apply(to_images, to_columns, input)


def _regroup(x: Tensor, split: list[int], order: list[int], merged: list[int]) -> Tensor:
    """Split the last three axes in five, reorder those, and merge them into three again."""
    leading = list(sizes(x))[:-3]
    parts = x.reshape([*leading, *split]).permute([*range(len(leading)), *(len(leading) + axis for axis in order)])
    return packed(parts.clone()).reshape([*leading, *merged])


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    factor = upscale_factor
    if input.ndim < 3 or factor < 1 or input.shape[-3] % factor**2:
        raise RuntimeError(f"pixel_shuffle cannot upscale input of size {list(input.shape)} by {factor}")
    channels, (height, width) = input.shape[-3] // factor**2, sizes(input)[-2:]
    split = [channels, factor, factor, height, width]
    return _regroup(input, split, [0, 3, 1, 4, 2], [channels, height * factor, width * factor])


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    factor = downscale_factor
    if input.ndim < 3 or factor < 1 or any(size > 0 and size % factor for size in list(input.shape)[-2:]):
        raise RuntimeError(f"pixel_unshuffle cannot downscale input of size {list(input.shape)} by {factor}")
    if 0 in input.shape:
        return input.clone()
    channels, height, width = sizes(input)[-3:]
    split = [channels, height // factor, factor, width // factor, factor]
    return _regroup(input, split, [0, 2, 4, 1, 3], [channels * factor**2, height // factor, width // factor])


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    if input.ndim < 3 or groups < 1 or known_size(input, 1, "channel_shuffle") % groups:
        raise RuntimeError(f"channel_shuffle cannot split input of size {list(input.shape)} into {groups} groups")
    return select(input, np.arange(input.shape[1]).reshape(groups, -1).T.ravel(), 1)


native_channel_shuffle = channel_shuffle

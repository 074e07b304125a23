"""Dropout of cells and of channels, drawing torch's masks."""

from __future__ import annotations

import math

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, exporting, sizes, write

from ._common import require_float

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]

# The value that SELU tends to far below zero, negated.
_SELU_FLOOR = 1.7580993408473766


def _keep_mask(x: Tensor, keep: float, varying_axes: int | None) -> Tensor:
    """Ones and zeros that vary over the first `varying_axes` of `x`, or over all of it."""
    shape = list(sizes(x))
    if varying_axes is not None:
        if x.ndim < varying_axes:
            raise RuntimeError("Feature dropout requires at least 2 dimensions in the input")
        shape[varying_axes:] = [1] * (x.ndim - varying_axes)
    if exporting():
        return cast(paddle.rand(shape) < keep, x.dtype)
    if varying_axes is not None or x.is_contiguous():
        return rt.empty(shape, dtype=x.dtype, device=x.device).bernoulli_(keep)
    # torch draws in memory order, which for a permuted view is not the order of its axes.
    strides = x.get_strides()
    stored = [axis for axis in range(x.ndim) if strides[axis]]
    by_stride = iter(sorted(stored, key=lambda axis: -strides[axis]))
    order = [next(by_stride) if axis in stored else axis for axis in range(x.ndim)]
    mask = rt.empty([shape[axis] for axis in order], dtype=x.dtype, device=x.device).bernoulli_(keep)
    return mask.permute([order.index(axis) for axis in range(x.ndim)])


def _drop(
    input: Tensor, p: float, training: bool, inplace: bool, varying_axes: int | None = None, alpha: bool = False
) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
    if not training or p == 0 or 0 in input.shape:
        return input
    if p < 1 and not rt.is_complex(input):
        require_float(input, "dropout")
    p = float(p)
    if p == 1:
        output = input * input.new_zeros([])
    elif alpha:
        mask = _keep_mask(input, 1 - p, varying_axes)
        scale = 1 / math.sqrt((_SELU_FLOOR**2 * p + 1) * (1 - p))
        output = input * (mask * scale) + (mask + (p - 1)) * (_SELU_FLOOR * scale)
    else:
        output = input * (_keep_mask(input, 1 - p, varying_axes) / (1 - p))
    return write(input, output, fresh=True) if inplace else output


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return _drop(input, p, training, inplace)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input")
    return _drop(input, p, training, inplace, input.ndim - 1)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    # Unlike its siblings, this one never takes its input as unbatched.
    return _drop(input, p, training, inplace, 2)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return _drop(input, p, training, inplace, 2 if input.ndim == 5 else 1)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    return _drop(input, p, training, inplace, alpha=True)


def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    return _drop(input, p, training, inplace, 2, alpha=True)

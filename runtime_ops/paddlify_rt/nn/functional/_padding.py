"""Padding and cropping of trailing axes."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast, exporting, sizes

from ._common import fixed_sizes, packed, select
from ._precision import is_cpu_half, rounded_once

__all__ = ["pad"]

_Pairs = list[tuple[int, int]]
_HIGHEST_KERNEL_RANK = 6


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    if any(isinstance(amount, paddle.pir.Value) for amount in pad):
        raise UnsupportedError("pad can be exported only with amounts that do not depend on a dynamic axis")
    amounts = [operator.index(amount) for amount in pad]
    if len(amounts) % 2 or len(amounts) > 2 * input.ndim:
        raise RuntimeError(f"Padding length must be even and at most {2 * input.ndim}, but got {len(amounts)}")
    pairs = list(zip(amounts[::2], amounts[1::2]))[::-1]
    if mode == "constant":
        padded = _pad_constant(_crop(input, pairs), _growth(pairs), 0 if value is None else value)
    elif mode not in ("reflect", "replicate", "circular"):
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    elif value:
        raise RuntimeError(f'Padding mode "{mode}" does not take a value')
    elif not 1 <= len(pairs) <= 3 or input.ndim - len(pairs) not in (1, 2):
        raise NotImplementedError(f"{len(amounts)} {mode} padding amounts do not fit a {input.ndim}D input")
    elif mode == "circular":
        padded = _pad_from_edges(_crop(input, pairs), _growth(pairs), mode)
    else:
        # Autocast passes over three-dimensional reflection alone.
        extend = _pad_from_edges if (mode, len(pairs)) == ("reflect", 3) else autocast.full_precision(_pad_from_edges)
        padded = extend(input, pairs, mode)
    return padded


def _growth(pairs: _Pairs) -> _Pairs:
    return [(max(before, 0), max(after, 0)) for before, after in pairs]


def _crop(x: Tensor, pairs: _Pairs) -> Tensor:
    for axis, (before, after) in enumerate(pairs, x.ndim - len(pairs)):
        if before < 0 or after < 0:
            if 0 <= x.shape[axis] < -min(before, 0) - min(after, 0):
                raise RuntimeError(f"Padding ({before}, {after}) removes more than the {x.shape[axis]} cells there are")
            x = x[(slice(None),) * axis + (slice(max(-before, 0), after if after < 0 else None),)]
    return x


def _pad_constant(x: Tensor, pairs: _Pairs, value: float) -> Tensor:
    amounts = [0, 0] * (x.ndim - len(pairs)) + [amount for pair in pairs for amount in pair]
    if not any(amounts):
        return x.clone()
    if x.dtype in (paddle.bool, paddle.uint8, paddle.int8, paddle.int16):
        return cast(_pad_constant(cast(x, paddle.int32), pairs, int(value)), x.dtype)
    if is_cpu_half(x):
        return cast(_pad_constant(cast(x, paddle.float32), pairs, value), x.dtype)
    # The kernel's second derivative repeats the fill value, so it is right only for zero.
    # Paddle Inference hands it to a oneDNN kernel that writes outside its memory.
    if value == 0 and x.ndim <= _HIGHEST_KERNEL_RANK and 0 not in x.shape and not exporting():
        return _C_ops.pad(x, amounts, 0)
    for axis, (before, after) in enumerate(pairs, x.ndim - len(pairs)):
        if before or after:
            x = rt.cat([_filler(x, axis, before, value), x, _filler(x, axis, after, value)], axis)
    return packed(x)


def _filler(x: Tensor, axis: int, width: int, value: float) -> Tensor:
    shape = list(sizes(x))
    shape[axis] = width
    return rt.full(shape, value, dtype=x.dtype, device=x.device)


@rounded_once
def _pad_from_edges(x: Tensor, pairs: _Pairs, mode: str) -> Tensor:
    rank = len(pairs)
    for size, pair in zip(list(x.shape)[-rank:], pairs):
        limit = {"reflect": size - 1, "circular": size}.get(mode, max(pair))
        if size != -1 and (max(pair) > limit or size == 0 or size + sum(pair) < 1):
            raise RuntimeError(f"{mode} padding of {pair} does not fit an axis of size {size}")
    amounts = [amount for pair in pairs[::-1] for amount in pair]
    if min(amounts) >= 0 and x.dtype in (paddle.float32, paddle.float64) and 0 not in x.shape:
        added = list(range(5 - x.ndim))
        volume = _C_ops.unsqueeze(x, added) if added else x
        padded = _C_ops.pad3d(volume, amounts + [0] * (6 - len(amounts)), mode, 0.0, "NCDHW")
        return _C_ops.squeeze(padded, added) if added else padded
    for axis, (size, (before, after)) in enumerate(zip(fixed_sizes(x, rank, "pad"), pairs), x.ndim - rank):
        positions = np.arange(-before, size + after)
        if mode == "reflect":
            positions = size - 1 - abs(size - 1 - abs(positions))
        x = select(x, positions % size if mode == "circular" else positions.clip(0, size - 1), axis)
    return x

"""Table look-ups. Paddle does not check indices, so every look-up does."""

from __future__ import annotations

import math
import warnings

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, from_array, kernels, to_array
from paddlify_rt._core.dtypes import widen
from paddlify_rt._core.gradients import needs_gradient
from paddlify_rt._core.sparse_gradients import track_lookup

from ._common import has_values, index_range, select
from ._precision import rounded_once

__all__ = ["embedding", "embedding_bag", "one_hot"]


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise AssertionError("Padding_idx must be within num_embeddings")
    return None if padding_idx is None else padding_idx % rows


def _limit_norms(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    if exporting():
        raise UnsupportedError("an embedding with max_norm changes its weight, so it cannot be exported")
    with paddle.no_grad():
        used = rt.unique(indices)
        rows = weight[used]
        norms = rt.norm(rows, norm_type, 1, keepdim=True)
        # Graphs that hold the weight stay valid when no row changes.
        if bool((norms > max_norm).any()):
            weight[used] = rt.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if input.dtype not in (paddle.int64, paddle.int32):
        raise RuntimeError(f"Expected indices of dtype int64 or int32, but got {input.dtype}")
    if weight.ndim != 2:
        raise RuntimeError("'weight' must be 2-D")
    padding_idx = padding_row(padding_idx, weight.shape[0])
    if has_values(input):
        lowest, highest = index_range(input)
        if lowest < 0 or highest >= weight.shape[0]:
            raise IndexError("index out of range in self")
    if max_norm is not None and 0 not in input.shape:
        _limit_norms(weight, input, max_norm, norm_type)
    # The kernel's own padding_idx zeroes the output, and it has no second derivative.
    if exporting():
        rows = _C_ops.embedding(input, weight, -1, False)
    else:
        rows = kernels.reshape(kernels.gather(weight, kernels.flat(input), 0), [*input.shape, weight.shape[1]])
    if not needs_gradient(weight) or 0 in input.shape:
        return rows
    if sparse:
        warnings.warn("sparse=True gives the embedding a dense gradient with the same values", stacklevel=2)
        track_lookup(weight, input, rows)
    if scale_grad_by_freq:
        counts = rt.bincount(input.flatten())[input].unsqueeze(-1)
        rows = rows.detach() + (rows - rows.detach()) / counts
    return rows if padding_idx is None else rt.where((input == padding_idx).unsqueeze(-1), rows.detach(), rows)


def _bag_maxima(rows: Tensor, counted: Tensor) -> Tensor:
    """Maxima over axis 1 of [bag, slot, feature], taking only the `counted` slots. An empty bag gives zeros."""
    best = rt.max(rt.where(counted, rows, -math.inf), 1)[0]
    return rt.where(counted.any(1), best, 0.0)


@rounded_once
def _ragged_bags(rows: Tensor, counted: Tensor, offsets: Tensor, mode: str, include_last_offset: bool) -> Tensor:
    if exporting():
        raise UnsupportedError("embedding_bag can be exported only with 2-D input")
    bounds = to_array(offsets).astype(np.int64)
    if not include_last_offset:
        bounds = np.append(bounds, rows.shape[0])
    lengths = np.diff(bounds)
    if len(lengths) and (bounds[0] != 0 or lengths.min() < 0 or bounds[-1] > rows.shape[0]):
        raise RuntimeError("offsets must start at 0, never decrease, and stay within the input")
    bags, features, used = len(lengths), rows.shape[1], int(lengths.sum())
    zeros = rt.zeros(bags, features, dtype=rows.dtype, device=rows.device)
    if not used:
        return zeros + rows[:0].sum(0)
    if mode == "max":
        slots = np.arange(lengths.max())
        cells = np.minimum(bounds[:-1, None] + slots, used - 1).ravel()
        filled = select(counted, cells, 0).reshape(bags, -1) & from_array(slots < lengths[:, None], like=rows)
        return _bag_maxima(select(rows, cells, 0).reshape(bags, -1, features), filled.unsqueeze(-1))
    owners = from_array(np.repeat(np.arange(bags), lengths), like=rows)
    sums = zeros.index_add(0, owners, rt.where(counted, rows, 0.0)[:used])
    if mode == "sum":
        return sums
    return sums / rt.clamp(zeros[:, :1].index_add(0, owners, cast(counted[:used], rows.dtype)), min=1)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    if mode not in ("sum", "mean", "max"):
        raise ValueError("mode has to be one of sum, mean or max")
    if weight.dtype == paddle.int64 and rt.is_floating_point(input):
        warnings.warn("embedding_bag(weight, input) is deprecated: pass the input first", stacklevel=2)
        input, weight = weight, input
    if (input.ndim, None if offsets is None else offsets.ndim) not in ((2, None), (1, 1)):
        raise ValueError("embedding_bag takes 2D input without offsets, or 1D input with 1D offsets")
    if scale_grad_by_freq and mode == "max":
        raise ValueError("max mode does not support scaling the gradient by the frequency")
    rows = embedding(input, weight, None, max_norm, norm_type, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        if mode != "sum":
            raise NotImplementedError(f"per_sample_weights is only supported for mode='sum', but got mode='{mode}'")
        if list(per_sample_weights.shape) != list(input.shape):
            raise ValueError(f"per_sample_weights must have the input's shape {list(input.shape)}")
        rows = rows * per_sample_weights.unsqueeze(-1)
    skipped = padding_row(padding_idx, weight.shape[0])
    counted = (input != (-1 if skipped is None else skipped)).unsqueeze(-1)
    if offsets is not None:
        return _ragged_bags(rows, counted, offsets, mode, include_last_offset)
    if mode == "max":
        return _bag_maxima(rows, counted)
    sums = rt.where(counted, rows, 0.0).sum(1)
    return sums if mode == "sum" else sums / rt.clamp(counted.sum(1), min=1)


def bag_records(
    indices: Tensor, weight: Tensor, offsets: Tensor, bags: int, mode: str, padding_idx: int | None
) -> list[Tensor]:
    """The bag of each index, the size of each bag, and the rows that hold its maxima (in other modes, its size)."""
    listed, starts = to_array(indices), to_array(offsets)
    owners = np.searchsorted(starts[:bags], np.arange(len(listed)), "right") - 1
    counted = listed != padding_row(padding_idx, weight.shape[0])
    lengths = winners = np.bincount(owners[counted], minlength=bags)
    if mode == "max":
        table, winners = to_array(widen(weight.detach())), np.zeros((bags, weight.shape[1]))
        for bag in np.flatnonzero(lengths):
            rows = listed[counted & (owners == bag)]
            winners[bag] = rows[table[rows].argmax(0)]
    return [from_array(record.astype(listed.dtype), like=indices) for record in (owners, lengths, winners)]


def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    if input.dtype != paddle.int64:
        raise RuntimeError("one_hot is only applicable to index tensor of type LongTensor")
    num_classes = int(num_classes)
    if has_values(input):
        lowest, highest = index_range(input)
        if num_classes == -1:
            num_classes = highest + 1
        if lowest < 0 or highest >= num_classes:
            raise RuntimeError(f"Class values must be in [0, {num_classes}), but they span [{lowest}, {highest}]")
    elif num_classes < 1:
        raise RuntimeError("Cannot infer the number of classes from an empty tensor or in export: pass num_classes")
    return cast(input.unsqueeze(-1) == rt.arange(num_classes, device=input.device), paddle.int64)

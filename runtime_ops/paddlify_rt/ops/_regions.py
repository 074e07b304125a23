"""Pooling regions of interest to a fixed grid. A region is (image, left, top, right, bottom), and gets no gradient."""

from __future__ import annotations

import functools
import math
from typing import Callable

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, from_array, kernels, sizes, to_array
from paddlify_rt._core.gradients import needs_gradient

from ._precision import in_full_precision

# No sample of this box touches an image, so it pools to zeros.
_OUTSIDE = [-9.0, -9.0, -7.0, -7.0]


def _check(input: Tensor, rois: Tensor, rows: int, columns: int) -> None:
    if input.ndim != 4 or rois.ndim != 2 or rois.shape[1] != 5:
        raise RuntimeError(f"expected images [N, C, H, W] and regions [K, 5], got {input.shape} and {rois.shape}")
    if min(rows, columns) < 1:
        raise RuntimeError(f"the output size must be positive, but got {(rows, columns)}")
    if not exporting() and not bool(((rois[:, 0] > -1) & (rois[:, 0] < input.shape[0])).all()):
        raise RuntimeError(f"a region names an image outside the batch of {input.shape[0]}")


def _is_empty(input: Tensor, rois: Tensor) -> bool:
    return not exporting() and 0 in (*input.shape, rois.shape[0])


def _image_by_image(
    pool: Callable[[Tensor, np.ndarray], Tensor], input: Tensor, owners: np.ndarray, boxes: np.ndarray
) -> Tensor:
    """`pool(image, its boxes)` for every image, in the order of the boxes."""
    parts = [pool(input[owner], boxes[owners == owner]) for owner in np.unique(owners).tolist()]
    return kernels.gather(rt.cat(parts), from_array(np.argsort(np.argsort(owners, kind="stable")), like=input), 0)


def _nothing(input: Tensor, rois: Tensor, *shape: int) -> tuple[Tensor, Tensor]:
    output = kernels.blank([rois.shape[0], *shape], input)
    return output, rt.zeros_like(output, dtype=paddle.int32)


def _sample_shares(start: np.ndarray, stop: np.ndarray, bins: int, cells: int, sampling_ratio: int) -> np.ndarray:
    """[region, bin, cell]: the weight of each cell along one axis in the mean of a bin's bilinear samples."""
    start, step = start[:, None, None], ((stop - start) / bins)[:, None, None]
    count = np.ceil(step) if sampling_ratio <= 0 else np.full_like(step, sampling_ratio)
    slots = np.arange(count.max(), dtype=step.dtype)
    places = start + np.arange(bins, dtype=step.dtype)[:, None] * step + (slots + 0.5) * step / count
    counted = (slots < count) & (places >= -1) & (places <= cells)
    nearness = (1 - abs(places.clip(0, cells - 1)[..., None] - np.arange(cells))).clip(0)
    return ((nearness * counted[..., None]).sum(2) / count).astype(step.dtype)


def _align_by_products(
    input: Tensor, owners: np.ndarray, boxes: np.ndarray, size: tuple[int, int], sampling_ratio: int
) -> Tensor:
    """Slower than Paddle's kernel, whose gradient takes every box to be at least one cell wide and high."""

    def pool(image: Tensor, own: np.ndarray) -> Tensor:
        left, top, right, bottom = own.T
        rows = from_array(_sample_shares(top, bottom, size[0], input.shape[2], sampling_ratio), like=input)
        columns = from_array(_sample_shares(left, right, size[1], input.shape[3], sampling_ratio), like=input)
        return rt.einsum("kih,kchj->kcij", rows, rt.einsum("chw,kjw->kchj", image, columns))

    return _image_by_image(pool, input, owners, boxes)


@in_full_precision
def roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    _check(input, rois, pooled_height, pooled_width)
    if _is_empty(input, rois):
        return _nothing(input, rois, input.shape[1], pooled_height, pooled_width)[0]
    owners, boxes = rois.detach()[:, 0].long(), rois.detach()[:, 1:] * spatial_scale
    finite = boxes.isfinite().all(1, keepdim=True)
    usable = finite
    if aligned and sampling_ratio <= 0:
        # The kernel divides by the number of samples, and a box with no area has none.
        usable = finite & (boxes[:, 2:] - 0.5 > boxes[:, :2] - 0.5).all(1, keepdim=True)
    thin = None
    if aligned and needs_gradient(input) and not exporting():
        is_thin = usable & (boxes[:, 2:] - boxes[:, :2] < 1).any(1, keepdim=True)
        usable, thin = usable & ~is_thin, is_thin.nonzero()[:, 0]
    safe_boxes = rt.where(usable, boxes, boxes.new_tensor(_OUTSIDE))
    # The kernel takes the boxes image by image.
    order = rt.argsort(owners, stable=True)
    counts = (owners == kernels.positions(sizes(input)[0], input).unsqueeze(1)).sum(1).int()
    options = (int(pooled_height), int(pooled_width), 1.0, int(sampling_ratio), bool(aligned))
    pooled = _C_ops.roi_align(input.contiguous(), safe_boxes[order], counts, *options)
    pooled = kernels.gather(pooled, rt.argsort(order), 0)
    if thin is not None and len(thin):
        regions = to_array(owners[thin]), to_array(boxes[thin] - 0.5)
        pooled = pooled.index_add(0, thin, _align_by_products(input, *regions, options[:2], sampling_ratio))
    return pooled if not exporting() and bool(finite.all()) else rt.where(finite[..., None, None], pooled, math.nan)


def _channels_per_bin(input: Tensor, rows: int, columns: int) -> int:
    if input.shape[1] % (rows * columns):
        raise RuntimeError(f"{input.shape[1]} channels cannot be shared out among {rows} x {columns} bins")
    return int(input.shape[1] // (rows * columns))


def _with_source_channels(output: Tensor) -> tuple[Tensor, Tensor]:
    channels = rt.arange(math.prod(output.shape[1:]), dtype=paddle.int32, device=output.device)
    return output, channels.view(output.shape[1:]) + rt.zeros_like(output, dtype=paddle.int32)


@in_full_precision
def ps_roi_align(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int, sampling_ratio: int
) -> tuple[Tensor, Tensor]:
    """Position-sensitive: each bin reads channels of its own."""
    _check(input, rois, pooled_height, pooled_width)
    channels, bins = _channels_per_bin(input, pooled_height, pooled_width), pooled_height * pooled_width
    if _is_empty(input, rois):
        return _nothing(input, rois, channels, pooled_height, pooled_width)
    every_bin = roi_align(input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, True)
    own_bins = rt.arange(bins, device=input.device) * (bins + 1)
    output = kernels.gather(every_bin.reshape(-1, bins * bins), own_bins, 1)
    output = output.reshape(-1, channels, pooled_height, pooled_width)
    if sampling_ratio <= 0:
        # Unlike roi_align, this operator takes the mean of no samples to be NaN.
        corners = rois.detach()[:, 1:] * spatial_scale - 0.5
        samples = ((corners[:, 2:] - corners[:, :2]) / corners.new_tensor([pooled_width, pooled_height])).ceil()
        output = rt.where((samples == 0).any(1).view(-1, 1, 1, 1), math.nan, output)
    return _with_source_channels(output)


def _whole_boxes(rois: Tensor, spatial_scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The image of each region, and its corners in whole cells, with halves rounded away from zero."""
    regions = to_array(rois.detach())
    corners = regions[:, 1:] * regions.dtype.type(spatial_scale)
    if not np.isfinite(corners).all():
        raise RuntimeError("the corners of a region must be finite")
    whole = np.trunc(corners.astype(np.float64) + np.copysign(0.5, corners))
    return regions[:, 0].astype(np.int64), whole.astype(corners.dtype)


def _bin_edges(start: np.ndarray, length: np.ndarray, bins: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The first cell of each [region, bin], and the cell after its last."""
    edges = np.arange(bins + 1, dtype=start.dtype) * (np.maximum(length, 1) / bins)[:, None]
    first, end = np.floor(edges[:, :-1]) + start[:, None], np.ceil(edges[:, 1:]) + start[:, None]
    return first.clip(0, limit).astype(np.int64), end.clip(0, limit).astype(np.int64)


def _bin_cells(first: np.ndarray, end: np.ndarray) -> np.ndarray:
    """[bin, slot]. Short bins repeat their last cell, which changes no maximum."""
    return np.minimum(first[:, None] + np.arange(max((end - first).max(), 1)), end[:, None] - 1).clip(0)


@in_full_precision
def roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    """The maximum of each bin, and the cell that holds it. An empty bin gives 0 and -1."""
    _check(input, rois, pooled_height, pooled_width)
    channels, height, width = input.shape[1:]
    if _is_empty(input, rois):
        return _nothing(input, rois, channels, pooled_height, pooled_width)
    owners, boxes = _whole_boxes(rois, spatial_scale)
    top, bottom = _bin_edges(boxes[:, 1], boxes[:, 3] - boxes[:, 1] + 1, pooled_height, height)
    left, right = _bin_edges(boxes[:, 0], boxes[:, 2] - boxes[:, 0] + 1, pooled_width, width)
    # NaN never wins a bin.
    table = input.detach().masked_fill(input.isnan(), -math.inf).permute(0, 2, 3, 1).reshape(-1, channels)
    winners = []
    for region, owner in enumerate(owners.tolist()):
        rows, columns = _bin_cells(top[region], bottom[region]), _bin_cells(left[region], right[region])
        cells = (rows[:, None, :, None] * width + columns[:, None]).reshape(pooled_height * pooled_width, -1)
        cells = from_array(cells, like=input)
        candidates = kernels.gather(table, cells.flatten() + owner * height * width, 0).reshape(*cells.shape, channels)
        winners.append(cells.gather(1, candidates.argmax(1)))
    best = rt.stack(winners).transpose(1, 2).reshape(-1, channels, pooled_height, pooled_width)
    planes = from_array((owners[:, None] * channels + np.arange(channels))[..., None, None], like=input)
    output = kernels.gather(input.flatten(), (planes * (height * width) + best).flatten(), 0).reshape(best.shape)
    filled = from_array((bottom > top)[:, None, :, None] & (right > left)[:, None, None], like=input)
    lowest = rt.finfo(paddle.float32).min
    found = output > lowest
    return rt.where(filled, rt.where(found, output, lowest), 0.0), rt.where(filled & found, best, -1).int()


def _bin_shares(start: np.ndarray, stop: np.ndarray, bins: int, cells: int, limit: int) -> np.ndarray:
    """[region, bin, cell]: the weight of each cell along one axis in the mean of a bin."""
    first, end = (edge[..., None] for edge in _bin_edges(start, stop - start, bins, limit))
    inside = (np.arange(cells) >= first) & (np.arange(cells) < end)
    return (inside / np.maximum(end - first, 1)).astype(start.dtype)


@in_full_precision
def ps_roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    """Position-sensitive: the mean of each bin, over channels of its own."""
    _check(input, rois, pooled_height, pooled_width)
    channels, (height, width) = _channels_per_bin(input, pooled_height, pooled_width), input.shape[2:]
    if _is_empty(input, rois):
        return _nothing(input, rois, channels, pooled_height, pooled_width)
    owners, boxes = _whole_boxes(rois, spatial_scale)

    def means(image: Tensor, own: np.ndarray, margin: int) -> Tensor:
        left, top, right, bottom = own.T
        rows = from_array(_bin_shares(top, bottom, pooled_height, height, height - margin), like=input)
        columns = from_array(_bin_shares(left, right, pooled_width, width, width - margin), like=input)
        planes = image.reshape(channels, pooled_height, pooled_width, height, width)
        return (rt.einsum("cijhw,kjw->kcijh", planes, columns) * rows[:, None, :, None]).sum(-1)

    # torchvision leaves the last row and column out of the means, but not out of their gradient.
    output = _image_by_image(functools.partial(means, margin=1), input.detach(), owners, boxes)
    if needs_gradient(input):
        carrier = _image_by_image(functools.partial(means, margin=0), input, owners, boxes)
        output = output + (carrier - carrier.detach())
    return _with_source_channels(output)

"""Overlaps between boxes."""

from __future__ import annotations

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, from_array, native, to_array
from paddlify_rt._kernels import calls

_SMALLEST_AREA = 1e-14


def _check_boxes(boxes: Tensor, columns: int) -> int:
    """The number of boxes."""
    shape = native.dims(boxes)
    if len(shape) != 2 or shape[1] != columns:
        raise RuntimeError(f"boxes must have shape [N, {columns}], but got {list(shape)}")
    if shape[0] and not boxes.dtype.is_floating_point:
        raise RuntimeError(f"boxes must be floating-point, but got {boxes.dtype}")
    return shape[0]


def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    count = _check_boxes(dets, 4)
    if list(native.dims(scores)) != [count]:
        raise RuntimeError(f"{count} boxes need one score each, but the scores have shape {list(scores.shape)}")
    mixed = dets.dtype is not scores.dtype
    if mixed and not rt.is_autocast_enabled(dets.device.type):
        raise RuntimeError(f"boxes and scores must have one dtype, but got {dets.dtype} and {scores.dtype}")
    if mixed or not calls.serves(dets):
        return _nms_on_host(dets, scores, iou_threshold)
    kept, kept_count = calls.empty([count], dets, paddle.int64), calls.empty([], dets, paddle.int64)
    calls.launch("nms", calls.dense(dets), calls.dense(scores), float(iou_threshold), kept, kept_count)
    return native.take_basic(kept, (slice(native.to_numpy(kept_count).item()),))


def _nms_on_host(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Widening changes neither the corners nor the order of the scores."""
    wide = "float64" if paddle.float64 in (dets.dtype, scores.dtype) else "float32"
    copies = [from_array(to_array(values.detach()).astype(wide)) for values in (dets, scores)]
    return from_array(to_array(nms(copies[0], copies[1], iou_threshold)), like=dets)


def _mean_clamped(start: Tensor, end: Tensor, bound: Tensor) -> Tensor:
    """The mean of clamp(y, -bound, bound) as y runs evenly from `start` to `end`."""
    first, last = rt.clamp(start, -bound, bound), rt.clamp(end, -bound, bound)
    inside = last - first
    above = rt.maximum(end, bound) - rt.maximum(start, bound)
    below = rt.minimum(end, -bound) - rt.minimum(start, -bound)
    length = inside + above + below
    return rt.where(length == 0, first, (inside * (first + last) / 2 + (above - below) * bound) / length)


def box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """Boxes are (centre x, centre y, width, height, degrees anticlockwise).

    In the frame of the second box, the shared area is the integral of clamp(y) d clamp(x) around the first. That is
    continuous in the corners, so touching and coinciding edges need no case of their own.
    """
    _check_boxes(boxes1, 5)
    _check_boxes(boxes2, 5)
    if 0 in (boxes1.shape[0], boxes2.shape[0]):
        return rt.zeros(boxes1.shape[0], boxes2.shape[0], dtype=paddle.float32, device=boxes1.device)
    x1, y1, width1, height1, angle1 = boxes1.detach().double()[:, None, None].unbind(-1)
    x2, y2, width2, height2, angle2 = boxes2.detach().double()[None, :, None].unbind(-1)
    turn, frame = rt.deg2rad(angle1 - angle2), rt.deg2rad(angle2)
    along = width1 * width1.new_tensor([-0.5, 0.5, 0.5, -0.5, -0.5])
    across = height1 * height1.new_tensor([-0.5, -0.5, 0.5, 0.5, -0.5])
    x = (x1 - x2) * frame.cos() - (y1 - y2) * frame.sin() + along * turn.cos() + across * turn.sin()
    y = (x1 - x2) * frame.sin() + (y1 - y2) * frame.cos() - along * turn.sin() + across * turn.cos()
    cut = rt.clamp(x, -width2.abs() / 2, width2.abs() / 2)
    run = x.diff()
    slope = rt.where(run == 0, 0.0, y.diff() / run)
    start, end = (y[..., :-1] + slope * (ends - x[..., :-1]) for ends in (cut[..., :-1], cut[..., 1:]))
    shared = (cut.diff() * _mean_clamped(start, end, height2.abs() / 2)).sum(-1).abs()
    area1, area2 = (width1 * height1)[..., 0], (width2 * height2)[..., 0]
    return rt.where(rt.minimum(area1, area2) < _SMALLEST_AREA, 0.0, shared / (area1 + area2 - shared)).float()

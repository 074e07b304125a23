"""Serialised `Summary` messages. The numbers are those of the fields in TensorBoard's .proto files.

`x or None` leaves out a field that holds its default, as protocol buffers do.
"""

from __future__ import annotations

import io
import json
import wave
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ._pictures import as_array, as_bytes, encoded, tiled
from ._wire import message, varint

Fields = dict[int, Any]

_TAG, _SIMPLE_VALUE, _IMAGE, _HISTOGRAM, _AUDIO, _TENSOR, _METADATA = 1, 2, 4, 5, 6, 8, 9
# For each dtype of a tensor: its code, and the field of its values.
_TENSOR_FIELDS = {
    "float32": (1, 5),
    "float64": (2, 6),
    "int32": (3, 7),
    "uint8": (4, 16),
    "int16": (5, 7),
    "int8": (6, 7),
    "int64": (9, 10),
    "bool": (10, 11),
}
_STRING_TYPE, _STRING_VALUES = 7, 8
_MOST_THRESHOLDS = 127
_MESH_PARTS = {"VERTEX": 1, "FACE": 2, "COLOR": 3}


def summary(tag: str, fields: Fields) -> bytes:
    return message({1: {_TAG: tag, **fields}})


def for_plugin(name: str, content: Fields | None = None) -> Fields:
    return {_METADATA: {1: {1: name, 2: message(content or {}) or None}}}


def _shape(sizes: Sequence[int]) -> Fields:
    return {2: [{1: size or None} for size in sizes]}


def _tensor(array: np.ndarray) -> Fields:
    if array.dtype.name not in _TENSOR_FIELDS:
        raise ValueError(f"a tensor of type {array.dtype} cannot be logged")
    code, field = _TENSOR_FIELDS[array.dtype.name]
    values = array.tobytes() if array.dtype.kind == "f" else b"".join(map(varint, array.ravel().tolist()))
    return {1: code, 2: _shape(array.shape), field: values or None}


def scalar(tag: str, value: Any, new_style: bool = False, double_precision: bool = False) -> bytes:
    array = as_array(value)
    if array.size != 1:
        raise AssertionError(f"the scalar {tag!r} must have one element, but has shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.reshape(()).astype(np.float64 if new_style and double_precision else np.float32)
    if not new_style:
        return summary(tag, {_SIMPLE_VALUE: array[()]})
    return summary(tag, {_TENSOR: {**_tensor(array), 2: None}, **for_plugin("scalars")})


def tensor(tag: str, values: Any) -> bytes:
    return summary(tag, {_TENSOR: _tensor(as_array(values)), **for_plugin("tensor")})


def text(tag: str, content: str | bytes, plugin: str = "text", sizes: Sequence[int] = (1,)) -> bytes:
    return summary(tag, {_TENSOR: {1: _STRING_TYPE, 2: _shape(sizes), _STRING_VALUES: content}, **for_plugin(plugin)})


def counted_histogram(tag: str, statistics: Sequence[Any], limits: Any, counts: Any) -> bytes:
    """`statistics` are the least and greatest value, their number, their sum and the sum of their squares."""
    fields: Fields = {number: float(value) or None for number, value in enumerate(statistics, 1)}
    fields[6], fields[7] = (as_array(values).astype("<f8").tobytes() for values in (limits, counts))
    return summary(tag, {_HISTOGRAM: fields})


def histogram(tag: str, values: Any, bins: Any, max_bins: int | None) -> bytes:
    values = as_array(values).astype(np.float64).ravel()
    counts, edges = np.histogram(values, bins)
    if not counts.any():
        raise ValueError(f"the histogram {tag!r} has no value within its bins")
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    # A bucket states its upper edge only, so an empty one goes first.
    first, last = np.flatnonzero(counts)[[0, -1]]
    statistics = values.min(), values.max(), len(values), values.sum(), values @ values
    return counted_histogram(tag, statistics, edges[first : last + 2], [0, *counts[first : last + 1]])


def image(tag: str, picture: Image.Image, content: bytes | None = None) -> bytes:
    fields = {1: picture.height, 2: picture.width, 3: len(picture.getbands()), 4: content or encoded(picture)}
    return summary(tag, {_IMAGE: fields})


def video(tag: str, clips: Any, fps: float) -> bytes:
    """A GIF of the clips side by side, in a grid whose sides are powers of two."""
    moments = as_bytes(clips, "NTCHW", "TNHWC")
    count = moments.shape[1]
    rows, cells = 1 << (count.bit_length() - 1) // 2, 1 << (count - 1).bit_length()
    first, *rest = (Image.fromarray(tiled(moment, cells // rows, rows)) for moment in moments)
    return image(tag, first, encoded(first, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0))


def audio(tag: str, samples: Any, sample_rate: int) -> bytes:
    samples, file = as_array(samples).squeeze(), io.BytesIO()
    if samples.ndim != 1:
        raise AssertionError(f"the audio {tag!r} must have one channel, but has shape {samples.shape}")
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * (2**15 - 1)).astype("<i2").tobytes())
    return summary(
        tag, {_AUDIO: {1: np.float32(sample_rate), 2: 1, 3: len(samples), 4: file.getvalue(), 5: "audio/wav"}}
    )


def counted_curve(tag: str, rows: Sequence[Any], thresholds: int) -> bytes:
    """`rows` are true and false positives, true and false negatives, precision and recall."""
    table = np.stack([as_array(row) for row in rows]).astype(np.float32)
    return summary(tag, {_TENSOR: _tensor(table), **for_plugin("pr_curves", {2: min(thresholds, _MOST_THRESHOLDS)})})


def precision_recall(tag: str, labels: Any, predictions: Any, thresholds: int, weights: Any) -> bytes:
    thresholds = min(thresholds, _MOST_THRESHOLDS)
    levels, truth = np.floor(as_array(predictions) * (thresholds - 1)).ravel(), as_array(labels).astype(np.float64)
    counted = (levels >= 0) & (levels < thresholds)

    def at_or_above(shares: np.ndarray) -> np.ndarray:
        shares = (shares * as_array(1 if weights is None else weights)).ravel()
        return np.bincount(levels[counted].astype(np.int64), shares[counted], thresholds)[::-1].cumsum()[::-1]

    hits, alarms = at_or_above(truth), at_or_above(1 - truth)
    ratios = (hits / np.maximum(total, 1e-7) for total in (hits + alarms, hits[0]))
    return counted_curve(tag, [hits, alarms, alarms[0] - alarms, hits[0] - hits, *ratios], thresholds)


def mesh(tag: str, parts: dict[str, Any], config: dict[str, Any] | None) -> bytes:
    arrays = {name: as_array(part).astype(np.float32) for name, part in parts.items() if part is not None}
    common = {2: tag, 5: json.dumps(config or {}, sort_keys=True), 7: sum(1 << _MESH_PARTS[name] for name in arrays)}
    values = []
    for name, array in arrays.items():
        if array.ndim != 3:
            raise ValueError(f"the parts of a mesh must have shape [batch, count, 3], but one has {array.shape}")
        about = for_plugin("mesh", {**common, 3: _MESH_PARTS[name], 6: b"".join(map(varint, array.shape))})
        values.append(summary(f"{tag}_{name}", {_TENSOR: _tensor(array), **about}))
    return b"".join(values)


def chart_layout(layout: dict[str, dict[str, Any]]) -> bytes:
    def chart(title: str, kind: str, tags: Sequence[str]) -> Fields:
        if kind != "Margin":
            return {1: title, 2: {1: list(tags)}}
        if len(tags) != 3:
            raise AssertionError(f"the margin chart {title!r} needs the tags of a value and of its two bounds")
        return {1: title, 3: {1: dict(enumerate(tags, 1))}}

    categories = [
        {1: name, 2: [chart(title, *each) for title, each in charts.items()]} for name, charts in layout.items()
    ]
    return text("custom_scalars__config__", message({2: categories}), "custom_scalars", ())

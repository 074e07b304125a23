"""Tensors as arrays, and arrays as pictures."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from paddlify_rt._core import is_tensor, to_array


def as_array(value: Any) -> np.ndarray:
    return to_array(value.detach()) if is_tensor(value) else np.asarray(value)


def tiled(images: np.ndarray, columns: int, rows: int | None = None) -> np.ndarray:
    """[N, H, W, C] as one [H, W, C], row by row, with black where images run out."""
    rows = rows or math.ceil(len(images) / columns)
    cells = np.zeros((rows * columns, *images.shape[1:]), images.dtype)
    cells[: len(images)] = images
    return np.concatenate([np.concatenate(row, 1) for row in np.split(cells, rows)])


def as_bytes(images: Any, layout: str, wanted: str) -> np.ndarray:
    """The axes of `layout` in the order of `wanted`, which ends with C. Grey becomes RGB, and floats span 0 to 1."""
    images, layout = as_array(images), layout.upper()
    if images.ndim != len(layout) or sorted(layout.replace("C", "")) != sorted(wanted[:-1]):
        raise AssertionError(f"an image of shape {images.shape} cannot have the format {layout!r}")
    if "C" not in layout:
        images, layout = images[..., None], layout + "C"
    images = images.transpose([layout.index(axis) for axis in wanted])
    if images.dtype != np.uint8:
        images = (images.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    return images.repeat(3, -1) if images.shape[-1] == 1 else images


def picture(images: Any, layout: str) -> Image.Image:
    if "N" not in layout.upper():
        return Image.fromarray(as_bytes(images, layout, "HWC"))
    batch = as_bytes(images, layout, "NHWC")
    return Image.fromarray(tiled(batch, min(len(batch), 8)))


def draw_boxes(image: Image.Image, boxes: Any, labels: Sequence[str] | None) -> None:
    pen, font = ImageDraw.Draw(image), ImageFont.load_default()
    for index, (left, top, right, bottom) in enumerate(as_array(boxes)[:, :4].tolist()):
        corners = [(left, top), (left, bottom), (right, bottom), (right, top)]
        pen.line([*corners, corners[0]], "red", 2)
        if labels and labels[index]:
            pen.text((left, bottom), labels[index], "red", font, anchor="ld")


def rendered(figure: Any, close: bool) -> np.ndarray:
    """A matplotlib figure as [H, W, C]."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    if close:
        pyplot.close(figure)
    return np.array(canvas.buffer_rgba())[..., :3]


def encoded(image: Image.Image, format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()

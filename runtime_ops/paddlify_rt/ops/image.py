"""The operators behind `torchvision.io`: files as tensors of bytes, and images through Pillow."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
import paddle
from PIL import Image

from paddlify_rt._core import Tensor, from_array, to_array

from . import _decoders

__all__ = [
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_webp",
    "encode_jpeg",
    "encode_png",
    "read_file",
    "write_file",
]


def _as_tensor(content: bytes) -> Tensor:
    return from_array(np.frombuffer(content, np.uint8))


def _as_bytes(data: Tensor) -> bytes:
    if data.dtype != paddle.uint8 or data.ndim != 1:
        raise RuntimeError(f"expected a 1-D uint8 tensor of bytes, but got {data.dtype} of shape {list(data.shape)}")
    return to_array(data).tobytes()


def read_file(filename: str) -> Tensor:
    try:
        with open(filename, "rb") as file:
            content = file.read()
    except OSError as error:
        raise RuntimeError(str(error)) from None
    if not content:
        raise RuntimeError(f"Expected a non empty file, but {filename} is empty")
    return _as_tensor(content)


def write_file(filename: str, data: Tensor) -> Tensor:
    content = _as_bytes(data)
    try:
        with open(filename, "wb") as file:
            file.write(content)
    except OSError as error:
        raise RuntimeError(str(error)) from None
    return data


def _decode(data: Tensor, formats: tuple[str, ...], mode: int, upright: bool = False) -> Tensor:
    return from_array(np.moveaxis(_decoders.decode(_as_bytes(data), formats, mode, upright), -1, -3))


def decode_image(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ("JPEG", "PNG", "GIF", "WEBP"), mode, apply_exif_orientation)


def decode_jpeg(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ("JPEG",), mode, apply_exif_orientation)


def decode_png(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return _decode(data, ("PNG",), mode, apply_exif_orientation)


def decode_gif(data: Tensor) -> Tensor:
    return _decode(data, ("GIF",), _decoders.UNCHANGED)


def decode_webp(encoded_data: Tensor, mode: int) -> Tensor:
    return _decode(encoded_data, ("WEBP",), mode)


def _encode(data: Tensor, format: str, **options: Any) -> Tensor:
    if data.dtype != paddle.uint8 or data.ndim != 3 or data.shape[0] not in (1, 3) or 0 in data.shape:
        raise RuntimeError(
            f"expected a uint8 image of shape [1 or 3, H, W], but got {data.dtype} of shape {list(data.shape)}"
        )
    planes, file = to_array(data), io.BytesIO()
    Image.fromarray(planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, -1)).save(file, format, **options)
    return _as_tensor(file.getvalue())


def encode_jpeg(data: Tensor, quality: int) -> Tensor:
    return _encode(data, "JPEG", quality=quality)


def encode_png(data: Tensor, compression_level: int) -> Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError(f"the compression level must lie between 0 and 9, but got {compression_level}")
    return _encode(data, "PNG", compress_level=compression_level)

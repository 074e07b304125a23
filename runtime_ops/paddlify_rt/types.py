"""Type aliases for annotations."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Union

import paddle

from ._core.devices import device as _device
from ._core.sizes import Size

__all__ = ["Device", "FileLike", "Number", "_TensorOrTensors", "_bool", "_device", "_dtype", "_float", "_int", "_size"]

_bool, _float, _int = bool, float, int
_dtype = paddle.dtype
_size = Union[Size, list[int], tuple[int, ...]]
_TensorOrTensors = Union[paddle.Tensor, Sequence[paddle.Tensor]]
Number = Union[int, float, bool]
Device = Union[_device, str, int, None]
FileLike = Union[str, os.PathLike, IO[bytes]]

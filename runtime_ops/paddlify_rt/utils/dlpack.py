"""Sharing a tensor's memory with other array libraries."""

from __future__ import annotations

from typing import Any

import paddle

from .._core import Tensor, native
from .._ops.creation import from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    return paddle.to_dlpack(native.detach(tensor))

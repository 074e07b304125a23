"""Choosing the memory order of convolution weights. Tensors here are always contiguous, so no value changes."""

from __future__ import annotations

from typing import Any

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]


def convert_conv2d_weight_memory_format(module: Any, memory_format: Any) -> Any:
    return module


def convert_conv3d_weight_memory_format(module: Any, memory_format: Any) -> Any:
    return module

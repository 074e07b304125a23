"""Buffers whose length is the number of channels, which is known only from the first input or a checkpoint."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from paddlify_rt._core import Tensor


def overwrite(buffer: Tensor, value: Tensor) -> None:
    if list(buffer.shape) != list(value.shape):
        buffer.resize_(list(value.shape))
    buffer.copy_(value)


def fit_to_checkpoint(module: Any, names: tuple[str, ...], state: Mapping[str, Any], prefix: str) -> None:
    for name in names:
        if prefix + name in state:
            getattr(module, name).resize_(list(state[prefix + name].shape))

"""Settings for computing `linear_cross_entropy` in pieces."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

__all__ = ["LinearCrossEntropyOptions"]


@dataclasses.dataclass
class LinearCrossEntropyOptions:
    """These choose how torch saves memory. Here all the logits are built at once."""

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: Any = None

    def __post_init__(self) -> None:
        if self.acc_policy not in ("accurate", "compact", "auto"):
            raise ValueError(f"acc_policy must be 'accurate', 'compact' or 'auto', but got {self.acc_policy!r}")
        method = self.chunking_method
        if method is not None and not re.fullmatch(r"auto|aspect_ratio(:0*[1-9]\d*)?", method):
            raise ValueError(f"unknown chunking_method {method!r}")
        size = self.batch_chunk_size
        if size is not None and (type(size) is not int or size < 1):
            raise ValueError(f"batch_chunk_size must be a positive integer or None, but got {size!r}")

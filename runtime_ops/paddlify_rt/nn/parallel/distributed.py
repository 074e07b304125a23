"""DistributedDataParallel, which programs name in isinstance checks even when they run in one process."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import UnsupportedError
from paddlify_rt.nn.modules.module import Module

__all__ = ["DistributedDataParallel"]


class DistributedDataParallel(Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError(
            "DistributedDataParallel is not supported: train in one process, or wrap the model in paddle.DataParallel"
        )

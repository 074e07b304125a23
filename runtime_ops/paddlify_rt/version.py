"""The torch release that the runtime follows, and the GPU toolkit that Paddle was built with."""

from __future__ import annotations

import paddle

from . import torch_version
from ._core.devices import HAS_GPU_BUILD

__all__ = ["__version__", "cuda", "debug", "hip", "xpu"]

__version__ = str(torch_version.__version__)
cuda: str | None = paddle.version.cuda() if HAS_GPU_BUILD else None
hip: str | None = None
xpu: str | None = None
debug = False

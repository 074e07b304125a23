"""Autocast with the device type fixed to CUDA."""

from __future__ import annotations

from typing import Any

import paddle

from paddlify_rt import amp

__all__ = ["autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    def __init__(self, enabled: bool = True, dtype: Any = paddle.float16, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


def custom_fwd(fwd: Any = None, *, cast_inputs: Any = None) -> Any:
    return amp.custom_fwd(fwd, device_type="cuda", cast_inputs=cast_inputs)


def custom_bwd(bwd: Any) -> Any:
    return amp.custom_bwd(bwd, device_type="cuda")

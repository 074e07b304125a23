"""cuDNN's switches. Assigning to one sets Paddle's matching flag, if it has one and there is a GPU."""

from __future__ import annotations

import contextlib
import sys
import types
from typing import Any

import paddle

from paddlify_rt._core.devices import HAS_GPU_BUILD

from ._switches import switched

__all__ = [
    "allow_tf32",
    "benchmark",
    "benchmark_limit",
    "conv",
    "deterministic",
    "enabled",
    "flags",
    "fp32_precision",
    "is_acceptable",
    "is_available",
    "rnn",
    "version",
]

enabled = True
benchmark = False
benchmark_limit = 10
deterministic = False
allow_tf32 = True
fp32_precision = "none"
conv = types.SimpleNamespace(fp32_precision="tf32")
rnn = types.SimpleNamespace(fp32_precision="tf32")

_PADDLE_FLAGS = {"benchmark": "FLAGS_cudnn_exhaustive_search", "deterministic": "FLAGS_cudnn_deterministic"}


class _Switchboard(types.ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if HAS_GPU_BUILD and name in _PADDLE_FLAGS:
            paddle.set_flags({_PADDLE_FLAGS[name]: bool(value)})
        elif HAS_GPU_BUILD and name == "allow_tf32":
            paddle.base.core.set_cudnn_switch(bool(value))
        super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Switchboard


def version() -> int | None:
    return paddle.device.get_cudnn_version()


def is_available() -> bool:
    return HAS_GPU_BUILD


def is_acceptable(tensor: Any) -> bool:
    return bool(enabled) and tensor.is_cuda and tensor.is_floating_point()


def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> contextlib.AbstractContextManager[None]:
    return switched(
        sys.modules[__name__],
        enabled=enabled,
        benchmark=benchmark,
        benchmark_limit=benchmark_limit,
        deterministic=deterministic,
        allow_tf32=allow_tf32,
        fp32_precision=fp32_precision,
    )

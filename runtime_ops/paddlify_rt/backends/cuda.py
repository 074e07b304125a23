"""Switches for matrix products and attention on a GPU."""

from __future__ import annotations

import contextlib
from types import SimpleNamespace

import paddle

from paddlify_rt._core.devices import HAS_GPU_BUILD

from ._switches import switched

__all__ = [
    "cudnn_sdp_enabled",
    "enable_cudnn_sdp",
    "enable_flash_sdp",
    "enable_math_sdp",
    "enable_mem_efficient_sdp",
    "flash_sdp_enabled",
    "is_built",
    "math_sdp_enabled",
    "matmul",
    "mem_efficient_sdp_enabled",
    "sdp_kernel",
]


class _MatmulSwitches:
    allow_fp16_reduced_precision_reduction = True
    allow_bf16_reduced_precision_reduction = True
    allow_fp16_accumulation = False
    precision = "highest"  # The three spellings of the TF32 switch share this value.

    @property
    def allow_tf32(self) -> bool:
        return self.precision != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        self.precision = "high" if allowed else "highest"
        if HAS_GPU_BUILD:
            paddle.base.core.set_cublas_switch(bool(allowed))

    @property
    def fp32_precision(self) -> str:
        return "tf32" if self.allow_tf32 else "ieee"

    @fp32_precision.setter
    def fp32_precision(self, name: str) -> None:
        self.allow_tf32 = name == "tf32"


matmul = _MatmulSwitches()
# The kernels all compute the same function, and the runtime picks its own. The choices are only remembered.
_attention = SimpleNamespace(flash=True, mem_efficient=True, math=True, cudnn=True)


def is_built() -> bool:
    return HAS_GPU_BUILD


def sdp_kernel(
    enable_flash: bool = True, enable_math: bool = True, enable_mem_efficient: bool = True, enable_cudnn: bool = True
) -> contextlib.AbstractContextManager[None]:
    return switched(
        _attention, flash=enable_flash, math=enable_math, mem_efficient=enable_mem_efficient, cudnn=enable_cudnn
    )


def enable_flash_sdp(enabled: bool) -> None:
    _attention.flash = enabled


def flash_sdp_enabled() -> bool:
    return _attention.flash


def enable_mem_efficient_sdp(enabled: bool) -> None:
    _attention.mem_efficient = enabled


def mem_efficient_sdp_enabled() -> bool:
    return _attention.mem_efficient


def enable_math_sdp(enabled: bool) -> None:
    _attention.math = enabled


def math_sdp_enabled() -> bool:
    return _attention.math


def enable_cudnn_sdp(enabled: bool) -> None:
    _attention.cudnn = enabled


def cudnn_sdp_enabled() -> bool:
    return _attention.cudnn

"""The few members of torch's C++ module that Python libraries call directly."""

from __future__ import annotations

import contextlib

from ._core.devices import device
from ._core.sizes import Size
from ._markers import hint, never
from ._ops.generator import Generator

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "Generator",
    "Size",
    "_get_privateuse1_backend_name",
    "_get_tracing_state",
    "_jit_can_fuse_on_cpu",
    "_jit_can_fuse_on_gpu",
    "_jit_override_can_fuse_on_cpu",
    "_jit_override_can_fuse_on_gpu",
    "_jit_set_nvfuser_enabled",
    "_jit_set_profiling_executor",
    "_jit_set_profiling_mode",
    "_jit_set_texpr_fuser_enabled",
    "_log_api_usage_once",
    "device",
]

# The runtime never dispatches on `__torch_function__`, so there is nothing to switch off.
DisableTorchFunction = DisableTorchFunctionSubclass = contextlib.nullcontext

_log_api_usage_once = hint
_jit_can_fuse_on_cpu = _jit_can_fuse_on_gpu = never
_jit_override_can_fuse_on_cpu = _jit_override_can_fuse_on_gpu = hint
_jit_set_nvfuser_enabled = _jit_set_texpr_fuser_enabled = _jit_set_profiling_executor = _jit_set_profiling_mode = hint


def _get_tracing_state() -> None:
    """None, since no TorchScript trace is ever running."""


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"

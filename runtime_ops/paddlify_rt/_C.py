"""The few members of torch's C++ module that Python libraries call directly."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator

from ._core.devices import device
from ._core.sizes import Size
from ._markers import hint, never
from ._ops.generator import Generator
from .amp import autocast

__all__ = [
    "DisableTorchFunction",
    "DisableTorchFunctionSubclass",
    "DispatchKey",
    "DispatchKeySet",
    "_ExcludeDispatchKeyGuard",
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


class DispatchKey(enum.Enum):
    """The layers of torch's dispatcher that the runtime has too, each with its device type."""

    AutocastCPU = "cpu"
    AutocastCUDA = "cuda"
    AutocastXPU = "xpu"


class DispatchKeySet:
    def __init__(self, *keys: DispatchKey) -> None:
        self._keys = frozenset(keys)

    def __or__(self, other: DispatchKeySet) -> DispatchKeySet:
        return DispatchKeySet(*self._keys, *other._keys)

    def has(self, key: DispatchKey) -> bool:
        return key in self._keys


@contextlib.contextmanager
def _ExcludeDispatchKeyGuard(keys: DispatchKeySet) -> Iterator[None]:
    with contextlib.ExitStack() as regions:
        for key in filter(keys.has, DispatchKey):
            regions.enter_context(autocast(key.value, enabled=False))
        yield

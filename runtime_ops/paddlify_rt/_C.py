"""The few members of torch's C++ module that Python libraries call directly."""

from __future__ import annotations

import contextlib
import enum
import types
from collections.abc import Iterator
from typing import Any

from ._core import interception
from ._core.devices import HAS_GPU_BUILD, device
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
    "_are_functorch_transforms_active",
    "_disabled_torch_function_impl",
    "_functorch",
    "_get_accelerator",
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
    "_len_torch_dispatch_stack",
    "_log_api_usage_once",
    "_nn",
    "device",
]

DisableTorchFunction = DisableTorchFunctionSubclass = interception.disabled
_disabled_torch_function_impl = interception.opts_out

_log_api_usage_once = hint
_jit_can_fuse_on_cpu = _jit_can_fuse_on_gpu = never
_jit_override_can_fuse_on_cpu = _jit_override_can_fuse_on_gpu = hint
_jit_set_nvfuser_enabled = _jit_set_texpr_fuser_enabled = _jit_set_profiling_executor = _jit_set_profiling_mode = hint


# Libraries ask about `torch.func` transforms and dispatch modes before they choose a code path. None is ever active.
_are_functorch_transforms_active = never
_functorch = types.SimpleNamespace(
    get_interpreter_stack=lambda: None,
    is_batchedtensor=lambda tensor: False,
    is_functorch_wrapped_tensor=lambda tensor: False,
    is_legacy_batchedtensor=lambda tensor: False,
)


def _parse_to(*args: Any, **kwargs: Any) -> tuple[Any, Any, bool, Any]:
    """The device, dtype, `non_blocking` and memory format that the arguments of `Module.to` name."""
    # `nn` loads on first use.
    from .nn.modules._casts import parse_target

    place, dtype = parse_target(*args, **kwargs)
    non_blocking = kwargs.get("non_blocking", any(argument is True for argument in args))
    return None if place is None else device(place), dtype, non_blocking, kwargs.get("memory_format")


_nn = types.SimpleNamespace(_parse_to=_parse_to)


def _get_accelerator(check: bool = False) -> device:
    return device("cuda" if HAS_GPU_BUILD else "cpu")


def _len_torch_dispatch_stack() -> int:
    return 0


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

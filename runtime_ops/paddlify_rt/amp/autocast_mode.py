"""Autocast regions. On a GPU they are Paddle's; on the CPU they are refused, since its kernels lack half precision."""

from __future__ import annotations

import contextlib
import functools
import threading
import warnings
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError, is_tensor

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

_HALVES = {paddle.float16: "float16", paddle.bfloat16: "bfloat16"}
_DEFAULT_DTYPES = {"cpu": paddle.bfloat16, "cuda": paddle.float16, "xpu": paddle.float16, "mps": paddle.float16}


class _Regions(threading.local):
    """The open regions of one thread, innermost last."""

    def __init__(self) -> None:
        self.stack: list[tuple[autocast, contextlib.ExitStack]] = []

    def innermost(self, device_type: str) -> autocast | None:
        return next((region for region, _ in reversed(self.stack) if region.device == device_type), None)


_regions = _Regions()


def is_autocast_available(device_type: str) -> bool:
    return rt.device(device_type).type in _DEFAULT_DTYPES


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    region = _regions.innermost(device_type)
    return region is not None and region._enabled


def get_autocast_dtype(device_type: str) -> Any:
    region = _regions.innermost(device_type)
    return _DEFAULT_DTYPES[rt.device(device_type).type] if region is None else region.fast_dtype


def is_autocast_cache_enabled() -> bool:
    return _regions.stack[-1][0]._cache_enabled if _regions.stack else True


class autocast:
    """A context manager and a decorator."""

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        if not isinstance(device_type, str) or isinstance(device_type, rt.device):
            raise ValueError(f"device_type must be a string such as 'cuda', but got {device_type!r}")
        if not is_autocast_available(device_type):
            raise RuntimeError(f"autocast does not support the device type {device_type!r}")
        self.device = rt.device(device_type).type
        self.fast_dtype = get_autocast_dtype(self.device) if dtype is None else dtype
        if enabled and self.device == "cuda" and not rt.cuda.is_available():
            warnings.warn("CUDA is not available, so autocast is disabled", stacklevel=2)
            enabled = False
        elif enabled and self.fast_dtype not in _HALVES:
            warnings.warn(f"autocast takes float16 or bfloat16, not {self.fast_dtype}, so it is disabled", stacklevel=2)
            enabled = False
        self._enabled = bool(enabled)
        self._cache_enabled = is_autocast_cache_enabled() if cache_enabled is None else cache_enabled

    def __enter__(self) -> autocast:
        if self.device == "cpu" and self._enabled:
            raise UnsupportedError(
                "autocast on the CPU would compute in half precision, which Paddle's CPU kernels lack: "
                "pass enabled=False to compute in float32"
            )
        cleanup = contextlib.ExitStack()
        if self.device == "cuda" and rt.cuda.is_available():
            cleanup.enter_context(paddle.amp.auto_cast(self._enabled, dtype=_HALVES.get(self.fast_dtype, "float16")))
        _regions.stack.append((self, cleanup))
        return self

    def __exit__(self, *exception: object) -> None:
        _regions.stack.pop()[1].close()

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(func)
        def within_region(*args: Any, **kwargs: Any) -> Any:
            with self:
                return func(*args, **kwargs)

        return within_region


def custom_fwd(fwd: Any = None, *, device_type: str, cast_inputs: Any = None) -> Any:
    """Decorates the `forward` of an autograd function, and notes the autocast state for `custom_bwd`."""
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(value: Any) -> Any:
        eligible = is_tensor(value) and value.device.type == device_type and value.is_floating_point()
        return value.to(cast_inputs) if eligible and value.dtype != paddle.float64 else value

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        active = is_autocast_enabled(device_type)
        ctx._dtype = get_autocast_dtype(device_type)
        ctx._fwd_used_autocast = active and cast_inputs is None
        if cast_inputs is None or not active:
            return fwd(ctx, *args, **kwargs)
        args, kwargs = rt.utils._pytree.tree_map(cast, (args, kwargs))
        with autocast(device_type, enabled=False):
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Any = None, *, device_type: str) -> Any:
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *args, **kwargs)

    return backward

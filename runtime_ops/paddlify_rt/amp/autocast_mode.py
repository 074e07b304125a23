"""Autocast regions. On the CPU they follow torch's rules, and on a GPU Paddle's."""

from __future__ import annotations

import contextlib
import functools
import threading
import warnings
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError, is_tensor
from paddlify_rt._core.autocast import DEFAULT_DTYPES, state

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

_HALVES = {paddle.float16: "float16", paddle.bfloat16: "bfloat16"}


class _Regions(threading.local):
    """What closes each open region of one thread, innermost last."""

    def __init__(self) -> None:
        self.stack: list[contextlib.ExitStack] = []


_regions = _Regions()


def is_autocast_available(device_type: str) -> bool:
    return rt.device(device_type).type in DEFAULT_DTYPES


def _kind(device_type: str) -> str:
    if not is_autocast_available(device_type):
        raise RuntimeError(f"autocast does not support the device type {device_type!r}")
    return rt.device(device_type).type


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return state.enabled.get(device_type, False)


def set_autocast_enabled(*arguments: Any) -> None:
    """Takes `(device_type, enabled)`, or `(enabled)` for CUDA."""
    device_type, enabled = arguments if len(arguments) == 2 else ("cuda", *arguments)
    kind = _kind(device_type)
    if kind == "cuda" and rt.cuda.is_available() and bool(enabled) != state.enabled[kind]:
        raise UnsupportedError("on a GPU, autocast can be switched only by an `autocast` region")
    state.enabled[kind] = bool(enabled)


def get_autocast_dtype(device_type: str) -> Any:
    return state.dtypes[_kind(device_type)]


def set_autocast_dtype(device_type: str, dtype: Any) -> None:
    state.dtypes[_kind(device_type)] = dtype


def is_autocast_cache_enabled() -> bool:
    return state.cache_enabled


def set_autocast_cache_enabled(enabled: bool) -> None:
    state.cache_enabled = bool(enabled)


def clear_autocast_cache() -> None:
    """Weights are cast afresh for each use, so no cast is ever kept."""


def autocast_increment_nesting() -> int:
    state.nesting += 1
    return state.nesting


def autocast_decrement_nesting() -> int:
    state.nesting -= 1
    return state.nesting


def _switch(kind: str, enabled: bool, dtype: Any, cache_enabled: bool) -> None:
    state.enabled[kind], state.dtypes[kind], state.cache_enabled = enabled, dtype, cache_enabled


class autocast:
    """A context manager and a decorator."""

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        if not isinstance(device_type, str) or isinstance(device_type, rt.device):
            raise ValueError(f"device_type must be a string such as 'cuda', but got {device_type!r}")
        self.device = _kind(device_type)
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
        kind, cleanup = self.device, contextlib.ExitStack()
        if kind == "cuda" and rt.cuda.is_available():
            cleanup.enter_context(paddle.amp.auto_cast(self._enabled, dtype=_HALVES.get(self.fast_dtype, "float16")))
        cleanup.callback(_switch, kind, state.enabled[kind], state.dtypes[kind], state.cache_enabled)
        cleanup.callback(autocast_decrement_nesting)
        _switch(kind, self._enabled, self.fast_dtype, self._cache_enabled)
        autocast_increment_nesting()
        _regions.stack.append(cleanup)
        return self

    def __exit__(self, *exception: object) -> None:
        _regions.stack.pop().close()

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

"""Top-level names for process-wide settings, checkpoints, compilation and assertions."""

from __future__ import annotations

import types
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import exporting, is_tensor
from paddlify_rt._core.devices import HAS_GPU_BUILD
from paddlify_rt._kernels import threads
from paddlify_rt.amp.grad_scaler import GradScaler
from paddlify_rt.autograd.anomaly_mode import is_anomaly_check_nan_enabled, is_anomaly_enabled, set_anomaly_enabled
from paddlify_rt.torch_version import __version__

__all__ = [
    "AcceleratorError",
    "GradScaler",
    "OutOfMemoryError",
    "__version__",
    "_assert",
    "_assert_async",
    "_check",
    "_check_tensor_all",
    "_check_tensor_all_with",
    "_check_with",
    "are_deterministic_algorithms_enabled",
    "compile",
    "get_deterministic_debug_mode",
    "get_device_module",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "get_num_threads",
    "has_lapack",
    "has_mkl",
    "has_openmp",
    "has_spectral",
    "init_num_threads",
    "is_anomaly_check_nan_enabled",
    "is_anomaly_enabled",
    "is_deterministic_algorithms_warn_only_enabled",
    "is_storage",
    "is_vulkan_available",
    "is_warn_always_enabled",
    "load",
    "save",
    "set_anomaly_enabled",
    "set_deterministic_debug_mode",
    "set_float32_matmul_precision",
    "set_flush_denormal",
    "set_num_interop_threads",
    "set_num_threads",
    "set_warn_always",
    "thread_safe_generator",
    "use_deterministic_algorithms",
]

# What Paddle raises when an allocation fails, and when a call to the GPU's driver does.
OutOfMemoryError, AcceleratorError = MemoryError, OSError

has_lapack = has_spectral = True
# Paddle's builds have oneDNN, MKL and OpenMP together or not at all.
has_mkl = has_openmp = paddle.base.core.is_compiled_with_mkldnn()

_DEBUG_MODES = {"default": 0, "warn": 1, "error": 2}

_settings = types.SimpleNamespace(
    interop_threads=1,
    deterministic=False,
    warn_only=False,
    warn_always=False,
)


def save(obj: Any, f: Any, *args: Any, **kwargs: Any) -> None:
    """See `serialization.save`, which is imported on first use."""
    rt.serialization.save(obj, f, *args, **kwargs)


def load(f: Any, *args: Any, **kwargs: Any) -> Any:
    """See `serialization.load`, which is imported on first use."""
    return rt.serialization.load(f, *args, **kwargs)


def compile(model: Any = None, **options: Any) -> Any:
    """See `compiler.compile`, which is imported on first use."""
    return rt.compiler.compile(model, **options)


def _check_thread_count(count: int) -> int:
    if not isinstance(count, int) or count < 1:
        raise RuntimeError(f"the number of threads must be a positive integer, but got {count!r}")
    return count


def set_num_threads(count: int, /) -> None:
    paddle.base.core.set_num_threads(_check_thread_count(count))
    threads.count = count


def init_num_threads() -> None:
    """OpenMP keeps the number for each thread, so a new thread must be told it."""
    set_num_threads(threads.count)


def get_num_threads() -> int:
    return threads.count


def set_num_interop_threads(count: int, /) -> None:
    """These threads serve TorchScript's `fork`, so the number is only remembered."""
    _settings.interop_threads = _check_thread_count(count)


def get_num_interop_threads() -> int:
    return _settings.interop_threads


def set_flush_denormal(mode: bool) -> bool:
    """False, which is torch's answer where denormals cannot be flushed."""
    return False


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """CPU kernels are deterministic already. Paddle's GPU flags cover fewer kernels than torch's switch does."""
    _settings.deterministic, _settings.warn_only = bool(mode), bool(warn_only)
    if HAS_GPU_BUILD:
        paddle.set_flags({"FLAGS_cudnn_deterministic": bool(mode), "FLAGS_embedding_deterministic": int(bool(mode))})


def are_deterministic_algorithms_enabled() -> bool:
    return _settings.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    return _settings.warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    if not isinstance(debug_mode, (int, str)):
        raise TypeError(f"debug_mode must be a name or a number, but got {type(debug_mode).__name__}")
    level = _DEBUG_MODES.get(debug_mode) if isinstance(debug_mode, str) else debug_mode
    if level not in _DEBUG_MODES.values():
        raise RuntimeError(f"debug_mode must be one of {_DEBUG_MODES}, but got {debug_mode!r}")
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    return 0 if not _settings.deterministic else 1 if _settings.warn_only else 2


def set_warn_always(b: bool, /) -> None:
    """The runtime leaves repeats to Python's warning filters either way."""
    _settings.warn_always = bool(b)


def is_warn_always_enabled() -> bool:
    return _settings.warn_always


def is_vulkan_available() -> bool:
    return False


def is_storage(obj: Any, /) -> bool:
    return isinstance(obj, (rt.storage.TypedStorage, rt.storage.UntypedStorage))


def thread_safe_generator() -> None:
    """None, for the default generator: only a loader's worker threads have their own, and workers are processes."""


def set_float32_matmul_precision(precision: str) -> None:
    if precision not in ("highest", "high", "medium"):
        raise RuntimeError(f"precision must be 'highest', 'high' or 'medium', but got {precision!r}")
    rt.backends.cuda.matmul.allow_tf32 = precision != "highest"
    rt.backends.cuda.matmul.precision = precision


def get_float32_matmul_precision() -> str:
    return rt.backends.cuda.matmul.precision


def get_device_module(device: Any = None) -> types.ModuleType:
    kind = rt.device(device if device is not None else "cuda" if rt.cuda.is_available() else "cpu").type
    if kind not in ("cpu", "cuda", "mps", "xpu"):
        raise RuntimeError(f"the device type {kind!r} has no module")
    return getattr(rt, kind)


def _holds(condition: Any) -> bool:
    """A condition on the values of a graph is not known while it is built, and is left out of it."""
    return (exporting() and is_tensor(condition)) or bool(condition)


def _assert(condition: Any, message: str) -> None:
    if not _holds(condition):
        raise AssertionError(message)


def _assert_async(input: Any, assert_msg: str = "the asserted tensor is false") -> None:
    if not _holds(input):
        raise RuntimeError(assert_msg)


def _check_with(error_type: type[Exception], cond: Any, message: Callable[[], str] | None = None) -> None:
    if not _holds(cond):
        raise error_type("a checked condition is false" if message is None else str(message()))


def _check_tensor_all_with(error_type: type[Exception], cond: Any, message: Callable[[], str] | None = None) -> None:
    _check_with(error_type, cond.all(), message)


def _check(cond: Any, message: Callable[[], str] | None = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_tensor_all(cond: Any, message: Callable[[], str] | None = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)

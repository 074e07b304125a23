"""Finding, describing and selecting GPUs."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core.devices import HAS_GPU_BUILD

__all__ = [
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
    "set_device",
    "synchronize",
]


def device_count() -> int:
    return paddle.device.cuda.device_count() if HAS_GPU_BUILD else 0


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    """Paddle sets its GPUs up on import."""
    return is_available()


def init() -> None:
    if not is_available():
        raise RuntimeError(
            "this call needs a GPU, but " + ("Paddle found none" if HAS_GPU_BUILD else "Paddle was built without CUDA")
        )


def current_device() -> int:
    init()
    return paddle.base.core.get_cuda_current_device_id()


def gpu_index(device: Any = None) -> int:
    """The number of the GPU that a `device=` argument names; by default, of the current one."""
    named = rt.device("cuda" if device is None else device)
    if named.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got {named}")
    init()
    return current_device() if named.index is None else named.index


def _selects_nothing(device: Any) -> bool:
    return device is None or (isinstance(device, int) and device < 0)


def set_device(device: Any) -> None:
    if not _selects_nothing(device):
        paddle.set_device(f"gpu:{gpu_index(device)}")


class device:
    """Selects a GPU within a `with` block. None or a negative index changes nothing."""

    def __init__(self, device: Any) -> None:
        self.idx = -1 if _selects_nothing(device) else device if isinstance(device, int) else gpu_index(device)

    def __enter__(self) -> None:
        self.prev_idx = current_device() if self.idx >= 0 else -1
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    def __init__(self, obj: Any) -> None:
        super().__init__(obj.device if obj.is_cuda else None)


def synchronize(device: Any = None) -> None:
    paddle.device.synchronize(f"gpu:{gpu_index(device)}")


def get_device_properties(device: Any = None) -> Any:
    return paddle.device.cuda.get_device_properties(gpu_index(device))


def get_device_name(device: Any = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Paddle has no emulation, so only the hardware counts."""
    return is_available() and get_device_capability() >= (8, 0)


def is_tf32_supported() -> bool:
    """TF32 came with the same GPUs as bfloat16."""
    return is_bf16_supported()


def get_arch_list() -> list[str]:
    """The architectures that Paddle was compiled for."""
    return [f"sm_{number}" for number in paddle.version.cuda_archs()] if HAS_GPU_BUILD else []

"""DataParallel on one device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError, is_tensor
from paddlify_rt.nn.modules.module import Module

__all__ = ["DataParallel", "data_parallel"]


def _gpu_index(device: Any) -> int:
    return device if isinstance(device, int) else rt.device(device).index or 0


def _chosen_gpus(device_ids: Sequence[Any] | None) -> list[int]:
    """Without a GPU torch ignores device_ids and simply calls the module."""
    if not rt.cuda.is_available():
        return []
    gpus = list(range(rt.cuda.device_count())) if device_ids is None else [_gpu_index(item) for item in device_ids]
    if len(gpus) != 1:
        raise UnsupportedError(f"DataParallel runs on one GPU, not {gpus}: pass device_ids or set CUDA_VISIBLE_DEVICES")
    return gpus


def _moved(value: Any, gpu: int) -> Any:
    if is_tensor(value):
        return value.cuda(gpu)
    if isinstance(value, dict):
        return type(value)({key: _moved(item, gpu) for key, item in value.items()})
    if isinstance(value, (list, tuple)):
        items = [_moved(item, gpu) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def _call_on(gpus: list[int], module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return module(*_moved(args, gpus[0]), **_moved(kwargs, gpus[0])) if gpus else module(*args, **kwargs)


class DataParallel(Module):
    """With one device nothing is split or gathered, so `dim` and `output_device` have no effect, as in torch."""

    def __init__(
        self, module: Any, device_ids: Sequence[Any] | None = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids = _chosen_gpus(device_ids)
        if self.device_ids:
            self.dim = dim
            self.output_device = self.device_ids[0] if output_device is None else _gpu_index(output_device)
            self.src_device_obj = rt.device("cuda", self.device_ids[0])
            self.module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return _call_on(self.device_ids, self.module, inputs, kwargs)


def data_parallel(
    module: Any,
    inputs: Any,
    device_ids: Sequence[Any] | None = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    inputs = inputs if isinstance(inputs, tuple) else () if inputs is None else (inputs,)
    return _call_on(_chosen_gpus(device_ids), module, inputs, module_kwargs or {})

"""Loss scaling, which keeps small half-precision gradients from vanishing."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import is_tensor

__all__ = ["GradScaler"]


@dataclass
class _Progress:
    """What has happened to one optimizer since the last `update`."""

    overflowed: bool
    checked: bool
    stepped: bool = False


def _as_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


class GradScaler:
    def __init__(
        self,
        device: str | None = None,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._device = "cuda" if device is None else device
        if enabled and self._device == "cuda" and not rt.cuda.is_available():
            warnings.warn("CUDA is not available, so GradScaler is disabled", stacklevel=2)
            enabled = False
        if enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError("GradScaler needs backoff_factor < 1 < growth_factor")
        self._enabled = enabled
        self._scale = init_scale
        self._growth_factor = growth_factor
        self._backoff_factor = backoff_factor
        self._growth_interval = growth_interval
        self._growth_tracker = 0
        self._progress: dict[int, _Progress] = {}

    def scale(self, outputs: Any) -> Any:
        if not self._enabled:
            return outputs
        if is_tensor(outputs):
            return outputs * rt.tensor(self._scale, dtype=paddle.float32, device=outputs.device)
        if not isinstance(outputs, Iterable):
            raise ValueError("outputs must be a tensor or an iterable of tensors")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Any) -> None:
        if not self._enabled:
            return
        if id(optimizer) in self._progress:
            raise RuntimeError("unscale_() or step() has already been called on this optimizer since the last update()")
        grads = [param.grad for group in optimizer.param_groups for param in group["params"] if param.grad is not None]
        if any(grad.dtype == paddle.float16 for grad in grads):
            raise ValueError("float16 gradients cannot be unscaled: keep the parameters in float32")
        with rt.no_grad():
            # One read for all gradients, because each read waits for the device.
            overflowed = bool(grads) and not rt.stack([rt.isfinite(grad).all() for grad in grads]).all().item()
            for grad in grads:
                grad.mul_(_as_float32(1 / self._scale) if self._scale else float("inf"))
        self._progress[id(optimizer)] = _Progress(overflowed, checked=bool(grads))

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Step the optimizer, unless a gradient has overflowed."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("an enabled GradScaler cannot step with a closure")
        if id(optimizer) not in self._progress:
            self.unscale_(optimizer)
        progress = self._progress[id(optimizer)]
        if progress.stepped:
            raise RuntimeError("step() has already been called since the last update()")
        if not progress.checked:
            raise AssertionError(
                "No inf checks were recorded for this optimizer: none of its parameters has a gradient"
            )
        progress.stepped = True
        return None if progress.overflowed else optimizer.step(*args, **kwargs)

    def update(self, new_scale: Any = None) -> None:
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = _as_float32(float(new_scale))
        elif not self._progress:
            raise AssertionError("No inf checks were recorded prior to update: call step() first")
        elif any(progress.overflowed for progress in self._progress.values()):
            self._scale, self._growth_tracker = _as_float32(self._scale * self._backoff_factor), 0
        else:
            self._growth_tracker += 1
            if self._growth_tracker == self._growth_interval:
                grown = _as_float32(self._scale * self._growth_factor)
                self._scale, self._growth_tracker = grown if np.isfinite(grown) else self._scale, 0
        self._progress.clear()

    def get_scale(self) -> float:
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def is_enabled(self) -> bool:
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        if not self._enabled:
            return {}
        return {
            "scale": self._scale,
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._growth_tracker,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("the state dict is empty: it was saved by a disabled GradScaler")
        for name in self.state_dict():
            setattr(self, "_" + name.lstrip("_"), state_dict[name])

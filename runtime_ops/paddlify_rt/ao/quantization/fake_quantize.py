"""Modules that round their input to the grid that an observer finds, and let gradients pass straight through."""

from __future__ import annotations

import abc
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, native
from paddlify_rt.nn.modules.module import Module

from ._buffers import fit_to_checkpoint, overwrite
from ._factories import Configurable
from .observer import PER_CHANNEL, MovingAverageMinMaxObserver, MovingAveragePerChannelMinMaxObserver

__all__ = [
    "FakeQuantize", "FakeQuantizeBase", "default_fake_quant", "default_per_channel_weight_fake_quant",
    "default_weight_fake_quant", "disable_fake_quant", "disable_observer", "enable_fake_quant", "enable_observer",
]  # fmt: skip


class FakeQuantizeBase(abc.ABC, Module, Configurable):
    def __init__(self) -> None:
        super().__init__()
        for switch in ("fake_quant_enabled", "observer_enabled"):
            self.register_buffer(switch, rt.ones(1, dtype=rt.uint8))

    @abc.abstractmethod
    def forward(self, x: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def calculate_qparams(self) -> tuple[Tensor, Tensor]: ...

    def enable_fake_quant(self, enabled: bool = True) -> None:
        self.fake_quant_enabled.fill_(int(enabled))

    def disable_fake_quant(self) -> None:
        self.enable_fake_quant(False)

    def enable_observer(self, enabled: bool = True) -> None:
        self.observer_enabled.fill_(int(enabled))

    def disable_observer(self) -> None:
        self.enable_observer(False)


class FakeQuantize(FakeQuantizeBase):
    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int | None = None,
        quant_max: int | None = None,
        is_dynamic: bool = False,
        **observer_kwargs: Any,
    ) -> None:
        super().__init__()
        bounded = quant_min is not None and quant_max is not None
        levels = {"quant_min": quant_min, "quant_max": quant_max} if bounded else {}
        self.activation_post_process = watcher = observer(**observer_kwargs, **levels, is_dynamic=is_dynamic)
        if bounded and not rt.iinfo(watcher.dtype).min <= quant_min <= quant_max <= rt.iinfo(watcher.dtype).max:  # type: ignore[operator]
            raise AssertionError(f"{watcher.dtype} cannot hold the levels {quant_min} to {quant_max}")
        for name in ("quant_min", "quant_max", "is_dynamic", "dtype", "qscheme"):
            setattr(self, name, getattr(watcher, name))
        self.ch_axis, self.is_per_channel = getattr(watcher, "ch_axis", -1), watcher.qscheme in PER_CHANNEL
        real_zero = watcher.qscheme is rt.per_channel_affine_float_qparams
        self.register_buffer("scale", rt.ones(1, dtype=rt.float32))
        self.register_buffer("zero_point", rt.zeros(1, dtype=rt.float32 if real_zero else rt.int32))

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self.activation_post_process.calculate_qparams()

    def _is_on(self, switch: str) -> bool:
        # From the table, where a graph's trace still finds the tensor itself.
        return bool(native.to_numpy(self._buffers[switch])[0] == 1)

    def _rounded(self, x: Tensor) -> Tensor:
        levels = self.activation_post_process.quant_min, self.activation_post_process.quant_max
        if self.is_per_channel:
            return rt.fake_quantize_per_channel_affine(x, self.scale, self.zero_point, self.ch_axis, *levels)
        return rt.fake_quantize_per_tensor_affine(x, self.scale, self.zero_point, *levels)

    def forward(self, X: Tensor) -> Tensor:
        if self._is_on("observer_enabled"):
            self.activation_post_process(X.detach())
            for buffer, value in zip((self.scale, self.zero_point), self.calculate_qparams()):
                overwrite(buffer, value)
        if exporting():
            return rt.where(self.fake_quant_enabled.reshape([]) == 1, self._rounded(X), X)
        return self._rounded(X) if self._is_on("fake_quant_enabled") else X

    def extra_repr(self) -> str:
        names = "fake_quant_enabled observer_enabled quant_min quant_max dtype qscheme ch_axis scale zero_point"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names.split()).replace("=paddle.", "=torch.")

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:  # type: ignore[override]
        fit_to_checkpoint(self, ("scale", "zero_point"), state, prefix)
        super()._load_from_state_dict(state, prefix, *rest)


def enable_fake_quant(mod: Module) -> None:
    if isinstance(mod, FakeQuantizeBase):
        mod.enable_fake_quant()


def disable_fake_quant(mod: Module) -> None:
    if isinstance(mod, FakeQuantizeBase):
        mod.disable_fake_quant()


def enable_observer(mod: Module) -> None:
    if isinstance(mod, FakeQuantizeBase):
        mod.enable_observer()


def disable_observer(mod: Module) -> None:
    if isinstance(mod, FakeQuantizeBase):
        mod.disable_observer()


default_fake_quant = FakeQuantize.with_args(quant_min=0, quant_max=255, dtype=rt.quint8, reduce_range=True)
_signed_bytes = FakeQuantize.with_args(quant_min=-128, quant_max=127, dtype=rt.qint8)
default_weight_fake_quant = _signed_bytes.with_args(qscheme=rt.per_tensor_symmetric)
default_per_channel_weight_fake_quant = _signed_bytes.with_args(
    observer=MovingAveragePerChannelMinMaxObserver, qscheme=rt.per_channel_symmetric
)

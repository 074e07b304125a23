"""Modules that pass their input on, note its range, and turn that into a scale and a zero point."""

from __future__ import annotations

import abc
import math
import warnings
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting
from paddlify_rt.nn.modules.module import Module

from ._buffers import fit_to_checkpoint, overwrite
from ._factories import Configurable

__all__ = [
    "FixedQParamsObserver", "MinMaxObserver", "MovingAverageMinMaxObserver", "MovingAveragePerChannelMinMaxObserver",
    "ObserverBase", "PerChannelMinMaxObserver", "UniformQuantizationObserverBase", "default_observer",
    "default_per_channel_weight_observer", "default_weight_observer",
]  # fmt: skip

PER_TENSOR = (rt.per_tensor_affine, rt.per_tensor_symmetric)
PER_CHANNEL = (rt.per_channel_affine, rt.per_channel_symmetric, rt.per_channel_affine_float_qparams)
_SYMMETRIC = (rt.per_tensor_symmetric, rt.per_channel_symmetric)
_EPS = rt.finfo(rt.float32).eps


def _level_range(dtype: Any, lowest: int | None, highest: int | None, halved: bool) -> tuple[int, int]:
    if dtype not in (rt.qint8, rt.quint8, rt.qint32, rt.int8, rt.uint8, rt.int16, rt.int32):
        raise AssertionError(f"an observer needs a quantized or an integer dtype, but got {dtype}")
    limits = rt.iinfo(dtype)
    if lowest is None or highest is None:
        lowest, highest, halved = limits.min, limits.max, halved and limits.bits == 8
    elif not lowest <= 0 <= highest or lowest == highest:
        raise AssertionError(f"the levels {lowest} to {highest} must be several, and include 0")
    elif limits.min < 0 and limits.bits != 16 and highest - lowest >= 2**limits.bits:
        raise AssertionError(f"{dtype} cannot hold the levels {lowest} to {highest}")
    return (lowest // 2, highest // 2) if halved else (lowest, highest)


class ObserverBase(abc.ABC, Module, Configurable):
    def __init__(self, dtype: Any, is_dynamic: bool = False) -> None:
        super().__init__()
        self.dtype, self.is_dynamic = dtype, is_dynamic

    @abc.abstractmethod
    def forward(self, x: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def calculate_qparams(self) -> tuple[Tensor, Tensor]: ...


class UniformQuantizationObserverBase(ObserverBase):
    _version = 3

    def __init__(
        self,
        dtype: Any = rt.quint8,
        qscheme: Any = rt.per_tensor_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        factory_kwargs: dict[str, Any] | None = None,
        eps: float = _EPS,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic)
        if qscheme not in PER_TENSOR + PER_CHANNEL:
            raise AssertionError(f"{qscheme!r} is not a quantization scheme")
        self.qscheme, self.reduce_range = qscheme, reduce_range
        self.has_customized_qrange = None not in (quant_min, quant_max)
        self.quant_min, self.quant_max = _level_range(dtype, quant_min, quant_max, reduce_range)
        self.register_buffer("eps", rt.tensor([eps], **rt.nn.factory_kwargs(factory_kwargs)))

    def _load_from_state_dict(self, state: Any, prefix: str, metadata: Any, *rest: Any) -> None:  # type: ignore[override]
        if metadata.get("version", 1) == 1:  # It had no such buffer, and a plain dict has lost its version.
            state[prefix + "eps"] = rt.tensor([_EPS])
        super()._load_from_state_dict(state, prefix, metadata, *rest)

    def _calculate_qparams(self, min_val: Tensor, max_val: Tensor) -> tuple[Tensor, Tensor]:
        if _is_blank(min_val, max_val):
            warnings.warn("the observer has seen no values, so its scale is 1 and its zero point 0", stacklevel=2)
            return rt.ones(1, device=min_val.device), rt.zeros(1, dtype=rt.int64, device=min_val.device)
        if bool((min_val > max_val).any()):
            raise AssertionError(f"the minimum {min_val} exceeds the maximum {max_val}")
        least, most, steps = rt.atleast_1d(min_val), rt.atleast_1d(max_val), float(self.quant_max - self.quant_min)
        if self.qscheme is rt.per_channel_affine_float_qparams:
            scale = (most - least) / steps
            scale = rt.where(scale > self.eps, scale, 1.0)
            return scale, -least / scale
        least, most = least.clamp(max=0), most.clamp(min=0)
        if self.qscheme in _SYMMETRIC:
            scale = rt.maximum(rt.maximum(-least, most) / (steps / 2), self.eps)
            middle = (self.quant_min + self.quant_max) // 2 if self.has_customized_qrange else 128
            return scale, rt.full_like(scale, middle if self.dtype in (rt.quint8, rt.uint8) else 0, dtype=rt.int64)
        scale = rt.maximum((most - least) / steps, self.eps)
        return scale, (self.quant_min - rt.round(least / scale).int()).clamp(self.quant_min, self.quant_max)


def _is_blank(least: Tensor, most: Tensor) -> bool:
    return 0 in least.shape or (least.ndim == 0 and (least.item(), most.item()) == (math.inf, -math.inf))


class _RangeObserver(UniformQuantizationObserverBase):
    """Subclasses say which values share a range, and may say how a new range joins the old."""

    def _start(self, schemes: tuple[Any, ...], least: Any, most: Any) -> None:
        if self.qscheme not in schemes:
            raise NotImplementedError(f"{type(self).__name__} needs one of the schemes {schemes}")
        if self.qscheme in _SYMMETRIC and self.reduce_range and self.dtype is rt.quint8:
            raise NotImplementedError("the range of symmetric quint8 cannot be reduced")
        self.register_buffer("min_val", self.eps.new_tensor(least))
        self.register_buffer("max_val", self.eps.new_tensor(most))

    def _extremes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return rt.aminmax(x)

    def _merged(self, least: Tensor, most: Tensor) -> tuple[Tensor, Tensor]:
        return rt.minimum(least, self.min_val), rt.maximum(most, self.max_val)

    def forward(self, x_orig: Tensor) -> Tensor:
        if exporting():
            raise UnsupportedError("a graph cannot observe ranges: call model.apply(disable_observer) first")
        if 0 not in x_orig.shape:
            least, most = self._extremes(x_orig.detach().to(self.min_val.dtype))
            if not _is_blank(self.min_val, self.max_val):
                least, most = self._merged(least, most)
            overwrite(self.min_val, least)
            overwrite(self.max_val, most)
        return x_orig

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self._calculate_qparams(self.min_val, self.max_val)

    def extra_repr(self) -> str:
        return f"min_val={self.min_val}, max_val={self.max_val}"


def _averaged(observer: Any, least: Tensor, most: Tensor) -> tuple[Tensor, Tensor]:
    weight, old_least, old_most = observer.averaging_constant, observer.min_val, observer.max_val
    return old_least + weight * (least - old_least), old_most + weight * (most - old_most)


class MinMaxObserver(_RangeObserver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._start(PER_TENSOR, math.inf, -math.inf)

    def reset_min_max_vals(self) -> None:
        self.min_val.fill_(math.inf)
        self.max_val.fill_(-math.inf)


class MovingAverageMinMaxObserver(MinMaxObserver):
    def __init__(
        self,
        averaging_constant: float = 0.01,
        dtype: Any = rt.quint8,
        qscheme: Any = rt.per_tensor_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        eps: float = _EPS,
        is_dynamic: bool = False,
        factory_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if is_dynamic and averaging_constant != 1:
            raise NotImplementedError("dynamic quantization has no memory, so averaging_constant must be 1")
        super().__init__(dtype, qscheme, reduce_range, quant_min, quant_max, factory_kwargs, eps, is_dynamic)
        self.averaging_constant = averaging_constant

    _merged = _averaged


class PerChannelMinMaxObserver(_RangeObserver):
    def __init__(
        self, ch_axis: int = 0, dtype: Any = rt.quint8, qscheme: Any = rt.per_channel_affine, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(dtype, qscheme, *args, **kwargs)
        if self.is_dynamic:
            raise NotImplementedError("dynamic quantization is per tensor")
        self.ch_axis = ch_axis
        self._start(PER_CHANNEL, [], [])

    def _extremes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return rt.aminmax(x.movedim(self.ch_axis, 0).flatten(1), dim=1)

    def reset_min_max_vals(self) -> None:
        self.min_val, self.max_val = self.eps.new_empty(0), self.eps.new_empty(0)

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:  # type: ignore[override]
        fit_to_checkpoint(self, ("min_val", "max_val"), state, prefix)
        super()._load_from_state_dict(state, prefix, *rest)


class MovingAveragePerChannelMinMaxObserver(PerChannelMinMaxObserver):
    def __init__(
        self,
        averaging_constant: float = 0.01,
        ch_axis: int = 0,
        dtype: Any = rt.quint8,
        qscheme: Any = rt.per_channel_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        eps: float = _EPS,
        is_dynamic: bool = False,
        factory_kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(ch_axis, dtype, qscheme, reduce_range, quant_min, quant_max, factory_kwargs, eps, is_dynamic)
        self.averaging_constant = averaging_constant

    _merged = _averaged


class FixedQParamsObserver(ObserverBase):
    def __init__(
        self,
        scale: float,
        zero_point: int,
        dtype: Any = rt.quint8,
        qscheme: Any = rt.per_tensor_affine,
        quant_min: int = 0,
        quant_max: int = 255,
        is_dynamic: bool = False,
    ) -> None:
        if is_dynamic:
            raise NotImplementedError("a fixed scale cannot be dynamic")
        super().__init__(dtype)
        self.qscheme, self.quant_min, self.quant_max = qscheme, quant_min, quant_max
        self.register_buffer("scale", rt.tensor([scale], dtype=rt.float32))
        self.register_buffer("zero_point", rt.tensor([zero_point], dtype=rt.int32))

    def forward(self, X: Tensor) -> Tensor:
        return X

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self.scale, self.zero_point


default_observer = MinMaxObserver.with_args(quant_min=0, quant_max=127)
default_weight_observer = MinMaxObserver.with_args(dtype=rt.qint8, qscheme=rt.per_tensor_symmetric)
default_per_channel_weight_observer = PerChannelMinMaxObserver.with_args(
    dtype=rt.qint8, qscheme=rt.per_channel_symmetric
)

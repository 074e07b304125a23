"""Window functions, computed in float64 on the host."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, finish, from_array

__all__ = ["bartlett_window", "blackman_window", "hamming_window", "hann_window", "kaiser_window"]

Shape = Callable[[np.ndarray], np.ndarray]


def sampled(
    shape: Shape,
    length: int,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """`shape` at 0, 1, ... length - 1."""
    length, dtype = operator.index(length), rt.get_default_dtype() if dtype is None else dtype
    if length < 0 or not dtype.is_floating_point:
        raise RuntimeError(f"a window needs a length of at least 0 and a floating-point dtype, got {length}, {dtype}")
    if layout is not None and layout != rt.strided:
        raise UnsupportedError(f"windows are dense, not {layout}")
    return finish(cast(from_array(shape(np.arange(length, dtype=np.float64))), dtype), device, requires_grad)


def _window(shape: Shape, length: int, periodic: bool, **options: Any) -> Tensor:
    """Samples `shape`, a function on [0, 1]. A periodic window leaves out the point at 1."""
    return sampled(lambda n: shape(n / (len(n) - (not periodic))) if len(n) > 1 else n + 1, length, **options)


def cosine_sum(weights: Sequence[float], length: int, periodic: bool, **options: Any) -> Tensor:
    def shape(t: np.ndarray) -> Any:
        return sum((-1) ** k * weight * np.cos(2 * np.pi * k * t) for k, weight in enumerate(weights))

    return _window(shape, length, periodic, **options)


def hamming_window(
    window_length: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, **options: Any
) -> Tensor:
    return cosine_sum((alpha, beta), window_length, periodic, **options)


def hann_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    return cosine_sum((0.5, 0.5), window_length, periodic, **options)


def blackman_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    return cosine_sum((0.42, 0.5, 0.08), window_length, periodic, **options)


def bartlett_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    return _window(lambda t: 1 - np.abs(2 * t - 1), window_length, periodic, **options)


def kaiser_window(window_length: int, periodic: bool = True, beta: float = 12.0, **options: Any) -> Tensor:
    def shape(t: np.ndarray) -> np.ndarray:
        return np.i0(beta * np.sqrt(1 - (2 * t - 1) ** 2)) / np.i0(beta)

    return _window(shape, window_length, periodic, **options)

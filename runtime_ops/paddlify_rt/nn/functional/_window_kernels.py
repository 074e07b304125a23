"""Max and LP pooling by our own kernels, for tensors that they serve."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, native
from paddlify_rt._core.gradients import (
    building_higher_order,
    needs_gradient,
    with_adjoint,
    with_gradient,
    with_linear_gradient,
)
from paddlify_rt._core.saved import save
from paddlify_rt._kernels import calls

from ._windows import Sliding


def _layout(x: Tensor, axes: list[Sliding], ceil_mode: bool) -> tuple[list[int], list[int]]:
    """The shape of the result, and the kernels' `window` argument."""
    shape = [*list(native.dims(x))[: -len(axes)], *(axis.count(ceil_mode) for axis in axes)]
    return shape, [setting for kind in list(zip(*axes))[1:] for setting in kind]


def maxima(x: Tensor, axes: list[Sliding], ceil_mode: bool, with_indices: bool) -> tuple[Tensor, Tensor | None]:
    rank, input_shape = len(axes), native.dims(x)
    shape, window = _layout(x, axes, ceil_mode)
    values = calls.empty(shape, x)
    indices = calls.empty(shape, x, paddle.int64) if with_indices or needs_gradient(x) else None
    calls.launch("max_pool", calls.dense(x), rank, window, values, indices)
    if indices is None or not needs_gradient(x):
        return values, indices
    read_indices = save(indices)

    def backward(grad: Tensor) -> Tensor:
        cells = read_indices()

        def spread(grad: Tensor) -> Tensor:
            result = calls.empty(input_shape, grad)
            calls.launch("max_pool_backward", calls.dense(grad), cells, rank, window, result)
            return result

        def take(planes: Tensor) -> Tensor:
            return rt.gather(planes.flatten(-rank), -1, cells.flatten(-rank)).reshape(shape)

        return with_adjoint(spread, take, grad)

    return with_linear_gradient(lambda _: values, backward, x), indices


def _power_means(x: Tensor, shape: list[int], settings: tuple[Any, ...], with_slopes: bool) -> tuple[Tensor, Any]:
    values, wide = calls.empty(shape, x), paddle.float64 if x.dtype is paddle.float64 else paddle.float32
    slopes = calls.empty(shape, x, wide) if with_slopes else None
    calls.launch("lp_pool", calls.dense(x), *settings, values, slopes)
    return values, slopes


def _power_means_backward(grad: Tensor, x: Tensor, slopes: Tensor, settings: tuple[Any, ...]) -> Tensor:
    result = calls.empty(native.dims(x), x)
    calls.launch("lp_pool_backward", calls.dense(grad), calls.dense(x), slopes, *settings, result)
    return result


def _differentiable_backward(grad: Tensor, x: Tensor, settings: tuple[Any, ...]) -> Tensor:
    """Built on the pooling of power one, which is linear, and on its adjoint."""
    shape, power, linear, ones = native.dims(grad), settings[-1], (*settings[:-1], 1.0), rt.ones_like(x)
    scales = _power_means(ones, shape, linear, True)[1]

    def gather(cells: Tensor) -> Tensor:
        return _power_means(cells, shape, linear, False)[0]

    def spread(shares: Tensor) -> Tensor:
        return _power_means_backward(shares, ones, scales, linear)

    sums = with_adjoint(gather, spread, x**power)
    shares = rt.where(sums == 0, 0.0, grad * rt.where(sums == 0, 1.0, sums) ** (1 / power - 1))
    return with_adjoint(spread, gather, shares) * x ** (power - 1)


def power_means(x: Tensor, axes: list[Sliding], ceil_mode: bool, power: float) -> Tensor:
    shape, window = _layout(x, axes, ceil_mode)
    settings = (len(axes), window, power)
    values, slopes = _power_means(x, shape, settings, needs_gradient(x))
    if slopes is None:
        return values
    read_slopes = save(slopes)

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        if building_higher_order():
            return _differentiable_backward(grad, x, settings)
        return _power_means_backward(grad, x, read_slopes(), settings)

    return with_gradient(lambda _: values, backward, x)

"""The incomplete and multivariate gamma functions."""

from __future__ import annotations

import math

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, is_tensor, op, promote, to_float
from paddlify_rt.linalg._common import Formula, Tensors

__all__ = ["igamma", "igammac", "mvlgamma"]

# A graph cannot stop when the series has converged, so it takes few terms.
_MOST_TERMS, _TERMS_IN_A_GRAPH = 2000, 60


@op(method=True, inplace=True)
def mvlgamma(input: Tensor, p: int) -> Tensor:
    if p < 1 or input.dtype is paddle.bool:
        raise RuntimeError(f"the multivariate gamma function needs numbers and p >= 1, got {input.dtype} and {p}")
    return sum(rt.lgamma(to_float(input) - index / 2) for index in range(p)) + p * (p - 1) / 4 * math.log(math.pi)


def _lower_share(a: Tensor, x: Tensor, upper_share: Tensor) -> Tensor:
    """From its own series where that converges, because the complement of a share near one has few digits."""
    term = total = rt.ones_like(x)
    wanted = upper_share > 0.9
    for step in range(1, _TERMS_IN_A_GRAPH if exporting() else _MOST_TERMS):
        if not (exporting() or step % 16 or bool((wanted & (term >= total * 1e-16)).any())):
            break
        term = term * x / (a + step)
        total = total + term
    series = total * rt.exp(a * rt.log(x) - x - rt.lgamma(a + 1))
    return rt.where(wanted & (term < total * 1e-16), series, 1 - upper_share)


def _share(a: Tensor, x: Tensor, upper: bool) -> Tensors:
    if 0 in a.shape:
        return (a.clone(),)
    # The kernel refuses what lies outside its domain, and the edges are limits.
    inside = (a > 0) & (x > 0) & rt.isfinite(a) & rt.isfinite(x)
    whole, nothing = (x == 0) | (a == math.inf), ((a == 0) & (x > 0)) | (x == math.inf)
    undefined = (whole == nothing) | (a < 0) | (x < 0) | (a == x)
    edge = rt.where(undefined, math.nan, cast(whole if upper else nothing, a.dtype))
    a, x = rt.where(inside, a, 1.0), rt.where(inside, x, 1.0)
    value = paddle.gammaincc(a, x)
    return (rt.where(inside, value if upper else _lower_share(a, x, value), edge),)


def _share_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, upper: bool) -> Tensors:
    a, x = inputs
    if not a.stop_gradient:
        raise UnsupportedError("the incomplete gamma function has no gradient for its first argument")
    grad = grads[0] * rt.exp((a - 1) * rt.log(x) - x - rt.lgamma(a))
    return None, -grad if upper else grad


_SHARE = Formula(_share, _share_backward)


def _incomplete_gamma(input: Tensor, other: Tensor, upper: bool) -> Tensor:
    if not (is_tensor(input) and is_tensor(other)):
        raise TypeError("the incomplete gamma function takes two tensors")
    a, x = rt.broadcast_tensors(*promote(input, other, floating=True))
    return cast(_SHARE(cast(a, paddle.float64), cast(x, paddle.float64), upper=upper)[0], a.dtype)


@op(method=True, inplace=True)
def igamma(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(input, other, upper=False)


@op(method=True, inplace=True)
def igammac(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(input, other, upper=True)

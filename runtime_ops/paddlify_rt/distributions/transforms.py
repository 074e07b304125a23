"""Invertible maps with the logarithm of their Jacobian determinant."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._composite_transforms import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    ReshapeTransform,
    StackTransform,
    _widened,
    identity_transform,
)
from paddlify_rt.distributions._transform_base import Transform, _BuiltIn, _InverseTransform
from paddlify_rt.distributions.utils import (
    _sum_rightmost,
    _tril_side,
    broadcast_all,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "CatTransform",
    "ComposeTransform",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "ExpTransform",
    "IndependentTransform",
    "LowerCholeskyTransform",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
    "_InverseTransform",
    "identity_transform",
]


class _Increasing(_BuiltIn):
    """A rising bijection from the real line."""

    domain = constraints.real
    bijective = True
    sign = 1


class ExpTransform(_Increasing):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


def _inside_unit_interval(p: Tensor) -> Tensor:
    limits = rt.finfo(p.dtype)
    return rt.clamp(p, limits.tiny, 1 - limits.eps)


def _softplus(x: Tensor) -> Tensor:
    return rt.nn.functional.softplus(x)


class SigmoidTransform(_Increasing):
    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(rt.sigmoid(x))

    def _inverse(self, y: Tensor) -> Tensor:
        y = _inside_unit_interval(y)
        return y.log() - rt.log1p(-y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -(_softplus(x) + _softplus(-x))


class SoftplusTransform(_Increasing):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return _softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + rt.log(-rt.expm1(-y))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -_softplus(-x)


class TanhTransform(_Increasing):
    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return rt.atanh(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        # log(1 - tanh(x)^2), in a form that stays finite where tanh rounds to one.
        return (math.log(2) - x - _softplus(x * -2)) * 2


class AbsTransform(_BuiltIn):
    domain, codomain = constraints.real, constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Parametrised(_BuiltIn):
    """An elementwise bijection whose parameters broadcast against its input."""

    bijective = True

    def forward_shape(self, shape: Any) -> Any:
        parameters = (getattr(self, name) for name in self._fields)
        return rt.broadcast_shapes(shape, *(sizes(value) for value in parameters if is_tensor(value)))

    inverse_shape = forward_shape


class PowerTransform(_Parametrised):
    _fields = ("exponent",)
    domain = codomain = constraints.positive
    sign = property(lambda self: self.exponent.sign())

    def __init__(self, exponent: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(_Parametrised):
    _fields = ("loc", "scale")
    domain = codomain = property(lambda self: _widened(constraints.real, self._event_dim))
    sign = property(lambda self: self.scale.sign() if is_tensor(self.scale) else int(self.scale > 0) - (self.scale < 0))

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        if is_tensor(self.scale):
            return _sum_rightmost(self.scale.abs().log().expand(sizes(x)), self._event_dim)
        return _sum_rightmost(rt.full_like(x, math.log(abs(self.scale))), self._event_dim)


class SoftmaxTransform(_BuiltIn):
    domain, codomain = constraints.real_vector, constraints.simplex

    def _call(self, x: Tensor) -> Tensor:
        return rt.softmax(x, -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(_BuiltIn):
    """Each coordinate breaks a fraction off what is left of a unit stick. Zeros give equal pieces."""

    domain, codomain = constraints.real_vector, constraints.simplex
    bijective = True

    @staticmethod
    def _log_pieces_left(x: Tensor) -> Tensor:
        return rt.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        fractions = _inside_unit_interval(rt.sigmoid(x - self._log_pieces_left(x)))
        one = rt.ones_like(x[..., :1])
        return rt.cat([fractions, one], -1) * rt.cat([one, rt.cumprod(1 - fractions, -1)], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        pieces = y[..., :-1]
        rest = rt.clamp(1 - rt.cumsum(pieces, -1), min=rt.finfo(y.dtype).tiny)
        return pieces.log() - rest.log() + self._log_pieces_left(pieces)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() + rt.nn.functional.logsigmoid(self._log_pieces_left(x) - x)).sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        return rt.Size((*shape[:-1], shape[-1] + 1))

    def inverse_shape(self, shape: Any) -> Any:
        return rt.Size((*shape[:-1], shape[-1] - 1))


class LowerCholeskyTransform(_BuiltIn):
    domain, codomain = constraints.independent(constraints.real, 2), constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + rt.diag_embed(rt.diagonal(x, 0, -2, -1).exp())

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + rt.diag_embed(rt.diagonal(y, 0, -2, -1).log())


class PositiveDefiniteTransform(_BuiltIn):
    domain, codomain = LowerCholeskyTransform.domain, constraints.positive_definite

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(rt.linalg.cholesky(y))


class CorrCholeskyTransform(Transform):
    """Each coordinate, through tanh, is the signed fraction that a cell takes of the length left in its unit row."""

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective = True

    @staticmethod
    def _squares_left(y: Tensor) -> Tensor:
        """For each cell below the diagonal, the squared length that the cells before it have left."""
        return tril_matrix_to_vec(1 - rt.nn.functional.pad(rt.cumsum(y[..., :-1] ** 2, -1), (1, 0)), -1)

    def _call(self, x: Tensor) -> Tensor:
        margin = rt.finfo(x.dtype).eps
        fractions = vec_to_tril_matrix(rt.clamp(x.tanh(), margin - 1, 1 - margin), -1)
        left = rt.nn.functional.pad(rt.cumprod(rt.sqrt(1 - fractions[..., :-1] ** 2), -1), (1, 0), value=1)
        return left * (fractions + rt.eye(left.shape[-1], dtype=x.dtype, device=x.device))

    def _inverse(self, y: Tensor) -> Tensor:
        return rt.atanh(tril_matrix_to_vec(y, -1) / self._squares_left(y).sqrt())

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor, intermediates: Any = None) -> Tensor:
        return (self._squares_left(y).log() / 2 + TanhTransform().log_abs_det_jacobian(x, None)).sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        side = _tril_side(shape[-1], -1)
        return rt.Size((*shape[:-1], side, side))

    def inverse_shape(self, shape: Any) -> Any:
        if len(shape) < 2 or shape[-2] != shape[-1]:
            raise ValueError(f"the shape {list(shape)} does not end in a square")
        return rt.Size((*shape[:-2], math.comb(shape[-1], 2)))


class CumulativeDistributionTransform(Transform):
    domain = property(lambda self: self.distribution.support)
    codomain = constraints.unit_interval
    bijective = True
    sign = 1

    def __init__(self, distribution: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)

"""Distributions of covariance matrices, and of the Cholesky factors of correlation matrices."""

from __future__ import annotations

import math
import warnings
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, is_tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._gamma_family import Beta, Chi2
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.multivariate_normal import (
    MATRIX_CONSTRAINTS,
    WithCovariance,
    given_matrix,
    half_log_determinant,
)
from paddlify_rt.distributions.utils import _standard_normal, broadcast_all, vec_to_tril_matrix


def _counting(like: Tensor, count: int) -> Tensor:
    return rt.arange(count, dtype=like.dtype, device=like.device)


class Wishart(WithCovariance, ExponentialFamily):
    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0

    _side = property(lambda self: self.event_shape[-1])
    arg_constraints = property(lambda self: {**MATRIX_CONSTRAINTS, "df": constraints.greater_than(self._side - 1)})
    mean = property(lambda self: self.df[..., None, None] * self.covariance_matrix)
    _natural_params = property(lambda self: (self.precision_matrix / -2, (self.df - self._side - 1) / 2))

    def __init__(
        self,
        df: Any,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = given_matrix(covariance_matrix, precision_matrix, scale_tril)
        df, side = df if is_tensor(df) else matrix.new_tensor(df), matrix.shape[-1]
        batch_shape = rt.broadcast_shapes(sizes(df), sizes(matrix)[:-2])
        self.df = df.expand(batch_shape)
        if not exporting() and bool((df < side).any()):
            if bool((df <= side - 1).any()):
                raise ValueError(f"df must be above {side - 1} for matrices of side {side}, but is {df}")
            warnings.warn("with df below the side of the matrix, many samples are singular", stacklevel=2)
        self._set_matrix(name, matrix, batch_shape, sizes(matrix)[-2:], validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {**super()._expanded_parts(batch_shape), "df": self.df.expand(batch_shape)}

    @property
    def mode(self) -> Tensor:
        excess = self.df - self._side - 1
        return rt.where(excess > 0, excess, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        spreads = rt.diagonal(self.covariance_matrix, 0, -2, -1).unsqueeze(-1)
        return self.df[..., None, None] * (self.covariance_matrix**2 + spreads * spreads.mT)

    def _draw(self, count: int) -> Tensor:
        """By Bartlett's decomposition."""
        side, factor = self._side, self._unbroadcasted_scale_tril
        squares = Chi2(self.df.unsqueeze(-1) - _counting(factor, side), validate_args=False).rsample((count,))
        below = _standard_normal((count, *self.batch_shape, side * (side - 1) // 2), squares.dtype, squares.device)
        diagonal = rt.clamp(squares.sqrt(), min=rt.finfo(squares.dtype).eps)
        root = factor @ (rt.diag_embed(diagonal) + vec_to_tril_matrix(below, -1))
        return root @ root.mT

    def rsample(self, sample_shape: Any = (), max_try_correction: int | None = None) -> Tensor:
        samples = self._draw(math.prod(sample_shape))
        rows, latest = rt.arange(len(samples), device=samples.device), samples
        for attempt in range(0 if exporting() else 10 if max_try_correction is None else max_try_correction):
            regular = self.support.check(latest.detach()).reshape(len(rows), math.prod(self.batch_shape))
            # torch first redraws the regular samples, and only after that the singular ones.
            rows = rows[(~regular if attempt else regular).any(1)]
            if not len(rows):
                break
            latest = self._draw(len(rows))
            samples = samples.index_copy(0, rows, latest)
        return samples.reshape(self._extended_shape(sample_shape))

    def _half_log_volume(self) -> Tensor:
        return half_log_determinant(self._unbroadcasted_scale_tril) + self._side * math.log(2) / 2

    def log_prob(self, value: Tensor) -> Tensor:
        trace = rt.diagonal(rt.cholesky_solve(self._checked(value), self._unbroadcasted_scale_tril), 0, -2, -1).sum(-1)
        kernel = (self.df - self._side - 1) * rt.linalg.slogdet(value).logabsdet - trace
        return kernel / 2 - self.df * self._half_log_volume() - rt.mvlgamma(self.df / 2, self._side)

    def entropy(self) -> Tensor:
        side, half = self._side, self.df / 2
        digammas = rt.digamma(half.unsqueeze(-1) - _counting(half, side) / 2).sum(-1)
        shape_terms = rt.mvlgamma(half, side) + half * side - (half - (side + 1) / 2) * digammas
        return shape_terms + (side + 1) * self._half_log_volume()

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        half = y + (self._side + 1) / 2
        return rt.mvlgamma(half, self._side) - half * rt.linalg.slogdet(-x).logabsdet


class LKJCholesky(Distribution):
    """Lewandowski, Kurowicka and Joe (2009), sampled by their onion method."""

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(self, dim: int, concentration: Any = 1.0, validate_args: bool | None = None) -> None:
        if dim < 2:
            raise ValueError(f"dim must be at least 2, not {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(sizes(self.concentration), (dim, dim), validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"concentration": self.concentration.expand(batch_shape)}

    def sample(self, sample_shape: Any = ()) -> Tensor:
        eta = self.concentration.detach().unsqueeze(-1)
        # The first row has nothing left of its diagonal, but it draws as the second does.
        earlier = rt.clamp(_counting(eta, self.dim) - 1, min=0)
        squares = Beta(earlier + 0.5, eta + (self.dim - 2 - earlier) / 2, validate_args=False).sample(sample_shape)
        directions = _standard_normal(self._extended_shape(sample_shape), eta.dtype, eta.device).tril(-1)
        tiny = rt.finfo(eta.dtype).tiny
        below = squares.sqrt().unsqueeze(-1) * rt.nn.functional.normalize(directions, dim=-1, eps=tiny)
        return below + rt.diag_embed(rt.clamp(1 - (below**2).sum(-1), min=tiny).sqrt())

    def log_prob(self, value: Tensor) -> Tensor:
        eta, rows = self.concentration, self.dim - 1
        powers = 2 * eta.unsqueeze(-1) + (self.dim - 4 - _counting(eta, rows))
        kernel = (powers * rt.diagonal(self._checked(value), 0, -2, -1)[..., 1:].log()).sum(-1)
        each_row = math.log(math.pi) / 2 - rt.lgamma(eta + rows / 2)
        return kernel - rows * each_row - rt.mvlgamma(eta + (rows - 1) / 2, rows)

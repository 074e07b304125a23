"""The normal distribution of vectors."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._location_scale import LOG_ROOT_TWO_PI
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.utils import _standard_normal, lazy_property

__all__ = ["MultivariateNormal", "_batch_mahalanobis", "_batch_mv"]

MATRIX_CONSTRAINTS = {
    "covariance_matrix": constraints.positive_definite,
    "precision_matrix": constraints.positive_definite,
    "scale_tril": constraints.lower_cholesky,
}


def _batch_mv(bmat: Tensor, bvec: Tensor) -> Tensor:
    return (bmat @ bvec.unsqueeze(-1)).squeeze(-1)


def _batch_mahalanobis(bL: Tensor, bx: Tensor) -> Tensor:
    """The squared length of each vector under the covariance whose Cholesky factor is `bL`."""
    return (rt.linalg.solve_triangular(bL, bx.unsqueeze(-1), upper=False) ** 2).sum((-2, -1))


def half_log_determinant(factor: Tensor) -> Tensor:
    return rt.diagonal(factor, 0, -2, -1).log().sum(-1)


def _factor_of_inverse(precision: Tensor) -> Tensor:
    # With its axes reversed, Cholesky gives precision = U U^T for an upper U, so the covariance's factor is U^-T.
    upper = rt.linalg.cholesky(precision.flip(-2, -1)).flip(-2, -1)
    identity = rt.eye(precision.shape[-1], dtype=precision.dtype, device=precision.device)
    return rt.linalg.solve_triangular(upper.mT, identity, upper=False)


def given_matrix(*matrices: Tensor | None) -> tuple[str, Tensor]:
    """The name and value of the one that was given, in the order of `MATRIX_CONSTRAINTS`."""
    given = [(name, matrix) for name, matrix in zip(MATRIX_CONSTRAINTS, matrices) if matrix is not None]
    if len(given) != 1:
        raise ValueError(f"give exactly one of {', '.join(MATRIX_CONSTRAINTS)}")
    if given[0][1].ndim < 2:
        raise ValueError(f"{given[0][0]} needs at least two dimensions")
    return given[0]


class WithCovariance(Distribution):
    """Made from any one form of a covariance matrix, from which the others follow."""

    def _set_matrix(
        self, name: str, matrix: Tensor, batch_shape: Any, event_shape: Any, validate_args: bool | None
    ) -> None:
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, event_shape, validate_args)
        if name != "scale_tril":
            matrix = rt.linalg.cholesky(matrix) if name == "covariance_matrix" else _factor_of_inverse(matrix)
        self._unbroadcasted_scale_tril = matrix

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {
            name: vars(self)[name].expand(*batch_shape, -1, -1) for name in MATRIX_CONSTRAINTS if name in vars(self)
        }

    def _for_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self.batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._for_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._for_batch(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._for_batch(rt.cholesky_inverse(self._unbroadcasted_scale_tril))


class MultivariateNormal(WithCovariance):
    arg_constraints = {"loc": constraints.real_vector, **MATRIX_CONSTRAINTS}
    support = constraints.real_vector
    has_rsample = True

    mean = mode = property(lambda self: self.loc)
    variance = property(lambda self: (self._unbroadcasted_scale_tril**2).sum(-1).expand(self._extended_shape()))

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = given_matrix(covariance_matrix, precision_matrix, scale_tril)
        if loc.ndim < 1:
            raise ValueError("loc needs at least one dimension")
        batch_shape = rt.broadcast_shapes(sizes(loc)[:-1], sizes(matrix)[:-2])
        self.loc = loc.expand(*batch_shape, -1)
        self._set_matrix(name, matrix, batch_shape, sizes(loc)[-1:], validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {**super()._expanded_parts(batch_shape), "loc": self.loc.expand(*batch_shape, -1)}

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise = _standard_normal(self._extended_shape(sample_shape), self.loc.dtype, self.loc.device)
        return self.loc + _batch_mv(self._unbroadcasted_scale_tril, noise)

    def _log_volume(self) -> Tensor:
        return half_log_determinant(self._unbroadcasted_scale_tril)

    def _log_normaliser(self) -> Tensor:
        return self._log_volume() + self.event_shape[0] * LOG_ROOT_TWO_PI

    def log_prob(self, value: Tensor) -> Tensor:
        distance = _batch_mahalanobis(self._unbroadcasted_scale_tril, self._checked(value) - self.loc)
        return distance * -0.5 - self._log_normaliser()

    def entropy(self) -> Tensor:
        return (self._log_normaliser() + self.event_shape[0] / 2).expand(self.batch_shape)

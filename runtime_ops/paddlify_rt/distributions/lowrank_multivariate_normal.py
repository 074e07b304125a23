"""The normal distribution of vectors whose covariance is W W^T + D, for a narrow W and a diagonal D."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._location_scale import LOG_ROOT_TWO_PI
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.multivariate_normal import _batch_mv, half_log_determinant
from paddlify_rt.distributions.utils import _standard_normal, lazy_property

__all__ = ["LowRankMultivariateNormal"]


def _factor_of_one_plus(gram: Tensor) -> Tensor:
    return rt.linalg.cholesky(gram + rt.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device))


class LowRankMultivariateNormal(Distribution):
    """By Woodbury's identity, only the small matrix I + W^T D^-1 W is ever factorised."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    support = constraints.real_vector
    has_rsample = True

    mean = mode = property(lambda self: self.loc)
    variance = property(lambda self: (self.cov_factor**2).sum(-1) + self.cov_diag)

    def __init__(self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None) -> None:
        event = sizes(loc)[-1:]
        if not event or sizes(cov_factor)[-2:-1] != event or sizes(cov_diag)[-1:] != event:
            raise ValueError("loc, cov_factor and cov_diag must have the shapes (..., n), (..., n, rank) and (..., n)")
        try:
            batch_shape = rt.broadcast_shapes(sizes(loc)[:-1], sizes(cov_factor)[:-2], sizes(cov_diag)[:-1])
        except RuntimeError as error:
            raise ValueError(f"the batch shapes of loc, cov_factor and cov_diag do not fit: {error}") from None
        self.loc, self.cov_factor, self.cov_diag = loc, cov_factor, cov_diag
        vars(self).update(self._expanded_parts(batch_shape))
        super().__init__(batch_shape, event, validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        self._capacitance_tril = _factor_of_one_plus(cov_factor.mT @ (cov_factor / cov_diag.unsqueeze(-1)))

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        ranks = {
            "loc": 1,
            "cov_diag": 1,
            "cov_factor": 2,
            "scale_tril": 2,
            "covariance_matrix": 2,
            "precision_matrix": 2,
        }
        return {name: vars(self)[name].expand(*batch_shape, *[-1] * ranks[name]) for name in ranks.keys() & vars(self)}

    def _precision_correction(self) -> Tensor:
        """The matrix A for which the precision is D^-1 - A^T A."""
        scaled = self._unbroadcasted_cov_factor / self._unbroadcasted_cov_diag.unsqueeze(-1)
        return rt.linalg.solve_triangular(self._capacitance_tril, scaled.mT, upper=False)

    def _precision_diagonal(self) -> Tensor:
        return 1 / self._unbroadcasted_cov_diag - (self._precision_correction() ** 2).sum(-2)

    def _squared_lengths(self, columns: Tensor) -> Tensor:
        """The sum of the squared Mahalanobis lengths of the columns."""
        plain = (columns**2 / self._unbroadcasted_cov_diag.unsqueeze(-1)).sum((-2, -1))
        return plain - ((self._precision_correction() @ columns) ** 2).sum((-2, -1))

    def _log_volume(self) -> Tensor:
        return half_log_determinant(self._capacitance_tril) + self._unbroadcasted_cov_diag.log().sum(-1) / 2

    def _log_normaliser(self) -> Tensor:
        return self._log_volume() + self.event_shape[0] * LOG_ROOT_TWO_PI

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self.cov_factor @ self.cov_factor.mT + rt.diag_embed(self.cov_diag)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        correction = self._precision_correction()
        return rt.diag_embed(1 / self.cov_diag) - correction.mT @ correction

    @lazy_property
    def scale_tril(self) -> Tensor:
        # With D taken out, no eigenvalue is below one.
        root = self.cov_diag.sqrt().unsqueeze(-1)
        return root * _factor_of_one_plus((self.cov_factor / root) @ (self.cov_factor / root).mT)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        shape, factor = self._extended_shape(sample_shape), self._unbroadcasted_cov_factor
        shared = _standard_normal((*shape[:-1], factor.shape[-1]), self.loc.dtype, self.loc.device)
        own = _standard_normal(shape, self.loc.dtype, self.loc.device)
        return self.loc + _batch_mv(factor, shared) + self._unbroadcasted_cov_diag.sqrt() * own

    def log_prob(self, value: Tensor) -> Tensor:
        return self._squared_lengths((self._checked(value) - self.loc).unsqueeze(-1)) * -0.5 - self._log_normaliser()

    def entropy(self) -> Tensor:
        return (self._log_normaliser() + self.event_shape[0] / 2).expand(self.batch_shape)

"""The sets on which parameters and samples are valid."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor

__all__ = [
    "Constraint",
    "MixtureSameFamilyConstraint",
    "_GreaterThan",
    "_GreaterThanEq",
    "_HalfOpenInterval",
    "_IndependentConstraint",
    "_IntegerInterval",
    "_Interval",
    "_LessThan",
    "_Real",
    "boolean",
    "cat",
    "corr_cholesky",
    "dependent",
    "dependent_property",
    "greater_than",
    "greater_than_eq",
    "half_open_interval",
    "independent",
    "integer_interval",
    "interval",
    "is_dependent",
    "less_than",
    "lower_cholesky",
    "lower_triangular",
    "multinomial",
    "nonnegative",
    "nonnegative_integer",
    "one_hot",
    "positive",
    "positive_definite",
    "positive_integer",
    "positive_semidefinite",
    "real",
    "real_vector",
    "simplex",
    "square",
    "stack",
    "symmetric",
    "unit_interval",
]


class Constraint:
    """`check` gives one truth value for each event, which spans the last `event_dim` dimensions."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        raise NotImplementedError

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__.lstrip('_')}({fields})"


class _Dependent(Constraint):
    """Stands for a constraint that follows from other parameters."""

    def __init__(self, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented) -> None:
        self._known = {"is_discrete": is_discrete, "event_dim": event_dim}

    def _fact(self, name: str) -> Any:
        if self._known[name] is NotImplemented:
            raise NotImplementedError(f"{name} of a dependent constraint is not known in advance")
        return self._known[name]

    is_discrete: Any = property(lambda self: self._fact("is_discrete"))
    event_dim: Any = property(lambda self: self._fact("event_dim"))

    def __call__(self, **facts: Any) -> Any:
        return _Dependent(**{**self._known, **facts})

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("a dependent constraint cannot be checked")


class _DependentProperty(property, _Dependent):
    """A property on instances, and a dependent constraint on the class."""

    def __init__(self, fn: Callable[..., Any] | None = None, **facts: Any) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, **facts)

    def __call__(self, fn: Callable[..., Any]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, **self._known)


def is_dependent(constraint: Any) -> bool:
    return isinstance(constraint, _Dependent)


def _all_in_event(truths: Tensor, dims: int) -> Tensor:
    return truths.flatten(-dims).all(-1) if dims else truths


class _IndependentConstraint(Constraint):
    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        self.base_constraint, self.reinterpreted_batch_ndims = base_constraint, reinterpreted_batch_ndims

    is_discrete: Any = property(lambda self: self.base_constraint.is_discrete)
    event_dim: Any = property(lambda self: self.base_constraint.event_dim + self.reinterpreted_batch_ndims)

    def check(self, value: Tensor) -> Tensor:
        if value.ndim < self.event_dim:
            raise ValueError(f"expected at least {self.event_dim} dimensions, got {value.ndim}")
        return _all_in_event(self.base_constraint.check(value), self.reinterpreted_batch_ndims)


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


class _OneHot(Constraint):
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & (value.sum(-1) == 1)


class _BoundedBelow(Constraint):
    def __init__(self, lower_bound: Any) -> None:
        self.lower_bound = lower_bound


class _GreaterThan(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


class _GreaterThanEq(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


class _IntegerGreaterThan(_BoundedBelow):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value % 1 == 0)


class _LessThan(Constraint):
    def __init__(self, upper_bound: Any) -> None:
        self.upper_bound = upper_bound

    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Bounded(Constraint):
    def __init__(self, lower_bound: Any, upper_bound: Any) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _Interval(_Bounded):
    pass


class _HalfOpenInterval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerInterval(_Bounded):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (value % 1 == 0)


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        # The rounding error of a long sum must not reject a vector that was just normalised.
        rounding = rt.finfo(value.dtype).eps * value.shape[-1] ** 0.5 if value.is_floating_point() else 0
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < max(1e-6, rounding))


class _Multinomial(Constraint):
    is_discrete, event_dim = True, 1

    def __init__(self, upper_bound: Any) -> None:
        self.upper_bound = upper_bound

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return value.new_full(value.shape[:-2], value.shape[-2] == value.shape[-1], dtype=rt.bool)


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if value.shape[-2] != value.shape[-1]:
            return super().check(value)
        return _all_in_event(rt.isclose(value, value.mT, atol=1e-6), 2)


class _PositiveSemidefinite(_Symmetric):
    def check(self, value: Tensor) -> Tensor:
        mirrored = super().check(value)
        return (rt.linalg.eigvalsh(value) >= 0).all(-1) if mirrored.all() else mirrored


class _PositiveDefinite(_Symmetric):
    def check(self, value: Tensor) -> Tensor:
        mirrored = super().check(value)
        return rt.linalg.cholesky_ex(value).info == 0 if mirrored.all() else mirrored


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return _all_in_event(value.tril() == value, 2)


class _LowerCholesky(_LowerTriangular):
    def check(self, value: Tensor) -> Tensor:
        return super().check(value) & (rt.diagonal(value, 0, -2, -1) > 0).all(-1)


class _CorrCholesky(_LowerCholesky):
    def check(self, value: Tensor) -> Tensor:
        rounding = 10 * value.shape[-1] * rt.finfo(value.dtype).eps
        return super().check(value) & ((rt.linalg.vector_norm(value.detach(), dim=-1) - 1).abs() <= rounding).all(-1)


class _InParts(Constraint):
    """A constraint for each part of a value along `dim`."""

    is_discrete: Any = property(lambda self: any(part.is_discrete for part in self.cseq))
    event_dim: Any = property(lambda self: max(part.event_dim for part in self.cseq))

    def __init__(self, cseq: Any, dim: int = 0) -> None:
        self.cseq, self.dim = list(cseq), dim


class _Cat(_InParts):
    def __init__(self, cseq: Any, dim: int = 0, lengths: Any = None) -> None:
        super().__init__(cseq, dim)
        self.lengths = [1] * len(self.cseq) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.cseq):
            raise ValueError(f"got {len(self.lengths)} lengths for {len(self.cseq)} parts")

    def check(self, value: Tensor) -> Tensor:
        pieces = rt.split(value, self.lengths, self.dim)
        return rt.cat([part.check(piece) for part, piece in zip(self.cseq, pieces)], self.dim)


class _Stack(_InParts):
    @property
    def event_dim(self) -> int:  # type: ignore[override]
        inner = super().event_dim
        return inner + (self.dim < -inner)

    def check(self, value: Tensor) -> Tensor:
        return rt.stack([part.check(piece) for part, piece in zip(self.cseq, value.unbind(self.dim))], self.dim)


class MixtureSameFamilyConstraint(Constraint):
    """The support of a mixture: a value must suit every component, as torch asks."""

    is_discrete: Any = property(lambda self: self.base_constraint.is_discrete)
    event_dim: Any = property(lambda self: self.base_constraint.event_dim)

    def __init__(self, base_constraint: Constraint) -> None:
        self.base_constraint = base_constraint

    def check(self, value: Tensor) -> Tensor:
        each = self.base_constraint.check(value.unsqueeze(-1 - self.event_dim))
        return _all_in_event(each, each.ndim - (value.ndim - self.event_dim))


dependent = _Dependent()
dependent_property = _DependentProperty
independent = _IndependentConstraint
greater_than, greater_than_eq, less_than = _GreaterThan, _GreaterThanEq, _LessThan
interval, half_open_interval, integer_interval = _Interval, _HalfOpenInterval, _IntegerInterval
multinomial = _Multinomial
cat, stack = _Cat, _Stack

real = _Real()
real_vector = independent(real, 1)
boolean = _Boolean()
one_hot = _OneHot()
positive, nonnegative = greater_than(0.0), greater_than_eq(0.0)
positive_integer, nonnegative_integer = _IntegerGreaterThan(1), _IntegerGreaterThan(0)
unit_interval = interval(0.0, 1.0)
simplex = _Simplex()
square, symmetric = _Square(), _Symmetric()
positive_semidefinite, positive_definite = _PositiveSemidefinite(), _PositiveDefinite()
lower_triangular, lower_cholesky, corr_cholesky = _LowerTriangular(), _LowerCholesky(), _CorrCholesky()

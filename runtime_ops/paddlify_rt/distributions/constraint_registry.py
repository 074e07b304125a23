"""Transforms from unconstrained numbers onto a constraint."""

from __future__ import annotations

from typing import Any, Callable

from paddlify_rt.distributions import constraints, transforms

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], transforms.Transform]] = {}

    def register(self, constraint: Any, factory: Any = None) -> Any:
        if factory is None:
            return lambda found: self.register(constraint, found)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, constraints.Constraint):
            raise TypeError(f"expected a constraint or its class, got {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: constraints.Constraint) -> transforms.Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"no transform is registered for {type(constraint).__name__}")
        return self._registry[type(constraint)](constraint)


def _half_line(end: Any, direction: int) -> transforms.Transform:
    return transforms.ComposeTransform([transforms.ExpTransform(), transforms.AffineTransform(end, direction)])


def _interval(constraint: Any) -> transforms.Transform:
    stretch = transforms.AffineTransform(constraint.lower_bound, constraint.upper_bound - constraint.lower_bound)
    return transforms.ComposeTransform([transforms.SigmoidTransform(), stretch])


def _standard_registry(onto_simplex: type[transforms.Transform]) -> ConstraintRegistry:
    registry = ConstraintRegistry()
    registry.register(constraints.real, lambda _: transforms.identity_transform)
    registry.register(constraints.simplex, lambda _: onto_simplex())
    registry.register(constraints.less_than, lambda found: _half_line(found.upper_bound, -1))
    for above in (constraints.greater_than, constraints.greater_than_eq):
        registry.register(above, lambda found: _half_line(found.lower_bound, 1))
    for between in (constraints.interval, constraints.half_open_interval):
        registry.register(between, _interval)
    registry.register(
        constraints.independent,
        lambda found: transforms.IndependentTransform(registry(found.base_constraint), found.reinterpreted_batch_ndims),
    )
    registry.register(constraints.corr_cholesky, lambda _: transforms.CorrCholeskyTransform())
    registry.register(
        constraints.cat, lambda found: transforms.CatTransform(map(registry, found.cseq), found.dim, found.lengths)
    )
    registry.register(constraints.stack, lambda found: transforms.StackTransform(map(registry, found.cseq), found.dim))
    return registry


biject_to = _standard_registry(transforms.StickBreakingTransform)
transform_to = _standard_registry(transforms.SoftmaxTransform)
transform_to.register(constraints.lower_cholesky, lambda _: transforms.LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda _: transforms.PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda _: transforms.PositiveDefiniteTransform())

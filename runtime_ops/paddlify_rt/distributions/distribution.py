"""The base class of distributions."""

from __future__ import annotations

import warnings
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, is_tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions.utils import lazy_property

__all__ = ["Distribution"]


def _unavailable(self: Distribution) -> Any:
    raise NotImplementedError(f"{type(self).__name__} does not define this")


class Distribution:
    """Samples have the shape `sample_shape + batch_shape + event_shape`."""

    has_rsample: Any = False
    has_enumerate_support: Any = False
    _validate_args = __debug__

    arg_constraints: Any = property(_unavailable)
    support: Any = property(_unavailable)
    mean: Any = property(_unavailable)
    mode: Any = property(_unavailable)
    variance: Any = property(_unavailable)
    stddev: Any = property(lambda self: self.variance.sqrt())
    batch_shape: Any = property(lambda self: self._batch_shape)
    event_shape: Any = property(lambda self: self._event_shape)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        if value not in (True, False):
            raise ValueError(f"expected True or False, got {value!r}")
        Distribution._validate_args = value

    def __init__(self, batch_shape: Any = (), event_shape: Any = (), validate_args: bool | None = None) -> None:
        self._batch_shape, self._event_shape = rt.Size(batch_shape), rt.Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        # A graph that is being exported has no values to check.
        if self._validate_args and not exporting():
            self._validate_parameters()
        super().__init__()

    def _validate_parameters(self) -> None:
        try:
            rules = self.arg_constraints
        except NotImplementedError:
            warnings.warn(f"{type(self).__name__} has no arg_constraints, so it is not validated", stacklevel=3)
            return
        for name, constraint in rules.items():
            derived = name not in vars(self) and isinstance(getattr(type(self), name, None), lazy_property)
            if not (derived or constraints.is_dependent(constraint)):
                self._require(f"parameter {name}", getattr(self, name), constraint)

    def _require(self, what: str, value: Any, constraint: constraints.Constraint) -> None:
        verdict = constraint.check(value.detach() if is_tensor(value) else value)
        if not (verdict.all() if is_tensor(verdict) else verdict):
            raise ValueError(f"the {what} of {type(self).__name__} must satisfy {constraint}, but is\n{value}")

    def _validate_sample(self, value: Tensor) -> None:
        if not is_tensor(value):
            raise ValueError(f"expected a tensor as the value, got {type(value).__name__}")
        if exporting():
            return
        shape, expected = tuple(value.shape), tuple(self._batch_shape) + tuple(self._event_shape)
        event = shape[len(shape) - len(self._event_shape) :]
        clash = any(1 != a != b != 1 for a, b in zip(shape[::-1], expected[::-1]))
        if clash or event != tuple(self._event_shape):
            raise ValueError(f"a value of shape {list(shape)} does not fit a distribution of shape {list(expected)}")
        try:
            support = self.support
        except NotImplementedError:
            warnings.warn(f"{type(self).__name__} has no support, so values are not validated", stacklevel=3)
            return
        self._require("value", value, support)

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Any = ()) -> Any:
        return rt.Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise NotImplementedError(f"{type(self).__name__} has its own __init__, so it needs its own expand()")
        return self.__new__(type(self))

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        """The attributes that differ in an expanded copy. Built-in distributions define this instead of `expand`."""
        raise NotImplementedError(f"{type(self).__name__} does not define expand()")

    def expand(self, batch_shape: Any, _instance: Any = None) -> Any:
        parts = self._expanded_parts(rt.Size(batch_shape))
        built_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith(__package__))
        new = self._get_checked_instance(built_in, _instance)
        # What a subclass has already set on its own instance stays.
        vars(new).update({**vars(self), **vars(new), **parts, "_batch_shape": rt.Size(batch_shape)})
        return new

    def sample(self, sample_shape: Any = ()) -> Tensor:
        with rt.no_grad():
            return self.rsample(sample_shape)

    def sample_n(self, n: int) -> Tensor:
        return self.sample((n,))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return _unavailable(self)

    def log_prob(self, value: Tensor) -> Tensor:
        return _unavailable(self)

    def cdf(self, value: Tensor) -> Tensor:
        return _unavailable(self)

    def icdf(self, value: Tensor) -> Tensor:
        return _unavailable(self)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return _unavailable(self)

    def entropy(self) -> Tensor:
        return _unavailable(self)

    def perplexity(self) -> Tensor:
        return rt.exp(self.entropy())

    def __repr__(self) -> str:
        given = [(name, vars(self)[name]) for name in self.arg_constraints if name in vars(self)]
        shown = (f"{name}: {value.size() if getattr(value, 'ndim', 0) else value}" for name, value in given)
        return f"{type(self).__name__}({', '.join(shown)})"

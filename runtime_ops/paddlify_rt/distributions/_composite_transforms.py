"""Transforms that combine others, or only rearrange an event."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._transform_base import Transform, _BuiltIn
from paddlify_rt.distributions.utils import _sum_rightmost


def _widened(constraint: Any, event_dim: int) -> Any:
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


class ComposeTransform(_BuiltIn):
    _fields = ("parts",)
    bijective = property(lambda self: all(part.bijective for part in self.parts))
    sign = property(lambda self: math.prod(part.sign for part in self.parts))

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) if cache_size else part for part in parts]

    def _event_dims(self) -> list[int]:
        """The rank of an event before each part and after the last: the least that suits every part."""
        growth = [0]
        for part in self.parts:
            growth.append(growth[-1] + part.codomain.event_dim - part.domain.event_dim)
        start = max((part.domain.event_dim - grown for part, grown in zip(self.parts, growth)), default=0)
        return [start + grown for grown in growth]

    @property
    def domain(self) -> Any:
        return _widened(self.parts[0].domain, self._event_dims()[0]) if self.parts else constraints.real

    @property
    def codomain(self) -> Any:
        return _widened(self.parts[-1].codomain, self._event_dims()[-1]) if self.parts else constraints.real

    def _make_inverse(self) -> Transform:
        inverse = ComposeTransform([part.inv for part in reversed(self.parts)])
        inverse._inv = weakref.ref(self)
        return inverse

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total: Any = 0 if self.parts else rt.zeros_like(x)
        for index, (part, event_dim) in enumerate(zip(self.parts, self._event_dims()), 1):
            after = y if index == len(self.parts) else part(x)
            total = total + _sum_rightmost(part.log_abs_det_jacobian(x, after), event_dim - part.domain.event_dim)
            x = after
        return total

    def forward_shape(self, shape: Any) -> Any:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Any) -> Any:
        return self.inv.forward_shape(shape)


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    domain = property(lambda self: constraints.independent(self.base_transform.domain, self.reinterpreted_batch_ndims))
    codomain = property(
        lambda self: constraints.independent(self.base_transform.codomain, self.reinterpreted_batch_ndims)
    )
    bijective = property(lambda self: self.base_transform.bijective)
    sign = property(lambda self: self.base_transform.sign)

    def __init__(self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.base_transform, self.reinterpreted_batch_ndims = base_transform, reinterpreted_batch_ndims

    def _call(self, x: Tensor) -> Tensor:
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost(self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Any) -> Any:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Any) -> Any:
        return self.base_transform.inverse_shape(shape)


def _with_tail(shape: Any, old: Any, new: Any) -> Any:
    cut = len(shape) - len(old)
    if cut < 0 or tuple(shape[cut:]) != tuple(old):
        raise ValueError(f"the shape {list(shape)} does not end in {list(old)}")
    return rt.Size((*shape[:cut], *new))


class ReshapeTransform(Transform):
    bijective = True

    def __init__(self, in_shape: Any, out_shape: Any, cache_size: int = 0) -> None:
        self.in_shape, self.out_shape = rt.Size(in_shape), rt.Size(out_shape)
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError("in_shape and out_shape hold different numbers of elements")
        self.domain = constraints.independent(constraints.real, len(in_shape))
        self.codomain = constraints.independent(constraints.real, len(out_shape))
        super().__init__(cache_size)

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(sizes(x)))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(sizes(y)))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_with_tail(sizes(x), self.in_shape, ()))

    def forward_shape(self, shape: Any) -> Any:
        return _with_tail(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Any) -> Any:
        return _with_tail(shape, self.out_shape, self.in_shape)


class _InParts(Transform):
    """Applies a transform to each part of a value along `dim`."""

    bijective = property(lambda self: all(part.bijective for part in self.transforms))
    domain = constraints.dependent_property(lambda self: self._joint([part.domain for part in self.transforms]))
    codomain = constraints.dependent_property(lambda self: self._joint([part.codomain for part in self.transforms]))
    _joint: Any
    _pieces: Any
    _join: Any

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = [part.with_cache(cache_size) if cache_size else part for part in tseq], dim

    def _paired(self, *values: Tensor) -> Any:
        pieces = [self._pieces(value) for value in values]
        if len(pieces[0]) != len(self.transforms):
            raise ValueError(f"got {len(pieces[0])} parts for {len(self.transforms)} transforms")
        return zip(self.transforms, *pieces)

    def _call(self, x: Tensor) -> Tensor:
        return self._join([part(piece) for part, piece in self._paired(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([part.inv(piece) for part, piece in self._paired(y)], self.dim)


class CatTransform(_InParts):
    event_dim: Any = property(lambda self: max(part.event_dim for part in self.transforms))
    length = property(lambda self: sum(self.lengths))
    _join = staticmethod(rt.cat)

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, lengths: Any = None, cache_size: int = 0) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = constraints.cat(self.transforms, dim, lengths).lengths

    def _joint(self, parts: list[Any]) -> Any:
        return constraints.cat(parts, self.dim, self.lengths)

    def _pieces(self, value: Tensor) -> Any:
        return rt.split(value, self.lengths, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        volumes = [
            _sum_rightmost(part.log_abs_det_jacobian(*ends), self.event_dim - part.event_dim)
            for part, *ends in self._paired(x, y)
        ]
        from_the_end = self.dim % x.ndim - x.ndim + self.event_dim
        return rt.cat(volumes, from_the_end) if from_the_end < 0 else sum(volumes)


class StackTransform(_InParts):
    _join = staticmethod(rt.stack)

    def _joint(self, parts: list[Any]) -> Any:
        return constraints.stack(parts, self.dim)

    def _pieces(self, value: Tensor) -> Any:
        return value.unbind(self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return rt.stack([part.log_abs_det_jacobian(*ends) for part, *ends in self._paired(x, y)], self.dim)

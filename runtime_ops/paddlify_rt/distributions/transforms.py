"""Invertible maps with the logarithm of their Jacobian determinant."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions.utils import _sum_rightmost, broadcast_all

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ComposeTransform",
    "ExpTransform",
    "IndependentTransform",
    "LowerCholeskyTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
    "identity_transform",
]


class Transform:
    """Subclasses define `_call`, `_inverse`, `log_abs_det_jacobian`, `domain` and `codomain`.

    With `cache_size=1` the latest pair is remembered, so the inverse of a fresh output is exact.
    """

    bijective: Any = False
    domain: Any
    codomain: Any

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError("cache_size must be 0 or 1")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None
        self._inv: Any = None
        super().__init__()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_inv": None}

    @property
    def event_dim(self) -> int:
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("the domain and the codomain differ in event_dim; ask one of them")
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        inverse = self._inv and self._inv()
        if inverse is None:
            inverse = self._make_inverse()
            self._inv = weakref.ref(inverse)
        return inverse

    def _make_inverse(self) -> Transform:
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not say whether it increases")

    def with_cache(self, cache_size: int = 1) -> Transform:
        if cache_size == self._cache_size:
            return self
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _cache_size=cache_size, _cached_x_y=(None, None), _inv=None)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if self._cache_size == 0:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return self._cached_x_y[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        if self._cache_size == 0:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return self._cached_x_y[0]

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError

    def forward_shape(self, shape: Any) -> Any:
        return shape

    def inverse_shape(self, shape: Any) -> Any:
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _BuiltIn(Transform):
    """Equal to another of its class whose `_fields` are equal."""

    _fields: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return False
        verdicts = (getattr(self, name) == getattr(other, name) for name in self._fields)
        return all(bool(verdict.all() if is_tensor(verdict) else verdict) for verdict in verdicts)


class _InverseTransform(_BuiltIn):
    _fields = ("inv",)
    inv: Any = property(lambda self: self._forward)
    domain = property(lambda self: self.inv.codomain)
    codomain = property(lambda self: self.inv.domain)
    bijective = property(lambda self: self.inv.bijective)
    sign = property(lambda self: self.inv.sign)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._forward = transform

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self.inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self.inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self.inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Any) -> Any:
        return self.inv.inverse_shape(shape)

    def inverse_shape(self, shape: Any) -> Any:
        return self.inv.forward_shape(shape)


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

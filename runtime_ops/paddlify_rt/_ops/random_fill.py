"""The methods that refill a tensor with random values."""

from __future__ import annotations

import operator
from typing import Any, Callable

import paddle

from paddlify_rt._core import Tensor, exporting, is_tensor, method, sizes
from paddlify_rt._core.write import assign
from paddlify_rt._ops import draws
from paddlify_rt._ops.generator import Generator

_ABSENT: Any = object()


def memory_order(tensor: Tensor) -> list[int] | None:
    """The axes from outermost to innermost in memory, or None if that is their logical order."""
    if exporting() or tensor.is_contiguous():
        return None
    strides = tensor.strides
    # Broadcast axes and axes of length one say nothing about the order, so they keep their places.
    telling = [axis for axis, size in enumerate(tensor.shape) if size > 1 and strides[axis] != 0]
    ordered = sorted(telling, key=lambda axis: -strides[axis])
    if ordered == telling:
        return None
    moved = dict(zip(telling, ordered))
    return [moved.get(axis, axis) for axis in range(tensor.ndim)]


def draw_in_order(tensor: Tensor, order: list[int] | None, draw: Callable[[draws.Shape], Tensor]) -> Tensor:
    """A draw shaped like `tensor`, whose cells take their values in the given order of axes."""
    shape = sizes(tensor)
    if order is None:
        return draw(shape)
    drawn = draw([shape[axis] for axis in order])
    return paddle.transpose(drawn, [order.index(axis) for axis in range(len(order))])


def _refill(tensor: Tensor, generator: Generator | None, draw: Callable[..., Tensor], *parameters: Any) -> Tensor:
    stream = draws.stream_for(tensor, generator)
    values = draw_in_order(tensor, memory_order(tensor), lambda shape: draw(stream, shape, tensor.dtype, *parameters))
    return assign(tensor, draws.beside(values, tensor))


@method("uniform_")
def _uniform_(
    self: Tensor, low: float = 0.0, /, to: float = 1.0, *, generator: Generator | None = None, **named: float
) -> Tensor:
    # torch's name for the lower bound is a Python keyword.
    low = named.pop("from", low)
    if named.keys() <= {"min", "max", "seed"} and named:
        return paddle.tensor.uniform_(self, **{"min": low, "max": to, **named})
    if named:
        raise TypeError(f"uniform_() got unexpected keywords {sorted(named)}")
    return _refill(self, generator, draws.uniform, float(low), float(to))


@method("normal_")
def _normal_(self: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    strided = not exporting() and not self.is_contiguous()
    return _refill(self, generator, draws.normal, float(mean), float(std), strided)


@method("bernoulli_")
def _bernoulli_(self: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None) -> Tensor:
    if not is_tensor(p):
        return _refill(self, generator, draws.bernoulli, float(p))
    stream, order = draws.stream_for(self, generator), memory_order(self)
    chances = p.expand(sizes(self))  # type: ignore[union-attr]
    if order is not None:
        chances = paddle.transpose(chances, order)
    values = draw_in_order(self, order, lambda _: draws.bernoulli_each(stream, chances, self.dtype))
    return assign(self, draws.beside(values, self))


@method("random_")
def _random_(
    self: Tensor, low: Any = _ABSENT, /, to: Any = _ABSENT, *, generator: Generator | None = None, **named: int
) -> Tensor:
    if to is _ABSENT and "from" not in named:
        low, to = _ABSENT, low
    low = named.pop("from", low)
    if named:
        raise TypeError(f"random_() got unexpected keywords {sorted(named)}")
    bounds = (None if bound is None or bound is _ABSENT else operator.index(bound) for bound in (low, to))
    return _refill(self, generator, draws.integers, *bounds)


@method("exponential_")
def _exponential_(self: Tensor, lambd: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    return _refill(self, generator, draws.exponential, float(lambd))


@method("geometric_")
def _geometric_(self: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    return _refill(self, generator, draws.geometric, float(p))


@method("log_normal_")
def _log_normal_(self: Tensor, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None) -> Tensor:
    return _refill(self, generator, draws.log_normal, float(mean), float(std))


@method("cauchy_")
def _cauchy_(self: Tensor, median: float = 0.0, sigma: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    return _refill(self, generator, draws.cauchy, float(median), float(sigma))

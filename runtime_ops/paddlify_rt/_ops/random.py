"""Functions that make new random tensors. On the CPU, the same seed gives torch's numbers."""

from __future__ import annotations

import operator
from typing import Any, Callable

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, finish, is_tensor, op, shape_args, sizes
from paddlify_rt._core.dtypes import as_dtype
from paddlify_rt._ops import draws
from paddlify_rt._ops.arithmetic import with_zero_gradient
from paddlify_rt._ops.generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from paddlify_rt._ops.random_fill import draw_in_order, memory_order
from paddlify_rt._ops.reparameterization import _dirichlet_grad, _standard_gamma_grad, as_dirichlet_draw, as_gamma_draw

__all__ = [
    "Generator",
    "_dirichlet_grad",
    "_sample_dirichlet",
    "_standard_gamma",
    "_standard_gamma_grad",
    "bernoulli",
    "binomial",
    "default_generator",
    "get_rng_state",
    "initial_seed",
    "manual_seed",
    "multinomial",
    "normal",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "seed",
    "set_rng_state",
]


@op
def _delivered(value: Tensor) -> Tensor:
    """Gives `out=` its usual meaning for factories, which must see it first to learn their dtype."""
    return value


def _make(
    draw: Callable[[draws.Stream, Any], Tensor],
    usual_dtype: Any,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The keywords that all factories share. Pinning only speeds up a later copy, so it is not done."""
    if layout is not None and layout != rt.strided:
        raise UnsupportedError(f"random tensors are dense, not {layout}")
    if out is not None:
        dtype, device = out.dtype if dtype is None else dtype, out.device
    kind = (rt.get_default_device() if device is None else rt.device(device)).type
    on_cpu = kind in ("cpu", "meta")
    if kind == "meta":  # The values are dropped, and no stream may advance for them.
        generator = Generator()
    dtype = usual_dtype if dtype is None else as_dtype(dtype)
    value = finish(draw(draws.choose_stream(generator, on_cpu), dtype), device, requires_grad)
    return value if out is None else _delivered(value, out=out)


def _shape(args: tuple[Any, ...], size: Any = None) -> draws.Shape:
    if bool(args) == (size is not None):
        raise TypeError("give the size once, by position or by keyword")
    shape = shape_args(args or (size,))
    if any(isinstance(length, int) and length < 0 for length in shape):
        raise RuntimeError(f"a size cannot be negative: {list(shape)}")
    return shape


def rand(*args: Any, size: Any = None, **options: Any) -> Tensor:
    shape = _shape(args, size)
    return _make(lambda stream, dtype: draws.uniform(stream, shape, dtype), rt.get_default_dtype(), **options)


def randn(*args: Any, size: Any = None, **options: Any) -> Tensor:
    shape = _shape(args, size)
    return _make(lambda stream, dtype: draws.normal(stream, shape, dtype), rt.get_default_dtype(), **options)


def _bounds(args: tuple[Any, ...], low: Any, high: Any) -> tuple[int, int]:
    """Reads `(high)` or `(low, high)`, either of which may come by keyword."""
    given = [*args, *(bound for bound in (low, high) if bound is not None)]
    if len(given) not in (1, 2) or (low is not None and high is None):
        raise TypeError("expected the bounds (high) or (low, high)")
    first, end = [0, *given][-2:]
    return operator.index(first), operator.index(end)


def randint(*args: Any, low: Any = None, high: Any = None, size: Any = None, **options: Any) -> Tensor:
    if size is None and args:
        args, size = args[:-1], args[-1]
    if not isinstance(size, (tuple, list)):
        raise TypeError("randint() needs its size as a tuple")
    shape, bounds = _shape((size,)), _bounds(args, low, high)
    return _make(lambda stream, dtype: draws.integers(stream, shape, dtype, *bounds), paddle.int64, **options)


def randperm(n: int, **options: Any) -> Tensor:
    count = n if exporting() and is_tensor(n) else operator.index(n)
    return _make(lambda stream, dtype: draws.permutation(stream, count, dtype), paddle.int64, **options)


def _order_like(input: Tensor, memory_format: Any) -> list[int] | None:
    if memory_format is None or memory_format == rt.preserve_format:
        return memory_order(input)
    if memory_format == rt.contiguous_format or exporting():
        return None
    channels_last = [0, *range(2, input.ndim), 1]
    trivial = input.shape[1] == 1 or all(length == 1 for length in input.shape[2:])
    return None if trivial else channels_last


def _make_like(input: Tensor, order: list[int] | None, draw: Callable[..., Tensor], options: dict[str, Any]) -> Tensor:
    if options.get("device") is None and not exporting():
        options["device"] = input.device
    return _make(
        lambda stream, dtype: draw_in_order(input, order, lambda shape: draw(stream, shape, dtype)),
        input.dtype,
        **options,
    )


def rand_like(input: Tensor, *, memory_format: Any = None, **options: Any) -> Tensor:
    return _make_like(input, _order_like(input, memory_format), draws.uniform, options)


def randn_like(input: Tensor, *, memory_format: Any = None, **options: Any) -> Tensor:
    order = _order_like(input, memory_format)
    return _make_like(input, order, lambda *where: draws.normal(*where, strided=order is not None), options)  # type: ignore[misc]


def randint_like(
    input: Tensor, *args: Any, low: Any = None, high: Any = None, memory_format: Any = None, **options: Any
) -> Tensor:
    first, end = _bounds(args, low, high)

    def draw(stream: draws.Stream, shape: draws.Shape, dtype: Any) -> Tensor:
        return draws.integers(stream, shape, dtype, first, end)

    return _make_like(input, _order_like(input, memory_format), draw, options)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, **options: Any) -> Tensor:
    if size is None:
        return _normal_around(mean, std, **options)
    shape = _shape((size,))

    def draw(stream: draws.Stream, dtype: Any) -> Tensor:
        return draws.normal(stream, shape, dtype, float(mean), float(std))

    return _make(draw, rt.get_default_dtype(), **options)


@op
def _normal_around(mean: Any, std: Any, *, generator: Generator | None = None) -> Tensor:
    tensors = [parameter for parameter in (mean, std) if is_tensor(parameter)]
    if not tensors:
        raise TypeError("normal() needs a size when mean and std are both numbers")
    like = rt.broadcast_tensors(*tensors)[0]
    stream = draws.stream_for(like, generator)
    noise = draws.beside(draws.normal(stream, sizes(like), like.dtype, 0.0, 1.0 if is_tensor(std) else std), like)
    if is_tensor(std):
        if not exporting() and not bool((std >= 0).all()):
            raise RuntimeError("normal() needs every std >= 0")
        noise = noise * std.detach()
    sample = noise + (mean.detach() if is_tensor(mean) else mean)
    return with_zero_gradient(cast(sample, like.dtype), mean, std)


@op(method=True)
def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    stream = draws.stream_for(input, generator)
    if p is None:
        sample = draws.bernoulli_each(stream, input, input.dtype)
    else:
        sample = draws.bernoulli(stream, sizes(input), input.dtype, float(p))
    return with_zero_gradient(draws.beside(sample, input), input)


def _check_weights(weights: np.ndarray) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise RuntimeError("multinomial weights must be finite and not negative")
    if not weights.any(axis=-1).all():
        raise RuntimeError("multinomial weights must have a positive sum")


@op(method=True)
def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    draws.require_real(input.dtype, "multinomial")
    count = operator.index(num_samples)
    if input.ndim not in (1, 2):
        raise RuntimeError(f"multinomial takes weights of 1 or 2 dimensions, got {input.ndim}")
    if count <= 0 or (not replacement and 0 <= input.shape[-1] < count):
        raise RuntimeError(f"cannot draw {count} of {input.shape[-1]} categories with replacement={replacement}")
    stream = draws.stream_for(input, generator)
    if stream is None:
        return paddle.multinomial(input.detach(), count, replacement)
    weights = draws.host_array(input)
    _check_weights(weights)
    if count == 1 or not replacement:
        # An exponential race: the categories in order of arrival are a sample without replacement.
        waits = draw_in_order(input, memory_order(input), lambda shape: draws.exponential(stream, shape, input.dtype))
        speeds = draws.host_array(draws.host_tensor(weights / draws.host_array(waits), input.dtype))
        picks = speeds.argmax(-1)[..., None] if count == 1 else rt.from_numpy(speeds).topk(count).indices.numpy()
    else:
        edges = np.cumsum(np.atleast_2d(weights), -1)
        edges /= edges[:, -1:]
        points = draws.uniform(stream, (len(edges), count), paddle.float64).numpy()
        picks = np.array([np.searchsorted(*row) for row in zip(edges, points)]).reshape(*weights.shape[:-1], count)
    return draws.beside(draws.host_tensor(np.ascontiguousarray(picks, np.int64), paddle.int64), input)


def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    draws.require_real(input.dtype, "poisson")
    stream = draws.stream_for(input, generator)
    if stream is None:
        return with_zero_gradient(paddle.poisson(input.detach()), input)
    rates = draws.host_array(input)
    if not (rates >= 0).all():
        raise RuntimeError("a Poisson rate cannot be negative")
    sample = draws.host_tensor(draws.replace_each("paddlify_poisson_each", stream, rates), input.dtype)
    return with_zero_gradient(draws.beside(sample, input), input)


def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    draws.require_real(count.dtype, "binomial")
    if count.dtype != prob.dtype:
        raise RuntimeError(f"binomial needs one dtype, got {count.dtype} and {prob.dtype}")
    count, prob = rt.broadcast_tensors(count.detach(), prob.detach())
    stream = draws.stream_for(count, generator)
    if stream is None:
        return cast(paddle.binomial(count, prob), count.dtype)
    chances = draws.host_array(prob).astype(np.float64)
    successes = draws.replace_each("paddlify_binomial_each", stream, draws.host_array(count), chances.ctypes.data)
    return draws.beside(draws.host_tensor(successes, count.dtype), count)


def _standard_gamma(input: Tensor, generator: Generator | None = None) -> Tensor:
    draws.require_real(input.dtype, "a gamma draw")
    stream = draws.stream_for(input, generator)
    if stream is None:
        sample = paddle.standard_gamma(input.detach())
    else:
        shapes = draws.host_array(input)
        sample = draws.host_tensor(draws.replace_each("paddlify_gamma_each", stream, shapes), input.dtype)
    return as_gamma_draw(draws.beside(sample, input), input)


def _sample_dirichlet(input: Tensor, generator: Generator | None = None) -> Tensor:
    draws.require_real(input.dtype, "a Dirichlet draw")
    gammas = _standard_gamma(cast(input.detach(), paddle.float64), generator)
    limits = rt.finfo(input.dtype)
    # Strictly inside the simplex, where the density is finite.
    shares = rt.clamp(gammas / gammas.sum(-1, keepdim=True), limits.tiny, 1 - limits.eps / 2)
    return as_dirichlet_draw(cast(shares, input.dtype), input)

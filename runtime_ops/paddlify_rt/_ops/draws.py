"""Draws new contiguous tensors, from torch's CPU stream or, when the stream is None, from Paddle's generator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Optional

import numpy as np
import paddle

from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, sizes
from paddlify_rt._kernels import library
from paddlify_rt._ops import batched_draws
from paddlify_rt._ops.generator import Generator, default_generator

Stream = Optional[Generator]
Shape = Sequence[Any]

HALF_TYPES = (paddle.float16, paddle.bfloat16)
REAL_TYPES = (paddle.float32, paddle.float64, *HALF_TYPES)
_COMPLEX_PARTS = {paddle.complex64: paddle.float32, paddle.complex128: paddle.float64}
_SIGNIFICAND_BITS = {paddle.float16: 11, paddle.bfloat16: 8, paddle.float32: 24, paddle.float64: 53}
_INTEGER_LIMITS = {
    paddle.bool: (0, 1),
    paddle.uint8: (0, 2**8 - 1),
    paddle.int8: (-(2**7), 2**7 - 1),
    paddle.int16: (-(2**15), 2**15 - 1),
    paddle.int32: (-(2**31), 2**31 - 1),
    paddle.int64: (-(2**63), 2**63 - 1),
}
# From this range on, torch spends 64 bits on each integer.
_WIDE_RANGE = 2**28
_HOST = paddle.CPUPlace()


def choose_stream(generator: Generator | None, on_cpu: bool) -> Stream:
    stream = _stream_of(generator, on_cpu)
    batched_draws.admit(stream)
    return stream


def _stream_of(generator: Generator | None, on_cpu: bool) -> Stream:
    if generator is None:
        return default_generator if on_cpu and not exporting() else None
    if not isinstance(generator, Generator):
        raise TypeError(f"generator must be a Generator, not {type(generator).__name__}")
    if exporting():
        raise UnsupportedError("an exported graph draws from Paddle's generator and cannot take generator=")
    return generator


def stream_for(tensor: Tensor, generator: Generator | None) -> Stream:
    return choose_stream(generator, not exporting() and tensor.place.is_cpu_place())


def beside(value: Tensor, tensor: Tensor) -> Tensor:
    """`value` on the device of `tensor`."""
    if exporting() or value.place._equals(tensor.place):
        return value
    return value._copy_to(tensor.place, True)


def require_real(dtype: Any, what: str) -> None:
    if dtype not in REAL_TYPES:
        raise NotImplementedError(f"{what} needs a floating-point dtype, got {dtype}")


def host_tensor(array: np.ndarray, dtype: Any) -> Tensor:
    return cast(paddle.Tensor(array, _HOST), dtype)


def host_array(tensor: Tensor) -> np.ndarray:
    """A contiguous copy, in float64 if the tensor is and in float32 otherwise."""
    return np.array(cast(tensor.detach(), _working_type(tensor.dtype)).numpy(), order="C")


def _working_type(dtype: Any) -> Any:
    return paddle.float64 if dtype == paddle.float64 else paddle.float32


def _fill(kernel: str, stream: Generator, shape: Shape, dtype: Any, *parameters: Any) -> Tensor:
    return batched_draws.for_sample(
        shape, (kernel, dtype, parameters), lambda whole: _fill_whole(kernel, stream, whole, dtype, *parameters)
    )


def _fill_whole(kernel: str, stream: Generator, shape: Shape, dtype: Any, *parameters: Any) -> Tensor:
    # Integer targets go through float64, which holds any count that a sampler can give.
    narrow = dtype == paddle.float32 or dtype in HALF_TYPES
    array = np.empty(shape, np.float32 if narrow else np.float64)
    getattr(library(), kernel)(stream._memory, array.ctypes.data, array.size, array.itemsize, *parameters)
    return host_tensor(array, dtype)


def replace_each(kernel: str, stream: Generator, array: np.ndarray, *extra: Any) -> np.ndarray:
    """Overwrites a contiguous array of parameters with one sample for each."""
    getattr(library(), kernel)(stream._memory, array.ctypes.data, array.size, array.itemsize, *extra)
    return array


def _unit(shape: Shape, dtype: Any) -> Tensor:
    return paddle.rand(list(shape), _working_type(dtype))


def uniform(stream: Stream, shape: Shape, dtype: Any, low: float = 0.0, high: float = 1.0) -> Tensor:
    if dtype in _COMPLEX_PARTS:
        return paddle.as_complex(uniform(stream, (*shape, 2), _COMPLEX_PARTS[dtype], low, high))
    require_real(dtype, "a uniform draw")
    if not (low <= high and math.isfinite(high - low)):
        raise RuntimeError(f"a uniform draw needs finite bounds in order, got from={low} and to={high}")
    if stream is None:
        values = cast(_unit(shape, dtype) * (high - low) + low, dtype)
    else:
        values = _fill("paddlify_uniform", stream, shape, dtype, low, high)
    if dtype not in HALF_TYPES:
        return values
    # Rounding to a half type may reach the excluded end, which wraps round to the start.
    values = cast(values, paddle.float32)
    first, last = (cast(cast(paddle.full_like(values, end), dtype), paddle.float32) for end in (low, high))
    return cast(paddle.where(values == last, first, values), dtype)


def normal(
    stream: Stream, shape: Shape, dtype: Any, mean: float = 0.0, std: float = 1.0, strided: bool = False
) -> Tensor:
    if not std >= 0:
        raise RuntimeError(f"a normal draw needs std >= 0, got {std}")
    if dtype in _COMPLEX_PARTS:
        parts = normal(stream, (*shape, 2), _COMPLEX_PARTS[dtype], mean, std / math.sqrt(2), strided)
        return paddle.as_complex(parts)
    require_real(dtype, "a normal draw")
    if stream is None:
        return cast(paddle.randn(list(shape), _working_type(dtype)) * std + mean, dtype)
    if strided:
        return _fill("paddlify_normal_serial", stream, shape, dtype, mean, std)
    return _fill("paddlify_normal", stream, shape, dtype, mean, std, dtype not in HALF_TYPES)


def bernoulli(stream: Stream, shape: Shape, dtype: Any, p: float) -> Tensor:
    if not 0 <= p <= 1:
        raise RuntimeError(f"a probability must lie in [0, 1], got p={p}")
    if stream is None:
        return cast(_unit(shape, dtype) < p, dtype)
    return cast(_fill("paddlify_bernoulli", stream, shape, _working_type(dtype), p), dtype)


def bernoulli_each(stream: Stream, p: Tensor, dtype: Any) -> Tensor:
    require_real(p.dtype, "a Bernoulli probability")
    if stream is None:
        return cast(_unit(sizes(p), p.dtype) < cast(p.detach(), _working_type(p.dtype)), dtype)
    chances = host_array(p)
    if not ((chances >= 0) & (chances <= 1)).all():
        raise RuntimeError("every probability must lie in [0, 1]")
    return host_tensor(replace_each("paddlify_bernoulli_each", stream, chances), dtype)


def exponential(stream: Stream, shape: Shape, dtype: Any, rate: float = 1.0) -> Tensor:
    require_real(dtype, "an exponential draw")
    if not rate > 0:
        raise RuntimeError(f"an exponential draw needs lambd > 0, got {rate}")
    if stream is None:
        return cast(paddle.log1p(-_unit(shape, dtype)) * (-1 / rate), dtype)
    return _fill("paddlify_exponential", stream, shape, dtype, rate)


def geometric(stream: Stream, shape: Shape, dtype: Any, p: float) -> Tensor:
    if not 0 < p < 1:
        raise RuntimeError(f"a geometric draw needs p in (0, 1), got {p}")
    if stream is None:
        return cast(paddle.floor(paddle.log1p(-_unit(shape, dtype)) / math.log1p(-p)) + 1, dtype)
    return _fill("paddlify_geometric", stream, shape, dtype, p)


def cauchy(stream: Stream, shape: Shape, dtype: Any, median: float, sigma: float) -> Tensor:
    require_real(dtype, "a Cauchy draw")
    if not sigma > 0:
        raise RuntimeError(f"a Cauchy draw needs sigma > 0, got {sigma}")
    if stream is None:
        return cast(paddle.tan((_unit(shape, dtype) - 0.5) * math.pi) * sigma + median, dtype)
    return _fill("paddlify_cauchy", stream, shape, dtype, median, sigma)


def log_normal(stream: Stream, shape: Shape, dtype: Any, mean: float, std: float) -> Tensor:
    require_real(dtype, "a log-normal draw")
    if not std > 0:
        raise RuntimeError(f"a log-normal draw needs std > 0, got {std}")
    if stream is None:
        return cast(paddle.exp(normal(None, shape, _working_type(dtype), mean, std)), dtype)
    return _fill("paddlify_log_normal", stream, shape, dtype, mean, std)


def _exact_integers(dtype: Any) -> tuple[int, int]:
    """The inclusive range in which `dtype` holds every integer."""
    if dtype in _SIGNIFICAND_BITS:
        return -(2 ** _SIGNIFICAND_BITS[dtype]), 2 ** _SIGNIFICAND_BITS[dtype]
    if dtype not in _INTEGER_LIMITS:
        raise RuntimeError(f"cannot draw integers of {dtype}")
    return _INTEGER_LIMITS[dtype]


def integers(stream: Stream, shape: Shape, dtype: Any, low: int | None, high: int | None) -> Tensor:
    """Uniform on [low, high). A missing `high` is the dtype's limit, and a missing `low` is zero."""
    smallest, largest = _exact_integers(dtype)
    first = 0 if low is None else low
    end = largest + 1 if high is None else high
    if first >= end:
        raise RuntimeError(f"a random integer needs from < to, got from={first} and to={end}")
    if first < smallest or end - 1 > largest:
        raise RuntimeError(f"{dtype} cannot hold every integer in [{first}, {end})")
    if stream is None:
        offsets = paddle.floor(_unit(shape, paddle.float64) * float(end - first))
        return cast(cast(offsets + float(first), paddle.int64), dtype)
    # With no bounds at all the width of a draw follows the dtype, and otherwise the range.
    unbounded = low is None and high is None
    wide = dtype in (paddle.int64, paddle.float64) if unbounded else end - first >= _WIDE_RANGE
    # All of int64 is the raw bits, with no offset.
    base, span = (0, 0) if end - first == 2**64 else (first, end - first)

    def draw(whole: Shape) -> Tensor:
        array = np.empty(whole, np.int64)
        library().paddlify_integers(stream._memory, array.ctypes.data, array.size, base, span, wide)
        return host_tensor(array, dtype)

    return batched_draws.for_sample(shape, (dtype, first, end), draw)


def permutation(stream: Stream, count: Any, dtype: Any) -> Tensor:
    if isinstance(count, int) and not 0 <= count <= _exact_integers(dtype)[1] + 1:
        raise RuntimeError(f"cannot permute {count} integers in {dtype}")
    if stream is None:
        return cast(paddle.argsort(_unit([count], paddle.float64)), dtype)
    array = np.empty(count, np.int64)
    library().paddlify_permutation(stream._memory, array.ctypes.data, count)
    return host_tensor(array, dtype)

"""Assertions on tensors and on containers of them, and random tensors to test with."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, shape_args, to_array

__all__ = ["assert_allclose", "assert_close", "make_tensor"]

# Relative and absolute tolerance by dtype. Other dtypes must match exactly.
_TOLERANCES = {
    paddle.float16: (1e-3, 1e-5),
    paddle.bfloat16: (1.6e-2, 1e-5),
    paddle.float32: (1.3e-6, 1e-5),
    paddle.float64: (1e-7, 1e-7),
    paddle.complex64: (1.3e-6, 1e-5),
    paddle.complex128: (1e-7, 1e-7),
}
_OLD_TOLERANCES = {paddle.float16: (1e-3, 1e-3), paddle.float32: (1e-4, 1e-5), paddle.float64: (1e-5, 1e-8)}


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _leaf_pairs(actual: Any, expected: Any, path: str = "") -> Iterator[tuple[Any, Any, str]]:
    if _is_sequence(actual) and _is_sequence(expected):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths of the sequences{path} differ: {len(actual)} != {len(expected)}")
        keys: Any = range(len(actual))
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if set(actual) != set(expected):
            raise AssertionError(f"The keys of the mappings{path} differ: {list(actual)} != {list(expected)}")
        keys = actual
    else:
        yield actual, expected, path
        return
    for key in keys:
        yield from _leaf_pairs(actual[key], expected[key], f"{path}[{key!r}]")


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    pair = (actual, expected)
    if all(isinstance(value, (numbers.Number, np.bool_)) for value in pair) or all(
        isinstance(value, np.ndarray) for value in pair
    ):
        return rt.tensor(np.array(actual)), rt.tensor(np.array(expected))
    if all(map(is_tensor, pair)) and (allow_subclasses or type(actual) is type(expected)):
        return actual.detach(), expected.detach()
    raise TypeError(f"cannot compare a {type(actual).__name__} with a {type(expected).__name__}")


def _tolerances(table: dict[Any, tuple[float, float]], *tensors: Tensor) -> tuple[float, float]:
    relative, absolute = zip(*(table.get(tensor.dtype, (0.0, 0.0)) for tensor in tensors))
    return max(relative), max(absolute)


def _value_mismatch(actual: Tensor, expected: Tensor, rtol: float, atol: float, equal_nan: bool) -> str | None:
    got, wanted = (to_array(x if x.is_dense() else x.to_dense()) for x in (actual, expected))
    close = (got == wanted) | (equal_nan & (got != got) & (wanted != wanted))
    got, wanted = (x.astype(np.result_type(x, np.float64)) for x in (got, wanted))
    if rtol or atol:
        close = np.isclose(got, wanted, rtol, atol, equal_nan)
    if close.all():
        return None
    with np.errstate(invalid="ignore"):
        gaps = np.where(close, 0, abs(got - wanted))
    worst = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    return (
        f"Tensor-likes are not close!\n\nMismatched elements: {close.size - close.sum()} / {close.size}\n"
        f"Greatest absolute difference: {gaps[worst]} at index {worst} (rtol={rtol}, atol={atol})"
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    wanted = {
        "shape": True,
        "layout": check_layout,
        "device": check_device,
        "dtype": check_dtype,
        "strides": check_stride,
    }
    for left, right, path in _leaf_pairs(actual, expected):
        if left is None or right is None:
            problem = None if left is right else f"None mismatch: {left} is not {right}"
        elif (rtol is None) != (atol is None):
            raise ValueError("pass both rtol and atol, or neither")
        else:
            left, right = _as_tensors(left, right, allow_subclasses)
            differing = [name for name in wanted if wanted[name] and getattr(left, name) != getattr(right, name)]
            if differing:
                name = differing[0]
                problem = f"The {name} of the tensors differs: {getattr(left, name)} != {getattr(right, name)}"
            else:
                bounds = _tolerances(_TOLERANCES, left, right) if rtol is None or atol is None else (rtol, atol)
                problem = _value_mismatch(left, right, *bounds, equal_nan)
        if problem is not None:
            problem += f"\n\nThe failure occurred for item {path}" if path else ""
            raise AssertionError(msg(problem) if callable(msg) else msg or problem)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older assertion, with looser defaults."""
    actual = actual if is_tensor(actual) else rt.tensor(actual)
    expected = expected if is_tensor(expected) else rt.tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        rtol, atol = _tolerances(_OLD_TOLERANCES, actual, expected)
    assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg or None)


def _draw_bounds(dtype: Any, low: float | None, high: float | None) -> tuple[Any, Any]:
    """The half-open interval asked for, cut to what the dtype holds."""
    continuous = dtype.is_floating_point or dtype.is_complex
    if continuous:
        least, beyond = rt.finfo(dtype).min, rt.finfo(dtype).max
    else:
        least, most = (0, 1) if dtype == paddle.bool else (rt.iinfo(dtype).min, rt.iinfo(dtype).max)
        beyond = min(most + 1, 2**63 - 1)
    low = max(-9, least) if low is None else low
    high = min(9 if continuous else 10, beyond) if high is None else high
    if not (low < high or (continuous and low == high)) or high < least or low >= beyond:
        raise ValueError(f"the interval [{low}, {high}) holds no value of {dtype}")
    low, high = max(low, least), min(high, beyond)
    return (low, high) if continuous else (math.ceil(low), math.ceil(high))


def _uniform(shape: list[int], dtype: Any, device: Any, low: float, high: float) -> Tensor:
    if dtype.is_complex:
        return rt.view_as_complex(_uniform([*shape, 2], dtype.to_real(), device, low, high))
    if dtype.itemsize == 1:
        return _uniform(shape, paddle.float32, device, low, high).to(dtype)
    if high - low >= rt.finfo(dtype).max:
        return rt.empty(shape, dtype=dtype, device=device).uniform_(low / 2, high / 2) * 2
    return rt.empty(shape, dtype=dtype, device=device).uniform_(low, high)


def make_tensor(
    *shape: Any,
    dtype: Any,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: Any = None,
) -> Tensor:
    continuous = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError("noncontiguous and memory_format exclude each other")
    if requires_grad and not continuous:
        raise ValueError(f"a tensor of {dtype} cannot require grad")
    size, (low, high) = list(shape_args(shape)), _draw_bounds(dtype, low, high)
    spaced = noncontiguous and math.prod(size) > 1
    if spaced:
        size[-1] *= 2
    if continuous:
        values = _uniform(size, dtype, device, low, high)
    else:
        values = rt.randint(low, high, size, dtype=dtype, device=device)
    if exclude_zero:
        values = values.masked_fill(values == 0, rt.finfo(dtype).tiny if continuous else 1)
    return (values[..., 1::2] if spaced else values).detach().requires_grad_(requires_grad)

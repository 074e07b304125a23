"""Factories, and tensors from Python or NumPy data."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from .._core import kernels, native, views
from .._core.arrays import from_array, shared_tensor, to_array
from .._core.devices import as_place, device_of, finish, names_meta
from .._core.dtypes import (
    COMPLEX,
    FLOAT,
    INTEGER,
    KIND,
    NAME,
    as_dtype,
    cast,
    default_of_kind,
    filled,
    get_default_dtype,
    promote_types,
    scalar_kind,
)
from .._core.errors import UnsupportedError
from .._core.meta import meta_tensor
from .._core.registry import method, op
from .._core.sizes import as_index, shape_args, sizes
from .._core.tensors import DType, Meta, Sparse, Tensor, Value, exporting, is_tensor
from .layouts import check_dense

__all__ = [
    "arange", "as_tensor", "asarray", "empty", "empty_like", "eye", "from_dlpack", "from_file", "from_numpy",
    "frombuffer", "full", "full_like", "linspace", "logspace", "ones", "ones_like", "range", "scalar_tensor", "tensor",
    "tril_indices", "triu_indices", "zeros", "zeros_like",
]  # fmt: skip


def _filled(
    shape: Sequence[Any],
    value: Any,
    dtype: DType,
    *,
    layout: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Any = None,
) -> Tensor:
    # Pinning and memory formats change speed and strides, never values.
    check_dense(layout)
    if any(type(size) is int and size < 0 for size in shape):
        raise RuntimeError(f"a tensor cannot have the negative size in {list(shape)}")
    dtype = as_dtype(dtype)
    if names_meta(device):
        result = meta_tensor(shape, dtype)
    elif isinstance(value, Value):
        result = kernels.broadcast(cast(kernels.reshape(native.detach(value), []), dtype), shape)
    else:
        result = filled(list(shape), value.item() if is_tensor(value) else value, dtype, as_place(device))
    return finish(result, device, requires_grad)


def _constant_factories(name: str, value: int) -> tuple[Any, Any]:
    def create(*sizes_: Any, size: Any = None, dtype: DType = None, **options: Any) -> Tensor:
        shape = shape_args(sizes_ if size is None else (size,))
        return _filled(shape, value, get_default_dtype() if dtype is None else dtype, **options)

    def create_like(input: Tensor, **options: Any) -> Tensor:
        return _like(input, sizes(input), value, **options)

    @method(f"new_{name}")
    def new(self: Tensor, *sizes_: Any, size: Any = None, shape: Any = None, **options: Any) -> Tensor:
        given = shape if size is None else size
        return _like(self, shape_args(sizes_ if given is None else (given,)), value, **options)

    return op(create, name=name), op(create_like, name=f"{name}_like")


def _like(
    input: Tensor, shape: Sequence[Any], value: Any, *, dtype: DType = None, device: Any = None, **options: Any
) -> Tensor:
    device = device_of(input) if device is None else device
    return _filled(shape, value, input.dtype if dtype is None else dtype, device=device, **options)


zeros, zeros_like = _constant_factories("zeros", 0)
ones, ones_like = _constant_factories("ones", 1)
# Zeros rather than stale memory, so that a run is repeatable.
empty, empty_like = _constant_factories("empty", 0)


def _kind_of(value: Any) -> int:
    return KIND[value.dtype] if is_tensor(value) else scalar_kind(value)


@op
def full(size: Any, fill_value: Any, *, dtype: DType = None, **options: Any) -> Tensor:
    dtype = default_of_kind(_kind_of(fill_value)) if dtype is None else dtype
    return _filled(shape_args((size,)), fill_value, dtype, **options)


@op
def full_like(input: Tensor, fill_value: Any, **options: Any) -> Tensor:
    return _like(input, sizes(input), fill_value, **options)


@method("new_full")
def _new_full(self: Tensor, size: Any, fill_value: Any, **options: Any) -> Tensor:
    return _like(self, shape_args((size,)), fill_value, **options)


@op
def scalar_tensor(s: Any, *, dtype: DType = None, **options: Any) -> Tensor:
    return _filled([], s, get_default_dtype() if dtype is None else dtype, **options)


def _computed(
    values: np.ndarray,
    dtype: DType,
    *,
    layout: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    check_dense(layout)
    return finish(cast(from_array(values), dtype), device, requires_grad)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, (paddle.Tensor, np.generic)) else value


@op
def arange(start: Any = 0, end: Any = None, step: Any = 1, *, dtype: DType = None, **options: Any) -> Tensor:
    bounds = [_number(item) for item in ((0, start, step) if end is None else (start, end, step))]
    whole = all(_kind_of(item) <= INTEGER for item in bounds)
    dtype = (paddle.int64 if whole else get_default_dtype()) if dtype is None else as_dtype(dtype)
    if any(isinstance(item, Value) for item in bounds):
        wide = paddle.int64 if whole else paddle.float64
        bounds = [cast(item, wide) if is_tensor(item) else paddle.full([], item, wide) for item in bounds]
        return cast(paddle.arange(*bounds, dtype=wide), dtype)
    start, end, step = bounds
    if step == 0 or (end - start) * step < 0 or not math.isfinite(end - start):
        raise RuntimeError(f"arange cannot go from {start} to {end} in steps of {step}")
    if whole:
        return _computed(np.arange(start, end, step, dtype=np.int64), dtype, **options)
    count = math.ceil((end - start) / step)
    if KIND[dtype] == INTEGER:
        start, step = int(start), int(step)
    return _computed(start + step * np.arange(count, dtype=np.float64), dtype, **options)


@op
def range(start: Any, end: Any, step: Any = 1, *, dtype: DType = None, **options: Any) -> Tensor:
    start, end, step = map(_number, (start, end, step))
    values = start + step * np.arange(int((end - start) / step + 1), dtype=np.float64)
    return _computed(values, get_default_dtype() if dtype is None else dtype, **options)


def _evenly_spaced(start: Any, end: Any, steps: int, dtype: DType) -> np.ndarray:
    """Counted from the nearer end with the step rounded to the result's precision, as torch does."""
    steps = as_index(steps)
    if isinstance(steps, Value):
        raise UnsupportedError("linspace with a dynamic number of steps cannot be exported")
    if steps < 0:
        raise RuntimeError("the number of steps must not be negative")
    kind = np.dtype(NAME[dtype] if dtype in (paddle.float32, paddle.complex64, paddle.complex128) else "float64").type
    start, end = (kind(int(_number(item)) if KIND[dtype] == INTEGER else _number(item)) for item in (start, end))
    if steps == 1:
        return np.array([start])
    step, count = (end - start) / kind(steps - 1), np.arange(steps, dtype=np.float64)
    return np.where(count < steps // 2, start + step * count, end - step * (steps - 1 - count))


def _spacing_dtype(start: Any, end: Any, dtype: DType) -> DType:
    return default_of_kind(max(FLOAT, _kind_of(start), _kind_of(end))) if dtype is None else as_dtype(dtype)


@op
def linspace(start: Any, end: Any, steps: int, *, dtype: DType = None, **options: Any) -> Tensor:
    dtype = _spacing_dtype(start, end, dtype)
    return _computed(_evenly_spaced(start, end, steps, dtype), dtype, **options)


@op
def logspace(start: Any, end: Any, steps: int, base: float = 10.0, *, dtype: DType = None, **options: Any) -> Tensor:
    dtype = _spacing_dtype(start, end, dtype)
    wide = paddle.complex128 if KIND[dtype] == COMPLEX else paddle.float64
    if KIND[dtype] == INTEGER:
        start, end = int(_number(start)), int(_number(end))
    return _computed(base ** _evenly_spaced(start, end, steps, wide), dtype, **options)


@op
def eye(n: int, m: int | None = None, *, dtype: DType = None, **options: Any) -> Tensor:
    dtype = get_default_dtype() if dtype is None else dtype
    n, m = as_index(n), as_index(n if m is None else m)
    if isinstance(n, Value) or isinstance(m, Value):
        return cast(_C_ops.equal(arange(n)[:, None], arange(m)[None]), dtype)
    return _computed(np.eye(n, m, dtype=bool), dtype, **options)


@op
def tril_indices(row: int, col: int, offset: int = 0, *, dtype: DType = paddle.int64, **options: Any) -> Tensor:
    return _computed(np.stack(np.tril_indices(row, offset, col)), dtype, **options)


@op
def triu_indices(row: int, col: int, offset: int = 0, *, dtype: DType = paddle.int64, **options: Any) -> Tensor:
    return _computed(np.stack(np.triu_indices(row, offset, col)), dtype, **options)


def _is_nested(data: Any) -> bool:
    return hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, (str, bytes, dict))


def _read(data: Any, found: set[Any]) -> Any:
    """Nested lists that NumPy can take. `found` gathers the dtypes of the items, as torch would infer them."""
    if is_tensor(data):
        found.add(data.dtype)
        return data if isinstance(data, Value) else to_array(data)
    if isinstance(data, (np.ndarray, np.generic)):
        found.add(as_dtype(data.dtype))
        return data
    if isinstance(data, numbers.Number):
        found.add(default_of_kind(scalar_kind(data)))
        return data
    if not _is_nested(data):
        raise TypeError(f"a tensor cannot be made from a {type(data).__name__}")
    if type(data) in (list, tuple) and set(map(type, data)) in ({int}, {float}, {bool}):
        found.add(default_of_kind(scalar_kind(data[0])))
        return data
    items = [_read(item, found) for item in data]
    # A tensor with one element counts as a number inside a list.
    return [item.reshape(()) if is_tensor(old) and old.shape == [1] else item for old, item in zip(data, items)]


def _assemble(data: Any, dtype: DType) -> Tensor:
    """Nested lists that hold values of a graph, such as dynamic sizes."""
    if isinstance(data, (list, tuple)):
        return _C_ops.stack([_assemble(item, dtype) for item in data], 0)
    return cast(native.detach(data) if isinstance(data, Value) else from_array(np.asarray(data)), dtype)


def _holds_values(data: Any) -> bool:
    return any(map(_holds_values, data)) if isinstance(data, (list, tuple)) else isinstance(data, Value)


def _from_data(data: Any, dtype: DType) -> Tensor:
    found: set[Any] = set()
    items = _read(data, found)
    if dtype is None:
        dtype = found.pop() if found else get_default_dtype()
        for other in found:
            dtype = promote_types(dtype, other)
    dtype = as_dtype(dtype)
    if exporting() and _holds_values(items):
        return _assemble(items, dtype)
    if hasattr(np, NAME[dtype]):
        return from_array(np.asarray(items, dtype=NAME[dtype]))
    return cast(from_array(np.asarray(items, dtype=np.float32)), dtype)


def tensor(
    data: Any, *, dtype: DType = None, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    if isinstance(data, Sparse):
        raise UnsupportedError("tensor() does not copy a sparse tensor; call its clone()")
    if not is_tensor(data):
        return finish(_from_data(data, dtype), device, requires_grad)
    device = device_of(data) if device is None else device
    if isinstance(data, Meta):
        return finish(meta_tensor(sizes(data), data.dtype if dtype is None else as_dtype(dtype)), device, requires_grad)
    copy = kernels.clone(native.detach(data))
    return finish(copy if dtype is None else cast(copy, dtype), device, requires_grad)


@method("new_tensor")
def _new_tensor(self: Tensor, data: Any, *, dtype: DType = None, device: Any = None, **options: Any) -> Tensor:
    device = device_of(self) if device is None else device
    return tensor(data, dtype=self.dtype if dtype is None else dtype, device=device, **options)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected a NumPy array, got {type(ndarray).__name__}")
    return views.lend_memory(shared_tensor(ndarray), ndarray)


def as_tensor(data: Any, dtype: DType = None, device: Any = None) -> Tensor:
    if isinstance(data, np.ndarray) and data.dtype.kind in "biufc" and data.dtype.name in NAME.values():
        data = from_numpy(data) if device is not None else finish(from_numpy(data))
    if not is_tensor(data):
        return tensor(data, dtype=dtype, device=device)
    return data if dtype is None and device is None else data.to(device=device, dtype=dtype)


def asarray(
    obj: Any, *, dtype: DType = None, device: Any = None, copy: bool | None = None, requires_grad: bool | None = None
) -> Tensor:
    if isinstance(obj, (bytes, bytearray, memoryview)):
        obj = frombuffer(obj, dtype=get_default_dtype() if dtype is None else dtype)
    shared = as_tensor(obj) if is_tensor(obj) or isinstance(obj, np.ndarray) else None
    result = as_tensor(obj if shared is None else shared, dtype, device)
    if copy is False and result is not shared:
        raise ValueError("this object cannot be used with that dtype and device without a copy")
    result = kernels.clone(result) if copy and result is shared else result
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


def frombuffer(buffer: Any, *, dtype: DType, count: int = -1, offset: int = 0, requires_grad: bool = False) -> Tensor:
    if dtype is paddle.bfloat16:
        result = from_numpy(np.frombuffer(buffer, np.int16, count, offset)).view(dtype)
    else:
        result = from_numpy(np.frombuffer(buffer, NAME[dtype], count, offset))
    return finish(result, "cpu", requires_grad)


def from_file(
    filename: str, shared: bool | None = None, size: int | None = 0, *, dtype: DType = None, **options: Any
) -> Tensor:
    dtype = get_default_dtype() if dtype is None else as_dtype(dtype)
    if not size:
        return empty(0, dtype=dtype, **options)
    if shared:
        # A shared file is made if it is missing, and NumPy grows it if it is short.
        open(filename, "ab").close()
    pages = np.memmap(filename, np.uint8, "r+" if shared else "c", shape=(size * dtype.itemsize,))
    check_dense(options.get("layout"))
    return finish(frombuffer(pages, dtype=dtype), options.get("device"), options.get("requires_grad", False))


def from_dlpack(ext_tensor: Any) -> Tensor:
    return paddle.from_dlpack(ext_tensor)

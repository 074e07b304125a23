"""The functions that a checkpoint calls to build its tensors. Their arguments come from the file, untrusted."""

from __future__ import annotations

from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt._weights.layout import CorruptFileError

from ._storage import Storage


def tensor_v1(storage: Storage, offset: int, shape: Any, strides: Any) -> Tensor:
    if not isinstance(storage, Storage):
        raise CorruptFileError(f"a tensor is built on a {type(storage).__name__} instead of a storage")
    return storage.view(offset, shape, strides)


def tensor_v2(
    storage: Storage, offset: int, shape: Any, strides: Any, requires_grad: bool, hooks: Any, metadata: Any = None
) -> Tensor:
    tensor = tensor_v1(storage, offset, shape, strides)
    # torch conjugates and negates lazily, and saves the pending operation as a flag.
    if metadata and metadata.get("conj"):
        tensor = paddle.conj(tensor)
    if metadata and metadata.get("neg"):
        tensor = -tensor
    return tensor.requires_grad_() if requires_grad else tensor


def tensor_v3(
    storage: Storage,
    offset: int,
    shape: Any,
    strides: Any,
    requires_grad: bool,
    hooks: Any,
    dtype: Any,
    metadata: Any = None,
) -> Tensor:
    return tensor_v2(storage.reinterpreted(dtype), offset, shape, strides, requires_grad, hooks, metadata)


def set_attributes(tensor: Tensor, state: Any) -> Tensor:
    """`state` is a dict, or a pair of them for an object that has slots."""
    for attributes in state if isinstance(state, tuple) else (state,):
        for name, value in (attributes or {}).items():
            if name.startswith(("__", "_rt_")):
                raise CorruptFileError(f"a tensor sets the reserved attribute {name}")
            tensor.__dict__[name] = value
    return tensor


def parameter(data: Tensor, requires_grad: bool, hooks: Any, state: Any = None) -> Tensor:
    return set_attributes(rt.nn.Parameter(data, requires_grad), state)


def tensor_with_attributes(build: Callable[..., Tensor], kind: Any, arguments: tuple[Any, ...], state: Any) -> Tensor:
    tensor = build(*arguments)
    if not is_tensor(tensor):
        raise CorruptFileError(f"a {type(tensor).__name__} stands where a tensor is expected")
    return set_attributes(tensor if kind is rt.Tensor else tensor.as_subclass(kind), state)


def quantized_tensor(
    storage: Storage, offset: int, shape: Any, strides: Any, grid: Any, requires_grad: bool, hooks: Any
) -> Tensor:
    levels, (scheme, scale, zero_point, *axis) = tensor_v1(storage, offset, shape, strides), grid
    if scheme is rt.per_tensor_affine:
        return rt._make_per_tensor_quantized_tensor(levels, scale, zero_point)
    # Old releases saved lists.
    scale = scale if is_tensor(scale) else rt.tensor(scale, dtype=rt.float64)
    return rt._make_per_channel_quantized_tensor(levels, scale, rt.as_tensor(zero_point), *axis)


def layout(name: str) -> Any:
    if name not in ("torch.strided", *(f"torch.sparse_{kind}" for kind in ("coo", "csr", "csc", "bsr", "bsc"))):
        raise CorruptFileError(f"tensors of layout {name} are not supported")
    return getattr(rt, name.removeprefix("torch."))


def sparse_tensor(kind: Any, parts: tuple[Any, ...]) -> Tensor:
    if kind != rt.sparse_coo:
        return rt.sparse_compressed_tensor(*parts, layout=kind, check_invariants=True)
    indices, values, shape, *coalesced = parts
    tensor = rt.sparse_coo_tensor(indices, values, shape, check_invariants=True)
    return tensor.coalesce() if any(coalesced) else tensor

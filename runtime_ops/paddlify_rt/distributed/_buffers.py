"""Private flat copies of tensors, which are all that Paddle's backends and other threads get to see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor, kernels, native
from paddlify_rt._core.tensors import Eager, Sparse


def check_tensor(tensor: Any, name: str) -> None:
    if not is_tensor(tensor) and not isinstance(tensor, Sparse):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if not isinstance(tensor, Eager):
        raise UnsupportedError("processes exchange dense tensors only, and not in a static graph")


def check_tensors(tensors: Any, name: str, count: int, like: Tensor | None = None) -> None:
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name} must be a list of tensors, not {type(tensors).__name__}")
    if len(tensors) != count:
        raise ValueError(f"{name} needs a tensor for each of {count} ranks, but has {len(tensors)}")
    for tensor in tensors:
        check_tensor(tensor, f"each item of {name}")
        check_dtype(tensor, tensors[0] if like is None else like)


def check_dtype(tensor: Tensor, like: Tensor) -> None:
    if tensor.dtype != like.dtype:
        raise ValueError(f"the tensors of a collective need one dtype, but have {tensor.dtype} and {like.dtype}")


def check_count(tensor: Tensor, name: str, count: int) -> None:
    if rt.numel(tensor) != count:
        raise RuntimeError(f"{name} needs {count} elements, but has shape {tuple(tensor.shape)}")


def byte_count(tensor: Tensor) -> int:
    return rt.numel(tensor) * tensor.dtype.itemsize


def flat_copy(tensors: Sequence[Tensor], keep_device: bool) -> Tensor:
    """The elements of tensors of one dtype, end to end, on the CPU unless `keep_device`."""
    parts = [kernels.flat(native.detach(tensor)) for tensor in tensors]
    flat = kernels.clone(parts[0]) if len(parts) == 1 else rt.cat(parts)
    return flat if keep_device else flat.cpu()


def as_bytes(flat: Tensor) -> Tensor:
    """Backends know few dtypes, so what is only moved is moved as bytes."""
    return flat.view(paddle.uint8) if rt.numel(flat) else flat.new_empty(0, dtype=paddle.uint8)


def fill(target: Tensor, source: Tensor) -> Tensor:
    """Writes the elements, or the bytes, of `source`. As in torch, autograd does not notice."""
    if rt.numel(target):
        typed = source if source.dtype == target.dtype else kernels.clone(source).view(target.dtype)
        target.data.copy_(kernels.reshape(typed, native.dims(target)))
    return target

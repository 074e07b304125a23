"""torch.sparse: products, sums and the old constructors."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor, shape_args
from paddlify_rt._ops.sparse import sparse_coo_tensor
from paddlify_rt._ops.sparse_tensor import SparseTensor

__all__ = ["DoubleTensor", "FloatTensor", "IntTensor", "LongTensor", "addmm", "mm", "softmax", "sum"]


class _LegacyType(type):
    """Called with `(indices, values[, size])` or with a size, and usable in `isinstance`."""

    dtype: Any

    def __call__(cls, *args: Any, device: Any = None) -> SparseTensor:
        if not (args and is_tensor(args[0])):
            return sparse_coo_tensor(size=shape_args(args or (0,)), dtype=cls.dtype, device=device)
        # As in torch, the values keep their own dtype.
        return sparse_coo_tensor(*args, device=device)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, SparseTensor) and instance.is_sparse and instance.dtype == cls.dtype


FloatTensor = _LegacyType("FloatTensor", (), {"dtype": paddle.float32})
DoubleTensor = _LegacyType("DoubleTensor", (), {"dtype": paddle.float64})
IntTensor = _LegacyType("IntTensor", (), {"dtype": paddle.int32})
LongTensor = _LegacyType("LongTensor", (), {"dtype": paddle.int64})


def mm(sparse: Any, dense: Any, reduce: str = "sum") -> Any:
    if reduce != "sum":
        raise UnsupportedError(f"sparse.mm with reduce={reduce!r} is not implemented")
    return rt.mm(sparse, dense)


def addmm(mat: Tensor, mat1: Any, mat2: Tensor, *, beta: float = 1.0, alpha: float = 1.0) -> Tensor:
    product = rt.mm(mat1, mat2) * alpha
    # With beta=0 the first operand is not read, so NaN in it does not spread.
    return product + (mat * beta if beta else rt.zeros_like(mat))


def sum(input: SparseTensor, dim: Any = None, dtype: Any = None) -> Any:
    return input.sum(dim, dtype=dtype)


def softmax(input: SparseTensor, dim: int, *, dtype: Any = None) -> SparseTensor:
    """Over the stored entries only: absent ones count as minus infinity."""
    merged = (input if dtype is None else input.to(dtype)).coalesce()
    axis, entries = dim % merged.ndim, merged._entries
    if axis >= merged.sparse_dim():
        return merged._with(rt.softmax(entries, axis - merged.sparse_dim() + 1))
    lines = merged.clone()
    lines._coordinates[axis] = 0
    cells, line = rt.unique(lines._cells(), return_inverse=True)
    zeros = entries.new_zeros(len(cells), *entries.shape[1:])
    spread = line.reshape(-1, *[1] * merged.dense_dim()).expand(entries.shape)
    peaks = zeros.scatter_reduce(0, spread, entries.detach(), "amax", include_self=False)
    weights = rt.exp(entries - peaks[line])
    return merged._with(weights / zeros.index_add(0, line, weights)[line])

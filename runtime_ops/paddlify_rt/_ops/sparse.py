"""Making sparse tensors, and their products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, is_tensor, method, op, sizes
from paddlify_rt._core.registry import attribute
from paddlify_rt._ops.sparse_tensor import SparseTensor
from paddlify_rt.linalg._common import Formula, Tensors

__all__ = ["dsmm", "sparse_coo_tensor", "sparse_csr_tensor", "spmm"]


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: Any = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> SparseTensor:
    """Indices are always checked, whatever `check_invariants` says, because Paddle's kernels trust them."""
    if values is None:
        size = indices if size is None else size
        indices, values = rt.zeros(len(size), 0), rt.zeros(0)
    entries = rt.as_tensor(values, dtype=dtype, device=device)
    entries = entries.reshape(1) if entries.ndim == 0 else entries
    coordinates = rt.as_tensor(indices, dtype=paddle.int64, device=entries.device)
    if coordinates.ndim != 2 or not (exporting() or coordinates.shape[1] == entries.shape[0]):
        raise RuntimeError(f"indices of shape {list(coordinates.shape)} do not fit values of {list(entries.shape)}")
    if size is None:
        extents = (rt.amax(coordinates, 1) + 1).tolist() if entries.shape[0] else [0] * coordinates.shape[0]
        size = [*extents, *entries.shape[1:]]
    result = SparseTensor(
        coordinates, entries, size, entries.shape[0] in (0, 1) if is_coalesced is None else is_coalesced
    )
    if result.dense_dim() < 0 or list(result.shape[result.sparse_dim() :]) != list(entries.shape[1:]):
        raise RuntimeError(f"size {list(size)} does not fit the indices and values")
    if not exporting():
        limits = coordinates.new_tensor(result.shape[: result.sparse_dim()]).unsqueeze(1)
        if bool(((coordinates < 0) | (coordinates >= limits)).any()):
            raise RuntimeError(f"an index lies outside size {list(size)}")
    return result.requires_grad_() if requires_grad else result


def sparse_csr_tensor(
    crow_indices: Any, col_indices: Any, values: Any, size: Sequence[int] | None = None, **options: Any
) -> SparseTensor:
    starts, columns = (rt.as_tensor(indices, dtype=paddle.int64) for indices in (crow_indices, col_indices))
    if starts.ndim != 1:
        raise UnsupportedError("the CSR layout is implemented for plain matrices only")
    counts = starts[1:] - starts[:-1]
    if int(starts[0]) != 0 or int(starts[-1]) != len(columns) or bool((counts < 0).any()):
        raise RuntimeError("crow_indices must rise from 0 to the number of values")
    if size is None:
        size = len(counts), int(rt.max(columns)) + 1 if len(columns) else 0
    rows = rt.repeat_interleave(rt.arange(len(counts), device=starts.device), counts)
    result = sparse_coo_tensor(rt.stack([rows, columns]), values, size, **options)
    result.is_sparse_csr = True
    return result


_paddle_is_sparse, _paddle_is_csr = paddle.Tensor.is_sparse, paddle.Tensor.is_sparse_csr


@attribute("is_sparse")
def _is_sparse(self: Tensor) -> Any:
    return _PADDLE_SPARSE if isinstance(self, paddle.Tensor) and _paddle_is_sparse(self) else _DENSE


@attribute("is_sparse_csr")
def _is_sparse_csr(self: Tensor) -> Any:
    return _PADDLE_SPARSE if isinstance(self, paddle.Tensor) and _paddle_is_csr(self) else _DENSE


class _Flag(int):
    """torch reads `x.is_sparse`, and Paddle code calls `x.is_sparse()`. This serves both."""

    def __call__(self) -> bool:
        return bool(self)

    def __repr__(self) -> str:
        return repr(bool(self))


_DENSE, _PADDLE_SPARSE = _Flag(False), _Flag(True)


@method("to_sparse")
def _to_sparse(self: Tensor, sparse_dim: int | None = None, *, layout: Any = None) -> SparseTensor:
    if layout is not None and layout != rt.sparse_coo:
        if layout != rt.sparse_csr:
            raise UnsupportedError(f"the layout {layout} is not implemented")
        return _to_sparse(self, sparse_dim).to_sparse_csr()
    sparse_dim = self.ndim if sparse_dim is None else sparse_dim
    if not 0 < sparse_dim <= self.ndim:
        raise RuntimeError(f"sparse_dim must lie in [1, {self.ndim}], got {sparse_dim}")
    occupied = self.detach() != 0
    coordinates = rt.nonzero(occupied if sparse_dim == self.ndim else occupied.flatten(sparse_dim).any(-1)).t()
    return SparseTensor(coordinates.contiguous(), self[tuple(coordinates)], self.shape, True)


@method("to_sparse_coo")
def _to_sparse_coo(self: Tensor) -> SparseTensor:
    return _to_sparse(self)


@method("to_sparse_csr")
def _to_sparse_csr(self: Tensor) -> SparseTensor:
    return _to_sparse(self).to_sparse_csr()


@method("to_dense")
def _to_dense(self: Tensor) -> Tensor:
    return paddle._C_ops.sparse_to_dense(self) if _is_sparse(self) else self


@method("sparse_mask")
def _sparse_mask(self: Tensor, mask: SparseTensor) -> SparseTensor:
    if self.shape != mask.shape:
        raise RuntimeError(f"a mask of shape {list(mask.shape)} does not fit shape {list(self.shape)}")
    return mask._with(mask._picked_from(self))


def _gather_and_add(entries: Tensor, dense: Tensor, rows: Tensor, columns: Tensor, count: int) -> Tensors:
    if 0 in entries.shape or 0 in dense.shape:
        return (dense.new_zeros(count, sizes(dense)[1]),)
    # One fused kernel, so no row of `dense` is copied once for each entry.
    return (paddle.geometric.send_ue_recv(dense, entries.unsqueeze(1), columns, rows, "mul", "sum", count),)


def _gather_and_add_backward(
    inputs: Tensors, outputs: Tensors, grads: Tensors, rows: Tensor, columns: Tensor, count: int
) -> Tensors:
    (entries, dense), (grad,) = inputs, grads
    grad_entries = None
    if not entries.stop_gradient:
        grad_entries = (rt.index_select(grad, 0, rows) * rt.index_select(dense, 0, columns)).sum(1)
    return grad_entries, _PRODUCT(entries, grad, rows=columns, columns=rows, count=dense.shape[0])[0]


_PRODUCT = Formula(_gather_and_add, _gather_and_add_backward)


@op
def _times_dense(coordinates: Tensor, entries: Tensor, dense: Tensor, count: int) -> Tensor:
    return _PRODUCT(entries, dense, rows=coordinates[0], columns=coordinates[1], count=count)[0]


def _times_sparse(a: SparseTensor, b: SparseTensor) -> SparseTensor:
    """Pairs each entry of `a` with the run of entries in the matching row of `b`."""
    b = b.to_sparse_csr()
    starts, inner = b.crow_indices(), a._coordinates[1]
    counts = starts[inner + 1] - starts[inner]
    left = rt.repeat_interleave(rt.arange(a._nnz(), device=a.device), counts)
    right = rt.arange(len(left), device=a.device) + (starts[inner] + counts - rt.cumsum(counts, 0))[left]
    coordinates = rt.stack([a._coordinates[0][left], b._coordinates[1][right]])
    entries = a._entries[left] * b._entries[right]
    return SparseTensor(coordinates, entries, (a.shape[0], b.shape[1]), False, a.is_sparse_csr).coalesce()


def sparse_matmul(a: Any, b: Any) -> Any:
    """The matrix product where an operand is sparse. It is sparse only if both are."""
    for operand in (a, b):
        if not is_tensor(operand) and (operand.ndim != 2 or operand.dense_dim()):
            raise UnsupportedError("a sparse operand of a product must be a plain matrix")
    if is_tensor(a):
        return sparse_matmul(b.t(), a) if a.ndim == 1 else sparse_matmul(b.t(), a.mT).mT
    inner = b.shape[-min(b.ndim, 2)]
    if a.dtype != b.dtype or (isinstance(inner, int) and inner not in (a.shape[1], -1)):
        raise RuntimeError(f"cannot multiply {a.dtype} {list(a.shape)} by {b.dtype} {list(b.shape)}")
    if not is_tensor(b):
        return _times_sparse(a, b)
    if b.ndim == 2:
        return _times_dense(a._coordinates, a._entries, b, a.shape[0])
    if b.ndim == 1:
        return sparse_matmul(a, b.unsqueeze(1)).squeeze(1)
    stacked = rt.movedim(b, -2, 0)
    return rt.movedim(sparse_matmul(a, stacked.flatten(1)).reshape(a.shape[0], *sizes(stacked)[1:]), 0, -2)


def spmm(input: Any, mat2: Any) -> Any:
    return rt.mm(input, mat2)


dsmm = spmm

"""Matrix products with a sparse operand."""

from __future__ import annotations

import math
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor, op, sizes
from paddlify_rt._ops.sparse_entries import groups, matches, ravel
from paddlify_rt._ops.sparse_tensor import SparseTensor
from paddlify_rt.linalg._common import Formula, Tensors, conjugate

__all__ = ["dsmm", "hsmm", "hspmm", "saddmm", "smm", "spmm", "sspaddmm"]


def _gather_and_add(entries: Tensor, dense: Tensor, rows: Tensor, columns: Tensor, count: int) -> Tensors:
    if 0 in entries.shape or 0 in dense.shape:
        return (dense.new_zeros(count, sizes(dense)[1]),)
    if dense.dtype not in (paddle.float32, paddle.float64, paddle.int32, paddle.int64):
        return (dense.new_zeros(count, sizes(dense)[1]).index_add(0, rows, dense[columns] * entries.unsqueeze(1)),)
    # One fused kernel, so no row of `dense` is copied once for each entry.
    return (paddle.geometric.send_ue_recv(dense, entries.unsqueeze(1), columns, rows, "mul", "sum", count),)


def _gather_and_add_backward(
    inputs: Tensors, outputs: Tensors, grads: Tensors, rows: Tensor, columns: Tensor, count: int
) -> Tensors:
    (entries, dense), (grad,) = inputs, grads
    grad_entries = None
    if not entries.stop_gradient:
        grad_entries = (rt.index_select(grad, 0, rows) * conjugate(rt.index_select(dense, 0, columns))).sum(1)
    return grad_entries, _PRODUCT(conjugate(entries), grad, rows=columns, columns=rows, count=dense.shape[0])[0]


_PRODUCT = Formula(_gather_and_add, _gather_and_add_backward)


@op
def _times_dense(coordinates: Tensor, entries: Tensor, dense: Tensor, count: int) -> Tensor:
    return _PRODUCT(entries, dense, rows=coordinates[0], columns=coordinates[1], count=count)[0]


def _times_sparse(a: SparseTensor, b: SparseTensor) -> SparseTensor:
    left, right = matches(a._coordinates[1], b._coordinates[0])
    coordinates = rt.stack([a._coordinates[0][left], b._coordinates[1][right]])
    entries = a._entries[left] * b._entries[right]
    return SparseTensor(coordinates, entries, (a.shape[0], b.shape[1]), False)._compress(a._compression)


def _batch_times_dense(a: SparseTensor, b: Tensor) -> Tensor:
    """The matrices of the batch are the blocks on the diagonal of one large matrix."""
    (*batch, rows, inner), width = a.shape, b.shape[-1]
    offsets = ravel(a._coordinates[:-2], batch) * a._coordinates.new_tensor([[rows], [inner]])
    stacked = b.expand(*batch, inner, width).flatten(0, -2)
    product = _times_dense(a._coordinates[-2:] + offsets, a._entries, stacked, math.prod(batch) * rows)
    return product.reshape(*batch, rows, width)


def check_product(a: Any, b: Any) -> None:
    for operand in (a, b):
        if not is_tensor(operand) and (operand.ndim < 2 or operand.dense_dim()):
            raise UnsupportedError("a sparse operand of a product needs sparse rows and columns")
    inner = b.shape[-min(b.ndim, 2)]
    if a.dtype != b.dtype or (isinstance(inner, int) and -1 != inner != a.shape[-1] != -1):
        raise RuntimeError(f"cannot multiply {a.dtype} {list(a.shape)} by {b.dtype} {list(b.shape)}")


def sparse_matmul(a: Any, b: Any) -> Any:
    """The matrix product where an operand is sparse. It is sparse only if both are."""
    if is_tensor(a):
        return sparse_matmul(b._as_coo().mT, a) if a.ndim == 1 else sparse_matmul(b._as_coo().mT, a.mT).mT
    check_product(a, b)
    if not is_tensor(b):
        if a.ndim > 2 or b.ndim > 2:
            raise UnsupportedError("the product of two batches of sparse matrices is not implemented")
        return _times_sparse(a, b)
    if b.ndim == 1:
        return sparse_matmul(a, b.unsqueeze(1)).squeeze(-1)
    if a.ndim > 2:
        return _batch_times_dense(a, b)
    if b.ndim == 2:
        return _times_dense(a._coordinates, a._entries, b, a.shape[0])
    stacked = rt.movedim(b, -2, 0)
    return rt.movedim(sparse_matmul(a, stacked.flatten(1)).reshape(a.shape[0], *sizes(stacked)[1:]), 0, -2)


def spmm(input: Any, mat2: Any) -> Any:
    return rt.mm(input, mat2)


def hspmm(mat1: SparseTensor, mat2: Tensor) -> SparseTensor:
    """The product as a list of dense rows: those in which `mat1` has an entry."""
    if is_tensor(mat1) or not is_tensor(mat2) or (mat1.ndim, mat2.ndim) != (2, 2):
        raise RuntimeError("this product needs a sparse and a dense matrix")
    check_product(mat1, mat2)
    rows, slots = groups(mat1._coordinates[0])
    entries = _times_dense(rt.stack([slots, mat1._coordinates[1]]), mat1._entries, mat2, len(rows))
    return SparseTensor(rows.unsqueeze(0), entries, (mat1.shape[0], mat2.shape[1]), False)


def smm(input: SparseTensor, mat2: Tensor) -> SparseTensor:
    product = hspmm(input, mat2)
    grid = rt.meshgrid(product._coordinates[0], rt.arange(mat2.shape[1], device=mat2.device), indexing="ij")
    return SparseTensor(rt.stack(grid).flatten(1), product._entries.flatten(), product.shape, False)


def sspaddmm(input: SparseTensor, mat1: SparseTensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> SparseTensor:
    return input * beta + smm(mat1, mat2) * alpha


dsmm, hsmm, saddmm = spmm, hspmm, sspaddmm

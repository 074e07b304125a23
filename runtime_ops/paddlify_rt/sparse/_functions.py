"""Products, sums and softmax over the stored entries of a sparse tensor."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, wrap_dim
from paddlify_rt._ops.sparse_entries import groups
from paddlify_rt._ops.sparse_layouts import unravel
from paddlify_rt._ops.sparse_products import check_product
from paddlify_rt._ops.sparse_tensor import SparseTensor

_EXTREMES = {"amax": "amax", "max": "amax", "amin": "amin", "min": "amin"}


def _reduced(values: Tensor, slots: Tensor, count: int, how: str, empty: Any = 0) -> Tensor:
    """For each of `count` slots, the reduction of the values that go to it."""
    spread = slots.reshape(-1, *[1] * (values.ndim - 1)).expand(values.shape)
    return values.new_full((count, *values.shape[1:]), empty).scatter_reduce(0, spread, values, how, include_self=False)


def mm(sparse: Any, dense: Any, reduce: str = "sum") -> Any:
    if reduce == "sum":
        return rt.mm(sparse, dense)
    if reduce not in ("mean", *_EXTREMES):
        raise RuntimeError(f"sparse.mm: reduce is 'sum', 'mean', 'amax' or 'amin', not {reduce!r}")
    if sparse.layout != rt.sparse_csr or not is_tensor(dense) or (sparse.ndim, dense.ndim) != (2, 2):
        raise RuntimeError("sparse.mm with a reduction needs a CSR matrix and a dense one")
    check_product(sparse, dense)
    (rows, columns), count = sparse._coordinates, sparse.shape[0]
    if reduce == "mean" or not len(rows):
        return rt.mm(sparse, dense) / rt.clamp(sparse.crow_indices().diff(), min=1).unsqueeze(1)
    terms = dense[columns] * sparse._entries.unsqueeze(1)
    # Of equal terms, the first gets the whole gradient. A row without entries picks an added zero.
    best = _reduced(terms.detach(), rows, count, _EXTREMES[reduce])[rows]
    places = rt.where((terms == best) | terms.isnan(), rt.arange(len(rows), device=rows.device)[:, None], len(rows))
    padded = rt.cat([terms, terms.new_zeros(1, terms.shape[1])])
    return padded.gather(0, _reduced(places, rows, count, "amin", len(rows)))


def _combined(product: Tensor, addend: Tensor, beta: Any, alpha: Any) -> Tensor:
    # With beta=0 the addend is not read, so NaN in it does not spread. It still gets its gradient of zero.
    return product * alpha + (addend * beta if beta else rt.where(addend.new_ones((), dtype=rt.bool), 0, addend))


def addmm(mat: Tensor, mat1: Any, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _combined(rt.mm(mat1, mat2), mat, beta, alpha)


def sampled_addmm(
    input: SparseTensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1, out: Any = None
) -> SparseTensor:
    if input.layout != rt.sparse_csr or not (is_tensor(mat1) and is_tensor(mat2)) or min(mat1.ndim, mat2.ndim) < 2:
        raise RuntimeError("sparse.sampled_addmm needs a CSR tensor and two dense matrices")
    check_product(mat1, mat2)
    batch, shape = mat1.shape[:-2], (*mat1.shape[:-1], mat2.shape[-1])
    if mat2.shape[:-2] != batch or input.shape not in (shape, shape[-2:]) or input.dtype != mat1.dtype:
        raise RuntimeError(f"sparse.sampled_addmm: the product is {mat1.dtype} {list(shape)}, unlike the input")
    coordinates, entries = input._coordinates, input._entries
    if input.ndim < mat1.ndim:
        copies = math.prod(batch)
        matrices = rt.arange(copies, device=input.device).repeat_interleave(len(entries))
        coordinates = rt.cat([rt.stack(unravel(matrices, batch)), coordinates.repeat(1, copies)])
        entries = entries.repeat(copies)
    *matrix, rows, columns = coordinates
    product = (mat1[(*matrix, rows)] * mat2.mT[(*matrix, columns)]).sum(-1)
    result = SparseTensor(
        coordinates, _combined(product, entries, beta, alpha), shape, input._coalesced, input._compression
    )
    return result if out is None else out._become(result)


def sum(input: SparseTensor, dim: Any = None, dtype: Any = None) -> Any:
    return input.sum(dim, dtype=dtype)


def _softmax(input: SparseTensor, dim: int, dtype: Any, log: bool) -> SparseTensor:
    """Over the stored entries only: absent ones count as minus infinity."""
    merged = (input if dtype is None else input.to(dtype)).coalesce()
    axis, entries = wrap_dim(dim, merged.ndim), merged._entries
    if axis >= len(merged._indexed):
        return merged._with((rt.log_softmax if log else rt.softmax)(entries, axis - len(merged._indexed) + 1))
    lines = merged.clone()
    lines._coordinates[axis] = 0
    cells, line = groups(lines._cells())
    shifted = entries - _reduced(entries.detach(), line, len(cells), "amax")[line]
    weights = shifted.exp()
    totals = weights.new_zeros(len(cells), *weights.shape[1:]).index_add(0, line, weights)[line]
    return merged._with(shifted - totals.log() if log else weights / totals)


def softmax(input: SparseTensor, dim: int, *, dtype: Any = None) -> SparseTensor:
    return _softmax(input, dim, dtype, log=False)


def log_softmax(input: SparseTensor, dim: int, *, dtype: Any = None) -> SparseTensor:
    return _softmax(input, dim, dtype, log=True)

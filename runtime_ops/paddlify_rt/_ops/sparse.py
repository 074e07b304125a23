"""Making sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, method, sizes
from paddlify_rt._core.gradients import needs_gradient
from paddlify_rt._core.registry import attribute
from paddlify_rt._core.saved import own_handle
from paddlify_rt._ops.sparse_layouts import Compression
from paddlify_rt._ops.sparse_tensor import SparseTensor

__all__ = [
    "resize_as_sparse_",
    "sparse_bsc_tensor",
    "sparse_bsr_tensor",
    "sparse_compressed_tensor",
    "sparse_coo_tensor",
    "sparse_csc_tensor",
    "sparse_csr_tensor",
]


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


def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> SparseTensor:
    entries = rt.as_tensor(values, dtype=dtype, device=device)
    starts, places = (
        rt.as_tensor(indices, dtype=paddle.int64, device=entries.device)
        for indices in (compressed_indices, plain_indices)
    )
    leading = places.ndim + 2 * Compression(layout).blocked
    if places.ndim == 0 or entries.ndim < leading or sizes(entries)[: places.ndim] != sizes(places):
        raise RuntimeError(f"indices of shape {list(places.shape)} do not fit values of {list(entries.shape)}")
    compression = Compression.checked(layout, entries.shape[places.ndim : leading] or None)
    if size is None:
        length = int(rt.max(places)) + 1 if 0 not in places.shape else 0
        blocks = compression.major_first([starts.shape[-1] - 1, length])
        size = [*places.shape[:-1], *map(math.prod, zip(blocks, compression.block)), *entries.shape[leading:]]
    if list(size[places.ndim + 1 :]) != list(entries.shape[leading:]):
        raise RuntimeError(f"size {list(size)} does not fit the indices and values")
    coordinates, in_order = compression.from_indices(starts, places, size[: places.ndim + 1])
    result = SparseTensor(coordinates, entries.flatten(0, leading - 1), size, in_order, compression)
    if getattr(compressed_indices, "dtype", None) == paddle.int32:
        result._index_dtype = paddle.int32
    return result.requires_grad_() if requires_grad else result


def _in_layout(wanted: Any, *parts: Any, layout: Any = None, **options: Any) -> SparseTensor:
    if layout not in (None, wanted):
        raise RuntimeError(f"expected the layout {wanted}, got {layout}")
    return sparse_compressed_tensor(*parts, layout=wanted, **options)


def sparse_csr_tensor(
    crow_indices: Any, col_indices: Any, values: Any, size: Any = None, **options: Any
) -> SparseTensor:
    return _in_layout(rt.sparse_csr, crow_indices, col_indices, values, size, **options)


def sparse_csc_tensor(
    ccol_indices: Any, row_indices: Any, values: Any, size: Any = None, **options: Any
) -> SparseTensor:
    return _in_layout(rt.sparse_csc, ccol_indices, row_indices, values, size, **options)


def sparse_bsr_tensor(
    crow_indices: Any, col_indices: Any, values: Any, size: Any = None, **options: Any
) -> SparseTensor:
    return _in_layout(rt.sparse_bsr, crow_indices, col_indices, values, size, **options)


def sparse_bsc_tensor(
    ccol_indices: Any, row_indices: Any, values: Any, size: Any = None, **options: Any
) -> SparseTensor:
    return _in_layout(rt.sparse_bsc, ccol_indices, row_indices, values, size, **options)


def resize_as_sparse_(input: SparseTensor, the_template: SparseTensor) -> SparseTensor:
    return input.resize_as_sparse_(the_template)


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
def _to_sparse(
    self: Tensor, sparse_dim: int | None = None, *, layout: Any = None, blocksize: Any = None, dense_dim: Any = None
) -> SparseTensor:
    sparse_dim = self.ndim - (dense_dim or 0) if sparse_dim is None else sparse_dim
    if not min(1, self.ndim) <= sparse_dim <= self.ndim:
        raise RuntimeError(f"sparse_dim must lie in [1, {self.ndim}], got {sparse_dim}")
    occupied = self.detach() != 0
    coordinates = rt.nonzero(occupied if sparse_dim == self.ndim else occupied.flatten(sparse_dim).any(-1)).t()
    entries = self[tuple(coordinates)] if self.ndim else self.reshape(1)[: coordinates.shape[1]].clone()
    result = SparseTensor(coordinates.contiguous(), entries, sizes(self), True)
    if self.ndim and not exporting() and needs_gradient(self):
        origin = own_handle(self)
        result._with_origin(lambda: origin)
    return result.to_sparse(layout=layout, blocksize=blocksize)


# These only pass their layout to `to_sparse`, so they serve a dense tensor too.
for _name in ("to_sparse_coo", "to_sparse_csr", "to_sparse_csc", "to_sparse_bsr", "to_sparse_bsc"):
    method(_name)(getattr(SparseTensor, _name))


@method("to_dense")
def _to_dense(self: Tensor) -> Tensor:
    return paddle._C_ops.sparse_to_dense(self) if _is_sparse(self) else self


@method("sparse_mask")
def _sparse_mask(self: Tensor, mask: SparseTensor) -> SparseTensor:
    if self.shape != mask.shape:
        raise RuntimeError(f"a mask of shape {list(mask.shape)} does not fit shape {list(self.shape)}")
    return mask._with(mask._picked_from(self))

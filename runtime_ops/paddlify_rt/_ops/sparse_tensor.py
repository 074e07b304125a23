"""Sparse tensors, held as dense indices and values.

They are not Paddle's sparse tensors: handed to a dense operation, those can end the process. Paddle refuses an object
of this class with an exception, so whatever is not implemented here is loud.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, is_tensor, wrap_dim
from paddlify_rt._core.tensors import Sparse


class SparseTensor(Sparse):
    """`entries[k]` lies at `coordinates[:, k]`. Entries at the same place add up. CSR is only another way to ask."""

    # NumPy scalars must leave arithmetic with a sparse tensor to this class.
    __array_ufunc__ = None

    def __init__(
        self, coordinates: Tensor, entries: Tensor, shape: Sequence[int], coalesced: bool, compressed: bool = False
    ) -> None:
        self._coordinates, self._entries, self.shape = coordinates, entries, rt.Size(shape)
        self._coalesced, self.is_sparse_csr = coalesced, compressed

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not implemented for sparse tensors; call to_dense() first")

    def __repr__(self) -> str:
        return f"tensor(indices={self._coordinates}, values={self._entries}, size={tuple(self.shape)})"

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.to_dense())

    def __eq__(self, other: object) -> bool:
        raise UnsupportedError("sparse tensors cannot be compared; call to_dense() first")

    __hash__ = object.__hash__

    is_sparse = property(lambda self: not self.is_sparse_csr)
    layout = property(lambda self: rt.sparse_csr if self.is_sparse_csr else rt.sparse_coo)
    dtype = property(lambda self: self._entries.dtype)
    device = property(lambda self: self._entries.device)
    is_cuda = property(lambda self: self._entries.is_cuda)
    ndim = property(lambda self: len(self.shape))
    data = property(lambda self: self.detach())
    T = property(lambda self: self.t())

    @property
    def requires_grad(self) -> bool:
        return self._entries.requires_grad

    @requires_grad.setter
    def requires_grad(self, flag: bool) -> None:
        self.requires_grad_(flag)

    @property
    def grad(self) -> None:
        if self.requires_grad:
            raise UnsupportedError("a sparse tensor keeps no gradient; make its values require one instead")

    def requires_grad_(self, requires_grad: bool = True) -> SparseTensor:
        if requires_grad != self.requires_grad:
            self._entries = self._entries.detach().requires_grad_(requires_grad)
        return self

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def sparse_dim(self) -> int:
        return self._coordinates.shape[0]

    def dense_dim(self) -> int:
        return self.dim() - self.sparse_dim()

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        return self.dtype.is_complex

    def is_coalesced(self) -> bool:
        return self._coalesced

    def _nnz(self) -> int:
        return self._entries.shape[0]

    def _indices(self) -> Tensor:
        return self._coordinates

    def _values(self) -> Tensor:
        return self._entries.detach()

    def indices(self) -> Tensor:
        if not self._coalesced or self.is_sparse_csr:
            raise RuntimeError("indices() needs a coalesced COO tensor; call coalesce() first")
        return self._coordinates

    def values(self) -> Tensor:
        if not (self._coalesced or self.is_sparse_csr):
            raise RuntimeError("values() needs a coalesced tensor; call coalesce() first")
        return self._entries

    def crow_indices(self) -> Tensor:
        rows = self._compressed_coordinates()[0]
        return rt.searchsorted(rows, rt.arange(self.shape[0] + 1, device=self.device))

    def col_indices(self) -> Tensor:
        return self._compressed_coordinates()[1]

    def _compressed_coordinates(self) -> Tensor:
        if not self.is_sparse_csr:
            raise RuntimeError("expected a CSR tensor; call to_sparse_csr() first")
        return self._coordinates

    def _with(self, entries: Tensor) -> SparseTensor:
        coordinates = self._coordinates.to(entries.device)
        return SparseTensor(coordinates, entries, self.shape, self._coalesced, self.is_sparse_csr)

    def _cells(self) -> Tensor:
        """The row-major position of each entry among the sparse dimensions."""
        if math.prod(self.shape[: self.sparse_dim()]) >= 2**63:
            raise UnsupportedError(f"the positions of a sparse tensor of shape {list(self.shape)} overflow 64 bits")
        cells = self._coordinates.new_zeros(self._nnz())
        for axis in range(self.sparse_dim()):
            cells = cells * self.shape[axis] + self._coordinates[axis]
        return cells

    def _added_into(self, count: int, slots: Tensor) -> Tensor:
        entries = cast(self._entries, paddle.int64) if self.dtype == paddle.bool else self._entries
        return cast(entries.new_zeros(count, *entries.shape[1:]).index_add(0, slots, entries), self.dtype)

    def coalesce(self) -> SparseTensor:
        if self._coalesced:
            return self
        cells, order = rt.sort(self._cells(), stable=True)
        starts = rt.cat([cells.new_ones(min(self._nnz(), 1), dtype=paddle.bool), cells[1:] != cells[:-1]])
        coordinates = self._coordinates[:, order[starts]]
        slots = rt.empty_like(order).index_copy(0, order, rt.cumsum(starts, 0) - 1)
        entries = self._added_into(coordinates.shape[1], slots)
        return SparseTensor(coordinates, entries, self.shape, True, self.is_sparse_csr)

    def to_dense(self) -> Tensor:
        return self._added_into(math.prod(self.shape[: self.sparse_dim()]), self._cells()).reshape(self.shape)

    def to_sparse(self) -> SparseTensor:
        return SparseTensor(self._coordinates, self._entries, self.shape, self._coalesced)

    to_sparse_coo = to_sparse

    def to_sparse_csr(self) -> SparseTensor:
        if self.sparse_dim() != 2 or self.dense_dim():
            raise UnsupportedError("the CSR layout is implemented for plain matrices only")
        merged = self.coalesce()
        return SparseTensor(merged._coordinates, merged._entries, self.shape, True, compressed=True)

    def to(self, *args: Any, **kwargs: Any) -> SparseTensor:
        return self._with(self._entries.to(*args, **kwargs))

    def type(self, dtype: Any) -> SparseTensor:
        return self._with(self._entries.type(dtype))

    def cpu(self) -> SparseTensor:
        return self.to("cpu")

    def cuda(self, *args: Any, **kwargs: Any) -> SparseTensor:
        return self._with(self._entries.cuda(*args, **kwargs))

    def double(self) -> SparseTensor:
        return self.to(paddle.float64)

    def float(self) -> SparseTensor:
        return self.to(paddle.float32)

    def long(self) -> SparseTensor:
        return self.to(paddle.int64)

    def detach(self) -> SparseTensor:
        return self._with(self._entries.detach())

    def clone(self) -> SparseTensor:
        copy = self._with(self._entries.clone())
        copy._coordinates = self._coordinates.clone()
        return copy

    def copy_(self, src: SparseTensor) -> SparseTensor:
        if not isinstance(src, SparseTensor) or (src.shape, src.layout) != (self.shape, self.layout):
            raise RuntimeError("a sparse tensor copies only from one of the same shape and layout")
        vars(self).update(vars(src.to(self.device, self.dtype).clone()))
        return self

    def transpose(self, dim0: int, dim1: int) -> SparseTensor:
        first, second = wrap_dim(dim0, self.dim()), wrap_dim(dim1, self.dim())
        if max(first, second) >= self.sparse_dim():
            raise RuntimeError("only the sparse dimensions of a sparse tensor can be transposed")
        order = list(range(self.dim()))
        order[first], order[second] = second, first
        coordinates = self._coordinates[order[: self.sparse_dim()]]
        return SparseTensor(coordinates, self._entries.clone(), [self.shape[axis] for axis in order], False)

    def t(self) -> SparseTensor:
        if self.dim() > 2:
            raise RuntimeError("t() needs at most 2 dimensions")
        return self.transpose(0, -1)

    def sum(self, dim: Any = None, *, dtype: Any = None) -> Any:
        """A dense result if no sparse dimension is left, and otherwise a sparse one."""
        entries = self._entries if dtype is None else cast(self._entries, dtype)
        if dim is None:
            return entries.sum(dtype=dtype)
        axes = {wrap_dim(axis, self.dim()) for axis in ([dim] if isinstance(dim, int) else dim)}
        if dense_axes := [axis - self.sparse_dim() + 1 for axis in axes if axis >= self.sparse_dim()]:
            entries = entries.sum(dense_axes, dtype=dtype)
        kept = [axis for axis in range(self.sparse_dim()) if axis not in axes]
        if not kept:
            return entries.sum(0, dtype=dtype)
        shape = [size for axis, size in enumerate(self.shape) if axis not in axes]
        return SparseTensor(self._coordinates[kept], entries, shape, False).coalesce()

    def _picked_from(self, dense: Tensor) -> Tensor:
        """The elements of `dense` at this tensor's entries."""
        return dense.expand(self.shape)[tuple(self._coordinates)]

    def add(self, other: Any) -> Any:
        if is_tensor(other):
            return other + self.to_dense()
        if not isinstance(other, SparseTensor) or (other.shape, other.sparse_dim()) != (self.shape, self.sparse_dim()):
            raise RuntimeError("a sparse tensor adds only to a dense tensor, or to a sparse one of the same shape")
        coordinates = rt.cat([self._coordinates, other._coordinates], 1)
        entries = rt.cat([self._entries, other._entries])
        return SparseTensor(coordinates, entries, self.shape, False, self.is_sparse_csr).coalesce()

    def mul(self, other: Any) -> SparseTensor:
        if isinstance(other, SparseTensor):
            raise UnsupportedError("the elementwise product of two sparse tensors is not implemented")
        return self._with(self._entries * (self._picked_from(other) if is_tensor(other) and other.ndim else other))

    def div(self, other: Any) -> SparseTensor:
        if not (isinstance(other, numbers.Number) or (is_tensor(other) and other.ndim == 0)):
            raise RuntimeError("a sparse tensor can only be divided by a scalar")
        return self._with(self._entries / other)

    def pow(self, exponent: Any) -> SparseTensor:
        if exponent == 0:
            raise RuntimeError("the zeroth power of a sparse tensor is dense")
        merged = self.coalesce()
        return merged._with(merged._entries**exponent)

    def neg(self) -> SparseTensor:
        return self._with(-self._entries)

    def sub(self, other: Any) -> Any:
        return self.add(-other)

    def matmul(self, other: Any) -> Any:
        return rt.matmul(self, other)

    def mm(self, mat2: Any) -> Any:
        return rt.mm(self, mat2)

    def __rsub__(self, other: Any) -> Any:
        return self.neg().add(other)

    def __rmatmul__(self, other: Any) -> Any:
        return rt.matmul(other, self)

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__, __truediv__, __pow__, __neg__, __matmul__ = sub, div, pow, neg, matmul

"""How a sparse tensor is held, and its conversions between layouts."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, native, sizes
from paddlify_rt._core.tensors import Sparse
from paddlify_rt._ops.sparse_entries import added_into, grouped, groups, ravel
from paddlify_rt._ops.sparse_layouts import Compression


class SparseStorage(Sparse):
    """`entries[k]` lies at `coordinates[:, k]`. Entries at the same place add up."""

    # paddle.jit asks every buffer for one.
    name = None
    # What the compressed indices were given as. They are kept as int64.
    _index_dtype = paddle.int64
    # In torch, a gradient at a position that is not stored still reaches the dense tensors that this one was made from.
    # This gives a dense tensor, of no meaningful value, whose gradient goes to them.
    _origin: Callable[[], Tensor] | None = None

    def __init__(
        self,
        coordinates: Tensor,
        entries: Tensor,
        shape: Sequence[int],
        coalesced: bool,
        compression: Compression | None = None,
    ) -> None:
        self._coordinates, self._entries = coordinates, entries
        self.shape = shape if type(shape) is rt.Size else rt.Size(shape)
        self._coalesced, self._compression = coalesced, compression

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not implemented for sparse tensors; call to_dense() first")

    def __repr__(self) -> str:
        return f"tensor(indices={self._coordinates}, values={self._entries}, size={tuple(self.shape)})"

    def __len__(self) -> int:
        return self.shape[0]

    layout = property(lambda self: self._compression.layout if self._compression else rt.sparse_coo)
    is_sparse = property(lambda self: self._compression is None)
    is_sparse_csr = property(lambda self: self.layout is rt.sparse_csr)
    dtype = property(lambda self: self._entries.dtype)
    device = property(lambda self: self._entries.device)
    is_cuda = property(lambda self: self._entries.is_cuda)
    ndim = property(lambda self: len(self.shape))
    data = property(lambda self: self.detach())
    # The axes that have coordinates: the sparse ones and, in a compressed layout, the batch.
    _indexed = property(lambda self: self.shape[: native.dims(self._coordinates)[0]])
    # Whether the entries are those of the coalesced COO tensor.
    _in_order = property(lambda self: self._coalesced and self.layout in (rt.sparse_coo, rt.sparse_csr))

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

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        if requires_grad != self.requires_grad:
            self._entries = self._entries.detach().requires_grad_(requires_grad)
            self._origin = None
        return self

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def sparse_dim(self) -> int:
        return 2 if self._compression else len(self._indexed)

    def dense_dim(self) -> int:
        return self.dim() - len(self._indexed)

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        return self.dtype.is_complex

    def is_coalesced(self) -> bool:
        return self._coalesced

    def _nnz(self) -> int:
        if self._compression is None:
            return sizes(self._entries)[0]
        return sizes(self._entries)[0] // max(math.prod(self._indexed[:-2] + self._compression.block), 1)

    def _indices(self) -> Tensor:
        return self._coordinates

    def _values(self) -> Tensor:
        return self._entries.detach()

    def indices(self) -> Tensor:
        if not self._coalesced or self._compression:
            raise RuntimeError("indices() needs a coalesced COO tensor; call coalesce() first")
        return self._coordinates

    def values(self) -> Tensor:
        if self._compression and (self._compression.blocked or native.dims(self._coordinates)[0] > 2):
            block = self._compression.block if self._compression.blocked else ()
            return self._entries.reshape(*self._indexed[:-2], self._nnz(), *block, *self._entries.shape[1:])
        if not (self._coalesced or self._compression):
            raise RuntimeError("values() needs a coalesced tensor; call coalesce() first")
        return self._entries

    def _compressed(self, by_rows: bool) -> Compression:
        if self._compression is None or self._compression.by_rows != by_rows:
            raise RuntimeError(f"expected a layout with compressed {'rows' if by_rows else 'columns'}: {self.layout}")
        return self._compression

    def crow_indices(self) -> Tensor:
        return self._compressed(True).starts(self._coordinates, self._indexed, self._index_dtype)

    def col_indices(self) -> Tensor:
        return self._compressed(True).places(self._coordinates, self._indexed, self._index_dtype)

    def ccol_indices(self) -> Tensor:
        return self._compressed(False).starts(self._coordinates, self._indexed, self._index_dtype)

    def row_indices(self) -> Tensor:
        return self._compressed(False).places(self._coordinates, self._indexed, self._index_dtype)

    def _live_origin(self) -> Callable[[], Tensor] | None:
        return self._origin if self._origin is not None and paddle.is_grad_enabled() and self.requires_grad else None

    def _with_origin(self, origin: Callable[[], Tensor] | None) -> Any:
        if origin is not None:
            self._origin = functools.cache(origin)
        return self

    def _following(self, source: SparseStorage, step: Callable[[Tensor], Tensor] | None = None) -> Any:
        """Records that this tensor is `source` after a linear step, which dense tensors can take too."""
        origin = source._live_origin()
        if step is None or origin is None:
            self._origin = origin
            return self
        return self._with_origin(lambda: step(origin()))

    def _with(self, entries: Tensor) -> Any:
        result = type(self)(self._coordinates.to(entries.device), entries, self.shape, self._coalesced)
        result._compression, result._index_dtype = self._compression, self._index_dtype
        return result

    def _become(self, other: SparseStorage) -> Any:
        self.__dict__ = dict(vars(other))
        return self

    def _cells(self) -> Tensor:
        return ravel(self._coordinates, self._indexed)

    def coalesce(self) -> Any:
        if self._coalesced:
            return self
        if self._compression:
            return self._compress(self._compression)
        coordinates, places = grouped(self._coordinates, self._indexed)
        entries = added_into(self._entries, places, sizes(coordinates)[1])
        return type(self)(coordinates, entries, self.shape, True)._following(self)

    def _compress(self, compression: Compression | None) -> Any:
        """The same tensor with each place stored once, in that compressed layout or else as COO."""
        if compression is None:
            return self._as_coo().coalesce()
        batch = compression.grid(self._indexed)[:-2]
        if compression.layout is rt.sparse_csr:
            ordered = self._as_coo().coalesce()
            coordinates, entries = ordered._coordinates, ordered._entries
        else:
            positions, area = compression.positions(self._coordinates, self._indexed), math.prod(compression.block)
            blocks, slots = groups(positions // area)
            coordinates = compression.elements(blocks, self._indexed)
            entries = added_into(self._entries, slots * area + positions % area, sizes(blocks)[0] * area)
        if batch and not exporting() and len(entries):
            counts = rt.bincount(ravel(coordinates, batch), minlength=math.prod(batch))
            if bool((counts != counts[0]).any()):
                raise RuntimeError("a compressed layout needs the same number of stored elements in every matrix")
        return type(self)(coordinates, entries, self.shape, True, compression)._following(self)

    def _as_coo(self) -> Any:
        return type(self)(self._coordinates, self._entries, self.shape, self._in_order)._following(self)

    def to_dense(self) -> Tensor:
        return added_into(self._entries, self._cells(), math.prod(self._indexed)).reshape(self.shape)

    def to_sparse(
        self, sparse_dim: int | None = None, *, layout: Any = None, blocksize: Any = None, dense_dim: int | None = None
    ) -> Any:
        if sparse_dim not in (None, self.sparse_dim()) or dense_dim not in (None, self.dense_dim()):
            raise RuntimeError("a conversion between sparse layouts cannot change which dimensions are sparse")
        if layout in (None, rt.sparse_coo) and blocksize is None:
            return self._compress(None) if self._compression else self
        compression = Compression.checked(layout, blocksize)
        return self if compression == self._compression else self._compress(compression)

    def to_sparse_coo(self) -> Any:
        return self.to_sparse()

    def to_sparse_csr(self, dense_dim: int | None = None) -> Any:
        return self.to_sparse(layout=rt.sparse_csr, dense_dim=dense_dim)

    def to_sparse_csc(self, dense_dim: int | None = None) -> Any:
        return self.to_sparse(layout=rt.sparse_csc, dense_dim=dense_dim)

    def to_sparse_bsr(self, blocksize: Any, dense_dim: int | None = None) -> Any:
        return self.to_sparse(layout=rt.sparse_bsr, blocksize=blocksize, dense_dim=dense_dim)

    def to_sparse_bsc(self, blocksize: Any, dense_dim: int | None = None) -> Any:
        return self.to_sparse(layout=rt.sparse_bsc, blocksize=blocksize, dense_dim=dense_dim)

    def to(self, *args: Any, **kwargs: Any) -> Any:
        moved = self._with(self._entries.to(*args, **kwargs))
        return moved._following(self, lambda origin: origin.to(*args, **kwargs))

    def detach(self) -> Any:
        return self._with(self._entries.detach())

    def clone(self) -> Any:
        copy = self._with(self._entries.clone())
        copy._coordinates = self._coordinates.clone()
        return copy._following(self)

    def copy_(self, src: Any) -> Any:
        if not isinstance(src, SparseStorage) or (src.shape, src.layout) != (self.shape, self.layout):
            raise RuntimeError("a sparse tensor copies only from one of the same shape and layout")
        return self._become(src.to(self.device, self.dtype).clone())

    def sparse_resize_and_clear_(self, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Any:
        if self._compression or sparse_dim + dense_dim != len(size):
            raise RuntimeError(f"expected a COO tensor, and {len(size)} dimensions in all for size {list(size)}")
        nothing = self._entries.new_zeros(0, *size[sparse_dim:])
        return self._become(type(self)(self._coordinates.new_zeros(sparse_dim, 0), nothing, size, True))

    def sparse_resize_(self, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Any:
        if self._compression or not self._nnz():
            return self.sparse_resize_and_clear_(size, sparse_dim, dense_dim)
        same_axes = (sparse_dim, dense_dim, len(size)) == (self.sparse_dim(), self.dense_dim(), self.dim())
        if not same_axes or any(new < old for new, old in zip(size, self.shape)):
            raise RuntimeError("a sparse tensor with entries can only grow, and keeps its dimensions")
        if list(size[sparse_dim:]) != list(self.shape[sparse_dim:]):
            raise UnsupportedError("the dense dimensions of a sparse tensor with entries cannot be resized")
        self.shape, self._origin = rt.Size(size), None
        return self

    def resize_as_sparse_(self, the_template: Any) -> Any:
        return self.sparse_resize_(the_template.shape, the_template.sparse_dim(), the_template.dense_dim())

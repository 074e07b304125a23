"""Sparse tensors, held as dense indices and values.

They are not Paddle's sparse tensors: handed to a dense operation, those can end the process. Paddle refuses an object
of this class with an exception, so whatever is not implemented here is loud. A function such as `transpose` whose
first operand is sparse goes to the method of its name.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, shape_args, wrap_dim
from paddlify_rt._ops.sparse_arithmetic import SparseArithmetic
from paddlify_rt._ops.sparse_entries import matches


class SparseTensor(SparseArithmetic):
    # NumPy scalars must leave arithmetic with a sparse tensor to this class.
    __array_ufunc__ = None

    def __bool__(self) -> bool:
        return bool(self.to_dense())

    def __eq__(self, other: object) -> bool:
        raise UnsupportedError("sparse tensors cannot be compared; call to_dense() first")

    __hash__ = object.__hash__

    T = property(lambda self: self.t())
    mT = property(lambda self: self.transpose(-2, -1))

    def permute(self, *axes: Any, dims: Any = None) -> SparseTensor:
        order, count = [wrap_dim(axis, self.dim()) for axis in dims or shape_args(axes)], len(self._indexed)
        if sorted(order) != list(range(self.dim())) or sorted(order[:count]) != list(range(count)):
            raise RuntimeError("a permutation of a sparse tensor keeps its sparse dimensions before the dense ones")
        entries = self._entries.permute(0, *(axis - count + 1 for axis in order[count:])).clone()
        result = SparseTensor(self._coordinates[order[:count]], entries, [self.shape[axis] for axis in order], False)
        result._following(self, lambda origin: origin.permute(order))
        if self._compression is None:
            return result
        swapped = order[count - 2 : count] == [count - 1, count - 2]
        return result._compress(self._compression.transposed() if swapped else self._compression)

    def transpose(self, dim0: int, dim1: int) -> SparseTensor:
        order = list(range(self.dim()))
        first, second = wrap_dim(dim0, self.dim()), wrap_dim(dim1, self.dim())
        order[first], order[second] = second, first
        return self.permute(order)

    def t(self) -> SparseTensor:
        if self.dim() > 2:
            raise RuntimeError("t() needs at most 2 dimensions")
        return self.transpose(0, -1)

    def index_select(self, dim: int, index: Tensor) -> SparseTensor:
        axis, shape = wrap_dim(dim, self.dim()), list(self.shape)
        if bool(((index < -shape[axis]) | (index >= shape[axis])).any()):
            raise IndexError(f"an index lies outside dimension {dim} of size {shape[axis]}")
        index = rt.where(index < 0, index + shape[axis], index).long()
        shape[axis] = len(index)
        if axis >= len(self._indexed):
            entries = self._entries.index_select(axis - len(self._indexed) + 1, index)
            return SparseTensor(self._coordinates, entries, shape, False)
        places, picked = matches(index, self._coordinates[axis])
        coordinates = self._coordinates[:, picked]
        coordinates[axis] = places
        return SparseTensor(coordinates, self._entries[picked], shape, False)

    def select(self, dim: int, index: int) -> Any:
        axis = wrap_dim(dim, self.dim())
        result = self.index_select(axis, self._coordinates.new_tensor([index])).sum(axis, dtype=self.dtype)
        # A matrix of a batch keeps its layout.
        in_batch = self._compression and axis < len(self._indexed) - 2
        return result._compress(self._compression) if in_batch else result

    def __getitem__(self, index: Any) -> Any:
        result = self
        for item in index if isinstance(index, tuple) else (index,):
            if not isinstance(item, numbers.Integral):
                raise UnsupportedError("a sparse tensor is indexed by integers only; use index_select")
            result = result.select(0, int(item))
        return result

    def unsqueeze(self, dim: int) -> SparseTensor:
        axis, count = wrap_dim(dim, self.dim() + 1), len(self._indexed)
        shape = [*self.shape[:axis], 1, *self.shape[axis:]]
        if axis > count:
            return SparseTensor(self._coordinates, self._entries.unsqueeze(axis - count + 1), shape, False)
        rows = self._coordinates
        return SparseTensor(
            rt.cat([rows[:axis], rows.new_zeros(1, rows.shape[1]), rows[axis:]]), self._entries, shape, False
        )

    def sum(self, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        """A dense result if no sparse dimension is left, and otherwise a sparse one."""
        if dtype is None and not (self.is_floating_point() or self.is_complex()):
            dtype = rt.int64
        entries, count = self._entries if dtype is None else cast(self._entries, dtype), len(self._indexed)
        if dim is None:
            return entries.sum(dtype=dtype).reshape([1] * self.dim() if keepdim else [])
        axes = {wrap_dim(axis, self.dim()) for axis in ([dim] if isinstance(dim, int) else dim)}
        if dense_axes := [axis - count + 1 for axis in axes if axis >= count]:
            entries = entries.sum(dense_axes, keepdim, dtype=dtype)
        if keepdim:
            coordinates = self._coordinates * self._coordinates.new_tensor([[a not in axes] for a in range(count)])
            shape = [1 if axis in axes else size for axis, size in enumerate(self.shape)]
            return SparseTensor(coordinates, entries, shape, False)._compress(self._compression)
        kept = [axis for axis in range(count) if axis not in axes]
        if not kept:
            return entries.sum(0, dtype=dtype)
        shape = [size for axis, size in enumerate(self.shape) if axis not in axes]
        return SparseTensor(self._coordinates[kept], entries, shape, False).coalesce()

    def pow(self, exponent: Any) -> SparseTensor:
        if exponent == 0:
            raise RuntimeError("the zeroth power of a sparse tensor is dense")
        merged = self.coalesce()
        return merged._with(merged._entries**exponent)

    def matmul(self, other: Any) -> Any:
        from paddlify_rt._ops.sparse_products import sparse_matmul  # which builds on this class

        return sparse_matmul(self, other)

    def _of_ranks(self, other: Any, *ranks: int) -> Any:
        if (self.ndim, other.ndim) != ranks:
            raise RuntimeError(f"this product needs tensors of {ranks[0]} and {ranks[1]} dimensions")
        return self.matmul(other)

    def mm(self, mat2: Any) -> Any:
        return self._of_ranks(mat2, 2, 2)

    def mv(self, vec: Tensor) -> Tensor:
        return self._of_ranks(vec, 2, 1)

    def bmm(self, mat2: Tensor) -> Tensor:
        return self._of_ranks(mat2, 3, 3)

    def smm(self, mat2: Tensor) -> SparseTensor:
        return rt.smm(self, mat2)

    def sspaddmm(self, mat1: Any, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> SparseTensor:
        return rt.sspaddmm(self, mat1, mat2, beta=beta, alpha=alpha)

    def __rmatmul__(self, other: Any) -> Any:
        return rt.matmul(other, self)

    def __neg__(self) -> SparseTensor:
        return self.neg()

    __pow__, __matmul__ = pow, matmul


def _on_entries(name: str, merge: bool) -> None:
    def method(self: SparseTensor, *args: Any, **kwargs: Any) -> SparseTensor:
        def step(tensor: Tensor) -> Tensor:
            return getattr(tensor, name)(*args, **kwargs)

        source = self.coalesce() if merge else self
        result = source._with(step(source._entries))
        return result if merge else result._following(self, step)

    setattr(SparseTensor, name, method)


# These distribute over entries at the same place, or are casts, for which torch leaves such entries apart too.
_LINEAR = "bfloat16 bool byte char conj cpu cuda double float half int long neg negative short type type_as"
# These take zero to zero.
_UNARY = (
    "abs asin asinh atan atanh ceil deg2rad erf erfinv expm1 floor frac isinf isnan log1p rad2deg relu round sgn sign "
    "sin sinh sqrt square tan tanh trunc"
)
for _name in (*_LINEAR.split(), *_UNARY.split()):
    _on_entries(_name, merge=_name in _UNARY.split())


def joined(parts: Sequence[Any], dim: int) -> SparseTensor:
    """`cat`. Along a dense dimension, each entry is widened with zeros."""
    if not all(isinstance(part, SparseTensor) and part.is_sparse for part in parts):
        raise RuntimeError("a sparse tensor joins only other sparse COO tensors")
    axis, shape = wrap_dim(dim, parts[0].ndim), list(parts[0].shape)
    if len({(part.shape[:axis], part.shape[axis + 1 :], part.sparse_dim()) for part in parts}) > 1:
        raise RuntimeError(f"shapes {[list(part.shape) for part in parts]} cannot be joined along dimension {dim}")
    shape[axis], start, coordinates, entries = sum(part.shape[axis] for part in parts), 0, [], []
    for part in parts:
        coordinates.append(part._coordinates.clone())
        entries.append(part._entries)
        if axis < part.sparse_dim():
            coordinates[-1][axis] += start
        else:
            margins = [0, 0] * (part.ndim - 1 - axis) + [start, shape[axis] - start - part.shape[axis]]
            entries[-1] = rt.nn.functional.pad(part._entries, margins)
        start += part.shape[axis]
    return SparseTensor(rt.cat(coordinates, 1), rt.cat(entries), shape, False)

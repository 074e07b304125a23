"""Sums, products and quotients of sparse tensors, which store the entries that torch's do on the CPU."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, is_tensor, native, sizes
from paddlify_rt._core.dtypes import BOOL, COMPLEX, FLOAT, KIND, check_can_cast, promote_types
from paddlify_rt._core.gradients import with_gradient_of
from paddlify_rt._core.tensors import Eager
from paddlify_rt._ops.sparse_entries import added_into, found, grouped, taken
from paddlify_rt._ops.sparse_merging import Entries, Operation, merged
from paddlify_rt._ops.sparse_storage import SparseStorage


class SparseArithmetic(SparseStorage):
    def add(self, other: Any, *, alpha: Any = 1, out: Any = None) -> Any:
        if is_tensor(other):
            return _written(out, rt.add(self._dense_term(), other, alpha=alpha))
        return _written(out, _sum(self, other, _checked_alpha(alpha, self, other)))

    def sub(self, other: Any, *, alpha: Any = 1, out: Any = None) -> Any:
        if is_tensor(other):
            return _written(out, rt.sub(self._dense_term(), other, alpha=alpha))
        alpha = _checked_alpha(alpha, self, other)
        if paddle.bool in (self.dtype, other.dtype):
            raise RuntimeError("boolean tensors cannot be subtracted")
        return _written(out, _sum(self, other, -alpha))

    def mul(self, other: Any, *, out: Any = None) -> Any:
        if not isinstance(other, SparseStorage):
            factor = self._picked_from(other) if is_tensor(other) and other.ndim else other
            return _written(out, self._with(self._entries * factor)._following(self, lambda origin: origin * other))
        if (self.ndim == 0) == (other.ndim == 0):
            return _written(out, _product(self, other))
        scalar, rest = (self, other) if other.ndim else (other, self)
        return rest.mul(scalar.to_dense(), out=out)

    def div(self, other: Any, *, rounding_mode: str | None = None, out: Any = None) -> Any:
        if isinstance(other, SparseStorage):
            return _written(out, _quotient(self, other, rounding_mode))
        if not (isinstance(other, numbers.Number) or (is_tensor(other) and other.ndim == 0)):
            raise RuntimeError("a sparse tensor can only be divided by a scalar, or by a sparse tensor of its shape")
        if rounding_mode is None:
            return _written(out, self._with(self._entries / other)._following(self, lambda origin: origin / other))
        whole = self.coalesce()
        return _written(out, whole._with(rt.div(whole._entries, other, rounding_mode=rounding_mode)))

    def floor_divide(self, other: Any, *, out: Any = None) -> Any:
        return self.div(other, rounding_mode="floor", out=out)

    def add_(self, other: Any, *, alpha: Any = 1) -> Any:
        return self.add(other, alpha=alpha, out=self)

    def sub_(self, other: Any, *, alpha: Any = 1) -> Any:
        return self.sub(other, alpha=alpha, out=self)

    def mul_(self, other: Any) -> Any:
        return self.mul(other, out=self)

    def div_(self, other: Any, *, rounding_mode: str | None = None) -> Any:
        result = self.div(other, rounding_mode=rounding_mode)
        # As in torch, this alone shows in an earlier `values()`.
        if result._coordinates is not self._coordinates or result.requires_grad or exporting():
            return _written(self, result)
        check_can_cast(result.dtype, self.dtype)
        self._entries.copy_(result._entries)
        return self

    def _picked_from(self, dense: Tensor) -> Tensor:
        """The elements of `dense` at this tensor's entries."""
        if dense.ndim > self.dim():
            raise UnsupportedError("a sparse tensor cannot be broadcast")
        shape = [1] * (self.dim() - dense.ndim) + list(sizes(dense))
        known = [(size, own) for size, own in zip(shape, self.shape) if isinstance(size, int) and isinstance(own, int)]
        if any(size not in (1, own) for size, own in known):
            raise RuntimeError(f"shape {shape} cannot be broadcast to the sparse {list(self.shape)}")
        # Not by expanding `dense`, which would take the memory of the whole shape.
        return dense.reshape(shape)[tuple(row * (size > 1) for row, size in zip(self._coordinates, shape))]

    def _dense_term(self) -> Tensor:
        dense, origin = self.to_dense(), self._live_origin()
        if origin is None:
            return dense
        stored = self._with(rt.ones_like(self._entries, dtype=paddle.bool)).to_dense()
        return with_gradient_of(dense, rt.where(stored, dense, origin()))

    def __radd__(self, other: Any) -> Any:
        return self.add(other)

    def __rsub__(self, other: Any) -> Any:
        return self.mul(-1).add(other)

    def __rtruediv__(self, other: Any) -> Any:
        raise RuntimeError("only a sparse tensor can be divided by a sparse tensor; call to_dense() first")

    __add__, __iadd__ = add, add_
    subtract = __sub__ = sub
    subtract_ = __isub__ = sub_
    multiply = __mul__ = __rmul__ = mul
    multiply_ = __imul__ = mul_
    divide = true_divide = __truediv__ = div
    divide_ = true_divide_ = __itruediv__ = div_
    __floordiv__ = floor_divide


def _written(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if out.layout != result.layout:
        raise RuntimeError(f"a result of layout {result.layout} cannot be written to a tensor of layout {out.layout}")
    if is_tensor(out):
        return rt.mul(result, 1, out=out)
    check_can_cast(result.dtype, out.dtype)
    return out._become(result.to(out.dtype))


def _checked_alpha(alpha: Any, left: Any, right: Any) -> Any:
    if not isinstance(right, SparseStorage):
        raise RuntimeError("a number cannot be added to a sparse tensor; call to_dense() first")
    if type(alpha) is int or (is_tensor(alpha) and exporting()):
        return alpha
    alpha, kind = alpha.item() if hasattr(alpha, "item") else alpha, KIND[promote_types(left.dtype, right.dtype)]
    if kind < {float: FLOAT, complex: COMPLEX}.get(type(alpha), BOOL) or (type(alpha) is bool and kind != BOOL):
        raise RuntimeError(f"alpha={alpha} does not suit a sum of {left.dtype} and {right.dtype}")
    return alpha


def _is_empty(tensor: Any) -> bool:
    return native.dims(tensor._entries)[0] == 0


def _alike(left: Any, right: Any) -> bool:
    """The usual case, which needs no preparing."""
    first, second = left._entries, right._entries
    return (
        isinstance(first, Eager)
        and isinstance(second, Eager)
        and first.dtype is second.dtype
        and tuple(left.shape) == tuple(right.shape)
        and len(native.eager_shape(first)) == len(native.eager_shape(second))
        and (left._compression is None or left._in_order)
        and (right._compression is None or right._in_order)
        and first.place._equals(second.place)
    )


def _operands(left: Any, right: Any, broadcast: bool = False, floating: bool = False) -> list[Any]:
    """Both as COO tensors, or CSR ones in the same order, of one dtype and with the same sparse axes."""
    if _alike(left, right) and not (floating and KIND[left.dtype] < FLOAT):
        return [left, right]
    mismatch = left.shape != right.shape
    if not mismatch and len(left._indexed) != len(right._indexed) and (_is_empty(left) or _is_empty(right)):
        # Without entries, any axes may count as the sparse ones.
        model, blank = (left, right) if _is_empty(right) else (right, left)
        blank = type(model)(model._coordinates[:, :0], cast(model._entries[:0], blank.dtype), model.shape, True)
        left, right = (model, blank) if model is left else (blank, model)
    if left._indexed != right._indexed or left.ndim != right.ndim or (mismatch and not broadcast):
        described = [f"{list(side.shape)} with {side.dense_dim()} dense axes" for side in (left, right)]
        raise RuntimeError(f"sparse tensors of shape {described[0]} and {described[1]} do not match")
    first, second = left._entries, right._entries
    if isinstance(first, Eager) and isinstance(second, Eager) and not first.place._equals(second.place):
        raise RuntimeError(f"expected sparse tensors on one device, got {left.device} and {right.device}")
    dtype = first.dtype if first.dtype is second.dtype else promote_types(first.dtype, second.dtype)
    dtype = rt.get_default_dtype() if floating and KIND[dtype] < FLOAT else dtype
    sides = [side._compress(None) if side._compression else side for side in (left, right)]
    return [side if side.dtype is dtype else side.to(dtype) for side in sides]


def _listed(tensor: Any) -> Entries:
    return Entries(tensor._coordinates, tensor._entries, tensor._coalesced)


def _tensor(left: Any, shape: Sequence[int], entries: Entries) -> Any:
    """In the layout of `left`."""
    coordinates, values, coalesced = entries
    if left._compression is None or (coalesced and left.is_sparse_csr and native.dims(coordinates)[0] == 2):
        return type(left)(coordinates, values, shape, coalesced, left._compression)
    return type(left)(coordinates, values, shape, coalesced)._compress(left._compression)


def _unstored_part(operand: Any, coordinates: Tensor, factors: Tensor) -> Tensor:
    """`factors` times the origin of `operand` at those coordinates where it stores nothing, and zero at the others."""
    absent = found(coordinates, operand.coalesce()._coordinates, operand._indexed) < 0
    picked = operand._origin()[tuple(coordinates)]
    return rt.where(absent.reshape(-1, *[1] * operand.dense_dim()), picked, 0) * factors


def _joint_origin(*terms: tuple[Any, Callable[[], Any]]) -> Callable[[], Tensor] | None:
    """The origin of a result, from each operand with the factor that its gradient takes."""
    live = [(origin, factor) for operand, factor in terms if (origin := operand._live_origin()) is not None]
    return (lambda: sum(origin() * factor() for origin, factor in live)) if live else None


def _sum(left: Any, right: Any, alpha: Any) -> Any:
    a, b = _operands(left, right)
    alpha = bool(alpha) if a.dtype is paddle.bool else alpha
    coordinates, values, coalesced = merged(_listed(a), _listed(b), a._indexed, Operation.ADD, alpha)
    if not coalesced:
        coalesced = a._coalesced if _is_empty(b) else b._coalesced and _is_empty(a)
    for operand, factor in ((a, 1), (b, alpha)):
        if operand._live_origin() is not None:
            # Entries at one position all get its gradient, which must reach the origin once.
            places = grouped(coordinates, a._indexed)[1]
            ones = values.new_ones(len(places), *[1] * a.dense_dim())
            shares = factor / taken(added_into(ones, places, len(places)), places)
            values = with_gradient_of(values, values + _unstored_part(operand, coordinates, shares))
    result = _tensor(left, a.shape, Entries(coordinates, values, coalesced))
    result._index_dtype = left._index_dtype
    if a._origin is None and b._origin is None:
        return result
    return result._with_origin(_joint_origin((a, lambda: 1), (b, lambda: alpha)))


def _keeper_and_other(a: Any, b: Any) -> tuple[Any, Any]:
    """The factor whose entries torch keeps where it does not intersect the two lists, and the one that it searches."""
    if a._coalesced != b._coalesced:
        return (b, a) if a._coalesced else (a, b)
    return (b, a) if native.dims(a._entries)[0] >= native.dims(b._entries)[0] else (a, b)


def _product(left: Any, right: Any) -> Any:
    a, b = _operands(left, right, broadcast=True)
    same_shape = a.shape == b.shape
    if same_shape and (_is_empty(a) or _is_empty(b)):
        entries = Entries(a._coordinates[:, :0], a._entries[:0] * b._entries[:0], True)
    elif same_shape and a._coalesced and b._coalesced:
        entries = merged(_listed(a), _listed(b), a._indexed, Operation.MULTIPLY)
    else:
        keeper, searched = _keeper_and_other(a, b)
        searched = searched.coalesce()
        places = found(keeper._coordinates, searched._coordinates, a._indexed)
        # An entry without a partner becomes zero, even an infinite one.
        partnered = rt.where((places >= 0).reshape(-1, *[1] * a.dense_dim()), keeper._entries, False)
        values = partnered * taken(searched._entries, places)
        if searched._live_origin() is not None:
            values = with_gradient_of(values, values + _unstored_part(searched, keeper._coordinates, keeper._entries))
        entries = Entries(keeper._coordinates, values, keeper._coalesced)
    result = _tensor(left, a.shape if same_shape else [*a._indexed, *sizes(entries.values)[1:]], entries)
    if a._origin is None and b._origin is None:
        return result
    # Copies, since a write in place changes what an operand holds.
    return result._with_origin(_joint_origin((a, b._as_coo().to_dense), (b, a._as_coo().to_dense)))


def _quotient(left: Any, right: Any, rounding_mode: str | None) -> Any:
    a, b = (side.coalesce() for side in _operands(left, right, floating=rounding_mode is None))
    entries = merged(_listed(a), _listed(b), a._indexed, Operation.DIVIDE, rounding_mode=rounding_mode)
    result = _tensor(left, a.shape, entries)
    result._index_dtype = left._index_dtype
    return result

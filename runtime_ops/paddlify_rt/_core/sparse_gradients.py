"""Which cells of a gradient torch would have stored.

`.grad` is always dense here. An optimizer for sparse gradients must still tell a stored zero from a missing one, so
a tensor keeps a mask of the stored cells, over as many leading axes as the gradient has sparse ones.
"""

from __future__ import annotations

import functools
from typing import Any

import paddle

from . import native
from .tensors import Sparse, Tensor, exporting, notes

_MASK, _IN_PASS = "_rt_stored_gradient", "_rt_gathering_gradient"


def stored_cells(tensor: Tensor) -> Tensor | None:
    """None if torch's gradient would be dense."""
    return notes(tensor).get(_MASK)


def _blank(tensor: Tensor, axes: int) -> Tensor:
    return tensor.new_zeros(list(native.dims(tensor))[:axes], dtype=paddle.bool)


def cells_of(gradient: Any) -> Tensor:
    mask = gradient._indices().new_zeros(gradient.shape[: gradient.sparse_dim()], dtype=paddle.bool)
    mask[tuple(gradient._indices())] = True
    return mask


def assigned(tensor: Tensor, gradient: Any) -> Tensor | None:
    """The dense form of what is being assigned to `tensor.grad`."""
    records = notes(tensor)
    records.pop(_MASK, None)
    records.pop(_IN_PASS, None)
    if not isinstance(gradient, Sparse):
        return gradient
    records[_MASK] = cells_of(gradient)
    return gradient.to_dense()  # type: ignore[attr-defined]


def zeroed(tensor: Tensor) -> None:
    if (mask := stored_cells(tensor)) is not None:
        notes(tensor)[_MASK] = _blank(tensor, mask.ndim)


def _store_rows(table: Tensor, indices: Tensor, gradient: Tensor) -> None:
    records, earlier = notes(table), native.get_grad(table)
    if _IN_PASS not in records:
        # The table's gradient grows only after every look-up of this pass has come here.
        records[_IN_PASS] = True
        paddle.base.core.eager._add_backward_final_hook(lambda: records.pop(_IN_PASS, None))
        if _MASK not in records or earlier is None or not bool(earlier.any()):
            records[_MASK] = _blank(table, 1)
    records[_MASK][indices] = True


def track_lookup(table: Tensor, indices: Tensor, rows: Tensor) -> None:
    """A backward pass through `rows` stores the table's gradient at `indices`."""
    if not exporting():
        rows._register_grad_hook(functools.partial(_store_rows, table, indices.flatten().clone()))

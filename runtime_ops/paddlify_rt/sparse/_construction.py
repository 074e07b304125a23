"""The old constructors, matrices from diagonals, and the switch for checks."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, shape_args
from paddlify_rt._ops.sparse import sparse_coo_tensor
from paddlify_rt._ops.sparse_tensor import SparseTensor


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
HalfTensor = _LegacyType("HalfTensor", (), {"dtype": paddle.float16})
BFloat16Tensor = _LegacyType("BFloat16Tensor", (), {"dtype": paddle.bfloat16})
ShortTensor = _LegacyType("ShortTensor", (), {"dtype": paddle.int16})
CharTensor = _LegacyType("CharTensor", (), {"dtype": paddle.int8})
ByteTensor = _LegacyType("ByteTensor", (), {"dtype": paddle.uint8})


def spdiags(diagonals: Tensor, offsets: Tensor, shape: Sequence[int], layout: Any = None) -> SparseTensor:
    """Each element of `diagonals` stays in its column."""
    diagonals, offsets = rt.atleast_2d(diagonals), rt.atleast_1d(offsets)
    if diagonals.ndim != 2 or len(shape) != 2 or offsets.shape != diagonals.shape[:1]:
        raise RuntimeError("spdiags needs the shape of a matrix, and one offset for each row of diagonals")
    if len(rt.unique(offsets)) != len(offsets):
        raise RuntimeError("spdiags: an offset appears more than once")
    columns = rt.arange(diagonals.shape[1], device=diagonals.device).expand(diagonals.shape)
    rows = columns - offsets.unsqueeze(1)
    inside = (rows >= 0) & (rows < shape[0]) & (columns < shape[1])
    result = SparseTensor(rt.stack([rows[inside], columns[inside]]), diagonals[inside], shape, False)
    return result.to_sparse(layout=layout)


class check_sparse_tensor_invariants:
    """Keeps torch's switch. The bounds of indices are checked whichever way it stands."""

    _enabled = False

    def __init__(self, enable: bool = True) -> None:
        self._wanted = bool(enable)
        self._earlier: list[bool] = []

    @staticmethod
    def is_enabled() -> bool:
        return check_sparse_tensor_invariants._enabled

    @staticmethod
    def enable() -> None:
        check_sparse_tensor_invariants._enabled = True

    @staticmethod
    def disable() -> None:
        check_sparse_tensor_invariants._enabled = False

    def __enter__(self) -> None:
        self._earlier.append(self.is_enabled())
        check_sparse_tensor_invariants._enabled = self._wanted

    def __exit__(self, *exception: object) -> None:
        check_sparse_tensor_invariants._enabled = self._earlier.pop()

    def __call__(self, mth: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(mth)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return mth(*args, **kwargs)

        return call

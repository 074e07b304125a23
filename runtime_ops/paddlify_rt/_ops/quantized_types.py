"""The dtypes of quantized tensors, and the schemes that relate their integers to real numbers."""

from __future__ import annotations

import paddle

from .._core.dtypes import ITEM_SIZE
from .._core.tensors import DType
from .layouts import _Constant

__all__ = [
    "per_channel_affine", "per_channel_affine_float_qparams", "per_channel_symmetric", "per_tensor_affine",
    "per_tensor_symmetric", "qint8", "qint32", "qscheme", "quint8",
]  # fmt: skip


class QuantizedDType(_Constant):
    """Not one of Paddle's dtypes, so whatever cannot make a quantized tensor refuses it."""

    is_floating_point = is_complex = False

    def __init__(self, name: str, stored_as: DType) -> None:
        super().__init__(name)
        self.stored_as, self.itemsize = stored_as, ITEM_SIZE[stored_as]


class qscheme(_Constant):
    """Whether a scale belongs to a tensor or to a channel, and whether zero lies in the middle of the range."""


qint8 = QuantizedDType("qint8", paddle.int8)
quint8 = QuantizedDType("quint8", paddle.uint8)
qint32 = QuantizedDType("qint32", paddle.int32)
BY_STORAGE = {dtype.stored_as: dtype for dtype in (qint8, quint8, qint32)}

per_tensor_affine = qscheme("per_tensor_affine")
per_tensor_symmetric = qscheme("per_tensor_symmetric")
per_channel_affine = qscheme("per_channel_affine")
per_channel_symmetric = qscheme("per_channel_symmetric")
per_channel_affine_float_qparams = qscheme("per_channel_affine_float_qparams")

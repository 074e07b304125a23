"""Annotation aliases for layer arguments that take a number or one number per axis."""

from __future__ import annotations

from typing import Optional, TypeVar, Union

import paddle

__all__ = [
    "_maybe_indices_t", "_ratio_2_t", "_ratio_3_t", "_ratio_any_t", "_size_1_t", "_size_2_opt_t", "_size_2_t",
    "_size_3_opt_t", "_size_3_t", "_size_4_t", "_size_5_t", "_size_6_t", "_size_any_opt_t", "_size_any_t",
    "_tensor_list_t",
]  # fmt: skip

_T = TypeVar("_T")
_PerAxis = Union[_T, tuple[_T, ...]]
_PerTwoAxes = Union[_T, tuple[_T, _T]]
_PerThreeAxes = Union[_T, tuple[_T, _T, _T]]

_size_any_t = _PerAxis[int]
_size_1_t = Union[int, tuple[int]]
_size_2_t = _PerTwoAxes[int]
_size_3_t = _PerThreeAxes[int]
_size_4_t = Union[int, tuple[int, int, int, int]]
_size_5_t = Union[int, tuple[int, int, int, int, int]]
_size_6_t = Union[int, tuple[int, int, int, int, int, int]]
_size_any_opt_t = _PerAxis[Optional[int]]
_size_2_opt_t = _PerTwoAxes[Optional[int]]
_size_3_opt_t = _PerThreeAxes[Optional[int]]
_ratio_any_t = _PerAxis[float]
_ratio_2_t = _PerTwoAxes[float]
_ratio_3_t = _PerThreeAxes[float]
_tensor_list_t = _PerAxis[paddle.Tensor]
_maybe_indices_t = _PerTwoAxes[paddle.Tensor]

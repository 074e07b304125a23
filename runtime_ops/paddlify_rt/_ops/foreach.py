"""The `_foreach_*` functions: one operation over parallel lists of tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, write

__all__ = [
    "_foreach_abs",
    "_foreach_abs_",
    "_foreach_acos",
    "_foreach_acos_",
    "_foreach_add",
    "_foreach_add_",
    "_foreach_addcdiv",
    "_foreach_addcdiv_",
    "_foreach_addcmul",
    "_foreach_addcmul_",
    "_foreach_asin",
    "_foreach_asin_",
    "_foreach_atan",
    "_foreach_atan_",
    "_foreach_ceil",
    "_foreach_ceil_",
    "_foreach_clamp_max",
    "_foreach_clamp_max_",
    "_foreach_clamp_min",
    "_foreach_clamp_min_",
    "_foreach_clone",
    "_foreach_copy_",
    "_foreach_cos",
    "_foreach_cos_",
    "_foreach_cosh",
    "_foreach_cosh_",
    "_foreach_div",
    "_foreach_div_",
    "_foreach_erf",
    "_foreach_erf_",
    "_foreach_erfc",
    "_foreach_erfc_",
    "_foreach_exp",
    "_foreach_exp_",
    "_foreach_expm1",
    "_foreach_expm1_",
    "_foreach_floor",
    "_foreach_floor_",
    "_foreach_frac",
    "_foreach_frac_",
    "_foreach_lerp",
    "_foreach_lerp_",
    "_foreach_lgamma",
    "_foreach_lgamma_",
    "_foreach_log",
    "_foreach_log10",
    "_foreach_log10_",
    "_foreach_log1p",
    "_foreach_log1p_",
    "_foreach_log2",
    "_foreach_log2_",
    "_foreach_log_",
    "_foreach_max",
    "_foreach_maximum",
    "_foreach_maximum_",
    "_foreach_minimum",
    "_foreach_minimum_",
    "_foreach_mul",
    "_foreach_mul_",
    "_foreach_neg",
    "_foreach_neg_",
    "_foreach_norm",
    "_foreach_pow",
    "_foreach_pow_",
    "_foreach_reciprocal",
    "_foreach_reciprocal_",
    "_foreach_round",
    "_foreach_round_",
    "_foreach_rsqrt",
    "_foreach_rsqrt_",
    "_foreach_sigmoid",
    "_foreach_sigmoid_",
    "_foreach_sign",
    "_foreach_sign_",
    "_foreach_sin",
    "_foreach_sin_",
    "_foreach_sinh",
    "_foreach_sinh_",
    "_foreach_sqrt",
    "_foreach_sqrt_",
    "_foreach_sub",
    "_foreach_sub_",
    "_foreach_tan",
    "_foreach_tan_",
    "_foreach_tanh",
    "_foreach_tanh_",
    "_foreach_trunc",
    "_foreach_trunc_",
    "_foreach_zero_",
]


def _rows(*operands: Any) -> Iterator[tuple[Any, ...]]:
    """The operands of each call. Lists are read in step, and anything else is repeated."""
    lengths = {len(operand) for operand in operands if isinstance(operand, (list, tuple))}
    if len(lengths) != 1 or 0 in lengths:
        raise RuntimeError(
            f"a foreach function takes lists of one length above zero, but got lengths {sorted(lengths)}"
        )
    (count,) = lengths
    return zip(*(operand if isinstance(operand, (list, tuple)) else [operand] * count for operand in operands))


def _pair(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The out-of-place and in-place list forms of a function."""

    def mapped(*operands: Any, **options: Any) -> tuple[Tensor, ...]:
        function = getattr(rt, name)
        return tuple(function(*row, **options) for row in _rows(*operands))

    def in_place(tensors: Sequence[Tensor], *operands: Any, **options: Any) -> Sequence[Tensor]:
        for tensor, *others in _rows(tensors, *operands):
            getattr(tensor, name + "_")(*others, **options)
        return tensors

    return mapped, in_place


def _bound_pair(elementwise: str, clamp: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """As `_pair`, for a bound that may be a tensor or a number."""

    def mapped(tensors: Sequence[Tensor], bounds: Any) -> tuple[Tensor, ...]:
        return tuple(
            getattr(rt, elementwise if is_tensor(bound) else clamp)(x, bound) for x, bound in _rows(tensors, bounds)
        )

    def in_place(tensors: Sequence[Tensor], bounds: Any) -> Sequence[Tensor]:
        for tensor, result in zip(tensors, mapped(tensors, bounds)):
            write(tensor, result)
        return tensors

    return mapped, in_place


def _weighted_pair(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """As `_pair`, for functions whose weight is one number, a list of them or a vector."""

    def apply(method: str, tensors: Any, first: Any, second: Any, weights: Any) -> tuple[Tensor, ...]:
        rows = _rows(tensors, first, second, weights.tolist() if is_tensor(weights) else weights)
        return tuple(getattr(x, method)(a, b, value=weight) for x, a, b, weight in rows)

    def mapped(self: Any, tensor1: Any, tensor2: Any, value: Any = 1, *, scalars: Any = None) -> tuple[Tensor, ...]:
        return apply(name, self, tensor1, tensor2, value if scalars is None else scalars)

    def in_place(self: Any, tensor1: Any, tensor2: Any, value: Any = 1, *, scalars: Any = None) -> Sequence[Tensor]:
        apply(name + "_", self, tensor1, tensor2, value if scalars is None else scalars)
        return self

    return mapped, in_place


def _foreach_lerp(self: Sequence[Tensor], tensors1: Sequence[Tensor], weight: Any) -> tuple[Tensor, ...]:
    return tuple(rt.lerp(*row) for row in _rows(self, tensors1, weight))


def _foreach_lerp_(self: Sequence[Tensor], tensors1: Sequence[Tensor], weight: Any) -> Sequence[Tensor]:
    for tensor, end, share in _rows(self, tensors1, weight):
        tensor.lerp_(end, share)
    return self


def _foreach_copy_(self: Sequence[Tensor], src: Sequence[Tensor], non_blocking: bool = False) -> Sequence[Tensor]:
    for tensor, source in _rows(self, src):
        tensor.copy_(source, non_blocking)
    return self


def _foreach_norm(self: Sequence[Tensor], ord: float = 2, dtype: Any = None) -> tuple[Tensor, ...]:
    return tuple(rt.linalg.vector_norm(tensor, ord, dtype=dtype) for (tensor,) in _rows(self))


_foreach_clone = _pair("clone")[0]
_foreach_max = _pair("max")[0]
_foreach_zero_ = _pair("zero")[1]
_foreach_maximum, _foreach_maximum_ = _foreach_clamp_min, _foreach_clamp_min_ = _bound_pair("maximum", "clamp_min")
_foreach_minimum, _foreach_minimum_ = _foreach_clamp_max, _foreach_clamp_max_ = _bound_pair("minimum", "clamp_max")
_foreach_addcdiv, _foreach_addcdiv_ = _weighted_pair("addcdiv")
_foreach_addcmul, _foreach_addcmul_ = _weighted_pair("addcmul")
_foreach_abs, _foreach_abs_ = _pair("abs")
_foreach_acos, _foreach_acos_ = _pair("acos")
_foreach_add, _foreach_add_ = _pair("add")
_foreach_asin, _foreach_asin_ = _pair("asin")
_foreach_atan, _foreach_atan_ = _pair("atan")
_foreach_ceil, _foreach_ceil_ = _pair("ceil")
_foreach_cos, _foreach_cos_ = _pair("cos")
_foreach_cosh, _foreach_cosh_ = _pair("cosh")
_foreach_div, _foreach_div_ = _pair("div")
_foreach_erf, _foreach_erf_ = _pair("erf")
_foreach_erfc, _foreach_erfc_ = _pair("erfc")
_foreach_exp, _foreach_exp_ = _pair("exp")
_foreach_expm1, _foreach_expm1_ = _pair("expm1")
_foreach_floor, _foreach_floor_ = _pair("floor")
_foreach_frac, _foreach_frac_ = _pair("frac")
_foreach_lgamma, _foreach_lgamma_ = _pair("lgamma")
_foreach_log, _foreach_log_ = _pair("log")
_foreach_log10, _foreach_log10_ = _pair("log10")
_foreach_log1p, _foreach_log1p_ = _pair("log1p")
_foreach_log2, _foreach_log2_ = _pair("log2")
_foreach_mul, _foreach_mul_ = _pair("mul")
_foreach_neg, _foreach_neg_ = _pair("neg")
_foreach_pow, _foreach_pow_ = _pair("pow")
_foreach_reciprocal, _foreach_reciprocal_ = _pair("reciprocal")
_foreach_round, _foreach_round_ = _pair("round")
_foreach_rsqrt, _foreach_rsqrt_ = _pair("rsqrt")
_foreach_sigmoid, _foreach_sigmoid_ = _pair("sigmoid")
_foreach_sign, _foreach_sign_ = _pair("sign")
_foreach_sin, _foreach_sin_ = _pair("sin")
_foreach_sinh, _foreach_sinh_ = _pair("sinh")
_foreach_sqrt, _foreach_sqrt_ = _pair("sqrt")
_foreach_sub, _foreach_sub_ = _pair("sub")
_foreach_tan, _foreach_tan_ = _pair("tan")
_foreach_tanh, _foreach_tanh_ = _pair("tanh")
_foreach_trunc, _foreach_trunc_ = _pair("trunc")

"""The autocast switches of each thread, and torch's rules for the CPU. On a GPU, Paddle's own rules apply."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable, TypeVar

import paddle

from .devices import on_cpu
from .dtypes import cast
from .tensors import TENSOR_TYPES, DType

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_DTYPES = {"cpu": paddle.bfloat16, "cuda": paddle.float16, "xpu": paddle.float16, "mps": paddle.float16}
_ELIGIBLE = (paddle.float32, paddle.bfloat16, paddle.float16)


class _State(threading.local):
    def __init__(self) -> None:
        self.enabled = dict.fromkeys(DEFAULT_DTYPES, False)
        self.dtypes = dict(DEFAULT_DTYPES)
        self.cache_enabled = True
        self.nesting = 0


state = _State()


def active() -> bool:
    """Whether CPU operations are being cast."""
    return state.enabled["cpu"]


def _eligible(value: Any) -> bool:
    return isinstance(value, TENSOR_TYPES) and value.dtype in _ELIGIBLE and on_cpu(value)


def _rule(choose: Callable[[list[Any]], DType | None]) -> Callable[[Function], Function]:
    """A decorator: under autocast the operands take the dtype chosen for them, and nothing inside is cast again."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            enabled = state.enabled
            if not enabled["cpu"]:
                return function(*args, **kwargs)
            dtype = choose([*args, *kwargs.values()])
            if dtype is not None and kwargs.get("out") is None:
                args = tuple(cast(value, dtype) if _eligible(value) else value for value in args)
                kwargs = {key: cast(value, dtype) if _eligible(value) else value for key, value in kwargs.items()}
            enabled["cpu"] = False
            try:
                return function(*args, **kwargs)
            finally:
                enabled["cpu"] = True

        return call  # type: ignore[return-value]

    return decorate


def _widest(operands: list[Any]) -> DType | None:
    return paddle.float32 if any(_eligible(value) and value.dtype is paddle.float32 for value in operands) else None


low_precision = _rule(lambda _: state.dtypes["cpu"])
full_precision = _rule(lambda _: paddle.float32)
uncast = _rule(lambda _: None)

# Operations declared with `op`, by name. `cat` and `stack` promote their operands anyway.
_RULES = {
    name: rule
    for rule, names in (
        (low_precision, "addbmm addmm baddbmm bmm matmul mm prelu vecdot"),
        (
            full_precision,
            "cholesky cholesky_ex cholesky_inverse cholesky_solve cond eig eigh eigvals eigvalsh fft fft2 fftn "
            "geqrf hfft householder_product ifft ifft2 ifftn ihfft inv inv_ex inverse irfft irfft2 irfftn lstsq "
            "lu_solve matrix_rank matrix_sqrth nanquantile orgqr ormqr pinverse polar prod qr quantile rfft rfft2 "
            "rfftn solve stft svd svdvals tensorinv tensorsolve trace triangular_solve view_as_complex",
        ),
        (_rule(_widest), "index_copy"),
        # One kernel in torch, and built here on products that must not be cast.
        (
            uncast,
            "addmv addr det dot istft ldl_factor ldl_factor_ex ldl_solve logdet lu lu_factor lu_factor_ex matrix_exp "
            "mv slogdet solve_ex solve_triangular vdot",
        ),
    )
    for name in names.split()
}


def governed(name: str, function: Function, in_place: bool = False) -> Function:
    """`function` under the rule of the operation `name`, if it has one. In-place forms are never cast."""
    if name not in _RULES:
        return function
    return uncast(function) if in_place else _RULES[name](function)

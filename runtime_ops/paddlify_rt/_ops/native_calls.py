"""The Paddle functions that rules emit. They stay Paddle's, and hand the runtime only what they cannot do.

A rule cannot see dtypes, and Paddle's CPU build lacks kernels for many. tests/conformance shows that these functions
either give torch's result or raise at once, so an exception is all that needs catching.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any

import paddle

from .._core import graphs
from .._core.callers import called_by_paddle
from .._core.dtypes import COMPLEX, KIND
from .._core.interception import live, takers
from .._core.registry import Function
from .._core.tensors import Eager

# {module: its functions that take tensors}. The runtime has each under the same name.
EMITTED = {
    "paddle": "acos all any bincount bitwise_not ceil cos floor heaviside inverse is_complex isfinite isinf isnan "
    "isneginf isposinf isreal logical_not neg ones_like round rsqrt sigmoid signbit sin square tanh "
    "zeros_like",
    "paddle.linalg": "matrix_rank",
    "paddle.nn.functional": "glu",
}
_KEYWORDS = {"axis": "dim"}
_in_dynamic_mode = paddle.in_dynamic_mode


def _has_complex_gradient(args: tuple[Any, ...]) -> bool:
    for item in args:
        if isinstance(item, Eager) and KIND.get(item.dtype) == COMPLEX and not item.stop_gradient:
            return all(isinstance(each, Eager) for each in args)
    return False


def _aided(paddles: Function, module: str, name: str) -> Function:
    def runtime(*args: Any, **kwargs: Any) -> Any:
        function = getattr(importlib.import_module(module), name)
        return function(*args, **{_KEYWORDS.get(key, key): value for key, value in kwargs.items()})

    @functools.wraps(paddles)
    def call(*args: Any, **kwargs: Any) -> Any:
        if called_by_paddle():
            return paddles(*args, **kwargs)
        if live and takers(args, kwargs):
            return runtime(*args, **kwargs)
        if not _in_dynamic_mode():
            args = graphs.current(args)
        elif not kwargs and _has_complex_gradient(args):
            # Paddle forgets to conjugate in second derivatives.
            return runtime(*args)
        try:
            return paddles(*args, **kwargs)
        except Exception as error:
            refusal = error
        try:
            return runtime(*args, **kwargs)
        except (TypeError, AttributeError):
            # Not a call that torch knows, so it was written for Paddle.
            raise refusal from None
        finally:
            del refusal

    call._rt_unaided = paddles  # type: ignore[attr-defined]
    return call


def _install() -> None:
    for module, names in EMITTED.items():
        owner, ours = importlib.import_module(module), module.replace("paddle", "paddlify_rt")
        for name in names.split():
            setattr(owner, name, _aided(getattr(owner, name), ours, name))


_install()

"""Pieces shared by the standard layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from .. import init
from ..parameter import Parameter


def new_parameter(shape: Sequence[int], device: Any, dtype: Any, wanted: bool = True) -> Any:
    """An uninitialised parameter, or None if the layer goes without it."""
    return Parameter(rt.empty(tuple(shape), device=device, dtype=dtype)) if wanted else None


def reset_uniform(weight: Tensor, bias: Tensor | None) -> None:
    """The default of linear and convolution layers: uniform within one over the root of the fan-in."""
    init.kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        fan_in = math.prod(list(weight.shape)[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        init.uniform_(bias, -bound, bound)


def reset_affine(weight: Tensor | None, bias: Tensor | None) -> None:
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)


def describe(module: Any, *names: str) -> str:
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)


def marked_inplace(module: Any, *names: str) -> str:
    """`describe`, with the `inplace` flag last if it is set."""
    return describe(module, *names, *(["inplace"] if module.inplace else []))

"""Derivatives of any order for the elementary operations whose backward kernels stop at the second or third.

Paddle can write a backward pass in ordinary operations instead. That is switched on here for the operations named
below, and for real numbers only: it forgets to conjugate, and for other operations it treats ties and zeros otherwise.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence

from paddle.base import core

from .._core import nodes
from .._core.dtypes import COMPLEX, KIND
from .._core.tensors import Tensor

_REWRITTEN = frozenset(
    f"{name}_grad" for name in ("divide", "leaky_relu", "relu", "rsqrt", "sigmoid", "silu", "sqrt", "stack")
)
_MAKING_COMPLEX = frozenset(f"{name}_grad" for name in ("as_complex", "complex", "eig", "fft_r2c"))


@functools.cache
def _operation(node_name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", node_name.removesuffix("Node")).lower()


@contextlib.contextmanager
def to_any_order(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> Iterator[None]:
    """Around a backward pass that is itself recorded."""
    operations = {_operation(node.name()) for node in nodes.behind(outputs).values()}
    real = not any(KIND[tensor.dtype] == COMPLEX for tensor in (*outputs, *inputs))
    if core._is_eager_prim_enabled() or not real or nodes.complex_nodes or operations & _MAKING_COMPLEX:
        yield
        return
    first_order = {name for name in operations if not name.endswith(("_double_grad", "_triple_grad"))}
    kept = first_order - _REWRITTEN - set(core.SKIPPED_PRIM_VJP_DEFAULT_OPS)
    for name in kept:
        core._add_skip_comp_ops(name)
    core.set_prim_eager_enabled(True)
    try:
        yield
    finally:
        core.set_prim_eager_enabled(False)
        for name in kept:
            core._remove_skip_comp_ops(name)

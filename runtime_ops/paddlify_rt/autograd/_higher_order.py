"""Derivatives of any order for the elementary operations whose backward kernels stop at the second or third.

Paddle can write a backward pass in ordinary operations instead. That is switched on here for the operations named
below, and for real numbers only: it forgets to conjugate, and for other operations it treats ties and zeros otherwise.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from paddle.base import core

from .._core import history, native, nodes
from .._core.dtypes import COMPLEX, KIND
from .._core.errors import UnsupportedError
from .._core.tensors import Tensor

# Those of concat and stack have a second derivative, but it fails if an input is frozen.
_REWRITTEN = frozenset(
    f"{name}_grad"
    for name in ("concat", "divide", "leaky_relu", "pad", "relu", "rsqrt", "sigmoid", "silu", "sqrt", "stack")
)
_MAKING_COMPLEX = frozenset(f"{name}_grad" for name in ("as_complex", "complex", "eig", "fft_r2c"))


@functools.cache
def _operation(node_name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", node_name.removesuffix("Node")).lower()


def refusing_more(found: list[Any], sources: list[Tensor], reason: str) -> list[Any]:
    def refuse(gradients: list[Any]) -> list[Any]:
        with nodes.user_callback():
            raise UnsupportedError(f"this derivative cannot be differentiated again: {reason}")

    return [None if part is None else nodes.attach([part], sources, refuse)[0] for part in found]


def recorded_pass(outputs: list[Tensor], inputs: list[Tensor], run: Callable[[list[Tensor]], list[Any]]) -> list[Any]:
    """The gradients from `run(inputs)`, a backward pass with `create_graph`."""
    graph, targets = history.behind(outputs), {native.grad_fn(tensor).node_ptr() for tensor in inputs}
    passed = functools.partial(history.leads_to, wanted=lambda node: node.node_ptr() in targets, cleared=set())
    skipped = {
        companion.key: companion.handle
        for address, companion in history.companions.items()
        if address in graph and not passed(graph[address].next_functions[0]) and passed(graph[address])
    }
    with _rewriting(graph, [*outputs, *inputs]):
        found = run([*inputs, *skipped.values()])[: len(inputs)]
    # Paddle records nothing when it runs this node, and does not say so.
    if any(node.name() == "Conv2dDoubleGradNodeFinal" and passed(node) for node in graph.values()):
        return refusing_more(found, outputs, "a convolution has a third derivative only under torch.func")
    return found


@contextlib.contextmanager
def _rewriting(graph: dict[int, Any], ends: Sequence[Tensor]) -> Iterator[None]:
    operations = {_operation(node.name()) for node in graph.values()}
    ends_are_complex = any(KIND[tensor.dtype] == COMPLEX for tensor in ends)
    passes_complex = operations & _MAKING_COMPLEX or any(address in nodes.complex_taps for address in graph)
    if ends_are_complex or passes_complex or core._is_eager_prim_enabled():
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

"""`compile` and its markers. Compiled code runs eagerly, with the results that compilation preserves."""

from __future__ import annotations

import functools
from typing import Any

import paddle

from ._dynamo.eval_frame import OptimizedModule
from ._markers import hint, marker, never, unchanged

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "reset",
]

is_compiling = is_dynamo_compiling = is_exporting = never
allow_in_graph = assume_constant_result = unchanged
disable = marker
reset = cudagraph_mark_step_begin = hint


def compile(
    model: Any = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = "inductor",
    mode: str | None = None,
    options: Any = None,
    name: str | None = None,
    disable: bool = False,
) -> Any:
    if model is None:
        return functools.partial(compile, disable=disable)
    return OptimizedModule(model) if isinstance(model, paddle.nn.Layer) and not disable else model

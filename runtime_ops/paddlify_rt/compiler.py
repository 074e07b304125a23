"""`compile` and its markers. Compiled code runs eagerly, with the results that compilation preserves."""

from __future__ import annotations

import functools
from typing import Any

import paddle

from ._core import UnsupportedError, exporting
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

# Libraries ask these to keep out of branches that depend on values, which a static graph needs of them too.
is_compiling = is_exporting = exporting
is_dynamo_compiling = never
allow_in_graph = assume_constant_result = unchanged
disable = marker
reset = cudagraph_mark_step_begin = hint


def compile(
    model: Any = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = None,
    mode: str | None = None,
    options: Any = None,
    name: str | None = None,
    disable: bool = False,
    recompile_limit: int | None = None,
    isolate_recompiles: bool = False,
    dynamic_shapes: Any = None,
) -> Any:
    """The options only steer torch's compiler. A backend of the user's own would get a graph, so it is refused."""
    if mode is not None and options is not None:
        raise RuntimeError("compile takes either a mode or options, not both")
    if callable(backend) and not disable:
        raise UnsupportedError("compile makes no graph to hand to a backend function; name a backend, or drop it")
    if model is None:
        return functools.partial(compile, disable=disable)
    if not callable(model):
        raise TypeError(f"compile needs a module or a function, but got {type(model).__name__}")
    return OptimizedModule(model) if isinstance(model, paddle.nn.Layer) and not disable else model

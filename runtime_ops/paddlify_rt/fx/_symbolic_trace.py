"""Tracing a model's calls without inputs."""

from __future__ import annotations

import sys
from typing import Any

from paddlify_rt._markers import never as is_fx_tracing

from . import _tracer
from ._graph_module import GraphModule

__all__ = ["is_fx_tracing", "symbolic_trace", "wrap"]


def wrap(fn_or_name: Any) -> Any:
    """Makes a trace treat a function of the calling module as one step."""
    name = fn_or_name if isinstance(fn_or_name, str) else fn_or_name.__name__
    _tracer.wrapped_names.append((sys._getframe(1).f_globals, name))
    return fn_or_name


def symbolic_trace(root: Any, concrete_args: dict[str, Any] | None = None) -> GraphModule:
    if not callable(root):
        raise TypeError(f"symbolic_trace needs a module or a function, but got {type(root).__name__}")
    return GraphModule(root, _tracer.Tracer(root).trace(concrete_args or {}))

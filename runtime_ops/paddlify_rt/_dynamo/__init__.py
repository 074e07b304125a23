"""The markers and settings of torch's compiler, under their private paths."""

from paddlify_rt._core import exporting
from paddlify_rt._markers import hint, marker, unchanged

from . import config, eval_frame, utils
from .eval_frame import OptimizedModule

__all__ = [
    "OptimizedModule",
    "allow_in_graph",
    "assume_constant_result",
    "config",
    "disable",
    "eval_frame",
    "graph_break",
    "is_compiling",
    "mark_dynamic",
    "mark_static",
    "mark_static_address",
    "maybe_mark_dynamic",
    "reset",
    "utils",
]

is_compiling = exporting
allow_in_graph = assume_constant_result = unchanged
disable = marker
graph_break = reset = mark_dynamic = maybe_mark_dynamic = mark_static = mark_static_address = hint

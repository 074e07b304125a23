"""TorchScript's markers, and what stands for its modules and files."""

import builtins
import contextlib
import typing
from typing import Any, Final

from paddlify_rt._exporting.graph_module import ScriptModule
from paddlify_rt._markers import hint, marker, never, unchanged

from . import annotations
from ._modules import (
    RecursiveScriptModule,
    ScriptFunction,
    TracedModule,
    freeze,
    load,
    optimize_for_inference,
    save,
    script,
    trace,
    trace_module,
)

# torch 2.16 has dropped `script`, `trace`, `save` and `load`, but the programs written before it use them.
__all__ = [
    "Final",
    "RecursiveScriptModule",
    "ScriptFunction",
    "ScriptModule",
    "TracedModule",
    "TracerWarning",
    "_overload",
    "_overload_method",
    "_script_if_tracing",
    "annotate",
    "annotations",
    "enable_onednn_fusion",
    "export",
    "freeze",
    "fuser",
    "ignore",
    "interface",
    "is_scripting",
    "is_tracing",
    "isinstance",
    "load",
    "optimize_for_inference",
    "optimized_execution",
    "save",
    "script",
    "script_if_tracing",
    "script_method",
    "set_fusion_strategy",
    "trace",
    "trace_module",
    "unused",
]

is_scripting = is_tracing = never
export = unused = interface = script_method = script_if_tracing = _script_if_tracing = unchanged
_overload = _overload_method = unchanged
ignore = marker
set_fusion_strategy = enable_onednn_fusion = hint


class TracerWarning(Warning):
    """Programs name this class in warning filters."""


def annotate(the_type: Any, the_value: Any) -> Any:
    return the_value


def optimized_execution(should_optimize: bool) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def fuser(name: str) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def isinstance(obj: Any, target_type: Any) -> bool:
    """As the builtin, but it also checks the items of containers against types such as `List[int]`."""
    container, items = typing.get_origin(target_type), typing.get_args(target_type)
    if type(target_type) is tuple or container is typing.Union or type(target_type).__name__ == "UnionType":
        return any(isinstance(obj, option) for option in items or target_type)
    if container is None or not builtins.isinstance(obj, container):
        return container is None and builtins.isinstance(obj, target_type)
    if container is dict:
        return all(isinstance(key, items[0]) and isinstance(value, items[1]) for key, value in obj.items())
    if container is tuple:
        return len(obj) == len(items) and all(map(isinstance, obj, items))
    return all(isinstance(item, items[0]) for item in obj)

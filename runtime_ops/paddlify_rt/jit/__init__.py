"""TorchScript's markers. Scripted and traced code runs as the Python that it is; export with `paddle.jit.save`."""

import builtins
import contextlib
import typing
from typing import Any, Final

from paddlify_rt._core import UnsupportedError
from paddlify_rt._markers import hint, marker, never, unchanged
from paddlify_rt.nn.modules.module import Module

from . import annotations

# torch 2.16 has dropped `script` and `trace`, but the programs written before it use them.
# `save` and `load` are left out, so that the converter reports them as manual work.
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
    "fuser",
    "ignore",
    "interface",
    "is_scripting",
    "is_tracing",
    "isinstance",
    "optimized_execution",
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


class ScriptModule(Module):
    """A base class whose methods torch would compile."""


class RecursiveScriptModule(ScriptModule):
    """The type of torch's scripted modules. `script` returns its argument, so only type checks meet this."""


class TracedModule(ScriptModule):
    """The type of torch's traced modules, for type checks."""


class ScriptFunction:
    """The type of torch's scripted functions, for type checks."""


class TracerWarning(Warning):
    """Programs name this class in warning filters."""


def script(obj: Any, optimize: Any = None, _frames_up: int = 0, _rcb: Any = None, example_inputs: Any = None) -> Any:
    return obj


def trace(func: Any, example_inputs: Any = None, *options: Any, **named_options: Any) -> Any:
    """Returns `func` itself, which follows its branches on every call where a trace would repeat the recorded ones."""
    return func


def trace_module(mod: Any, inputs: Any, *options: Any, **named_options: Any) -> Any:
    return mod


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


def save(m: Any, f: Any, _extra_files: Any = None) -> None:
    raise UnsupportedError("jit.save writes a TorchScript archive: export with paddle.jit.save instead")


def load(f: Any, map_location: Any = None, _extra_files: Any = None) -> Any:
    raise UnsupportedError("jit.load reads a TorchScript archive: convert the model's source and load its state_dict")

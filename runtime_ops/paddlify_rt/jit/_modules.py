"""Scripted and traced code runs as the Python that it is, and becomes a graph when it is saved."""

from __future__ import annotations

import functools
import io
import warnings
from typing import Any

import paddle

import paddlify_rt as rt

from .._core import UnsupportedError, exporting, is_tensor
from .._exporting.archive import PICKLED_MODULE, Archive
from .._exporting.calls import Call
from .._exporting.generalising import general_graph
from .._exporting.graph_module import GraphModule, ScriptModule
from ..nn.modules.module import Module
from ..utils._pytree import tree_map_only

Example = tuple[tuple[Any, ...], dict[str, Any]]


class RecursiveScriptModule(ScriptModule):
    """The type of scripted modules."""


class TracedModule(ScriptModule):
    """The type of traced modules."""


class ScriptFunction:
    """A traced function."""

    def __init__(self, function: Any, example: Example) -> None:
        functools.update_wrapper(self, function)
        self._rt_source, self._rt_examples = function, [example]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._rt_source(*args, **kwargs)

    save = ScriptModule.save


def _example(args: Any, kwargs: dict[str, Any] | None = None) -> Example:
    arguments = () if args is None else tuple(args) if isinstance(args, (tuple, list)) else (args,)
    return tree_map_only(is_tensor, lambda tensor: tensor.detach(), (arguments, kwargs or {}))


def _twin(module: Module, base: type, examples: list[Example]) -> Any:
    """The same module, with the same attributes, as an instance of `base` too. It learns from a call if it must."""
    own, learns = vars(type(module)).get("_rt_class", type(module)), not examples

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if learns and not exporting():
            examples[:] = [_example(args, kwargs)]
        return own.__call__(self, *args, **kwargs)

    members = {"__call__": call, "__module__": own.__module__, "save": ScriptModule.save}
    members.update(_rt_class=own, _rt_examples=examples, original_name=own.__name__)
    return _as_class(module, type(own)(own.__name__, (own,) if issubclass(own, base) else (own, base), members))


def _as_class(module: Any, kind: type) -> Any:
    """An object of another class that shares all of the module's state."""
    twin: Any = object.__new__(kind)
    object.__setattr__(twin, "__dict__", vars(module))
    return twin


def _plain(module: Any) -> Any:
    if isinstance(module, ScriptFunction):
        return module._rt_source
    return _as_class(module, vars(type(module)).get("_rt_class", type(module)))


def script(obj: Any, optimize: Any = None, _frames_up: int = 0, _rcb: Any = None, example_inputs: Any = None) -> Any:
    if not isinstance(obj, Module) or isinstance(obj, GraphModule) or hasattr(type(obj), "_rt_examples"):
        return obj
    given = example_inputs.get(obj) if isinstance(example_inputs, dict) else example_inputs
    return _twin(obj, RecursiveScriptModule, [_example(given[0])] if given else [])


def trace(
    func: Any, example_inputs: Any = None, *options: Any, example_kwarg_inputs: Any = None, **named_options: Any
) -> Any:
    """The result follows its branches on every call, where torch's would repeat the recorded ones."""
    example = _example(example_inputs, example_kwarg_inputs)
    if isinstance(owner := getattr(func, "__self__", None), Module) and func.__name__ == "forward":
        func = owner
    if isinstance(func, GraphModule):
        return func
    return _twin(func, TracedModule, [example]) if isinstance(func, Module) else ScriptFunction(func, example)


def trace_module(mod: Any, inputs: dict[str, Any], *options: Any, **named_options: Any) -> Any:
    traced = trace(mod, inputs["forward"]) if "forward" in inputs else _twin(mod, TracedModule, [])
    type(traced)._rt_other_methods = sorted(inputs.keys() - {"forward"})
    return traced


def freeze(mod: Any, preserved_attrs: Any = None, optimize_numerics: bool = True) -> Any:
    """Paddle Inference folds constants itself, as it loads a graph."""
    return mod


def optimize_for_inference(mod: Any, other_methods: Any = None) -> Any:
    return mod


def _pickled(module: Module, why: str) -> Archive:
    warnings.warn(f"{why}, so it is saved as a pickle, with no graph for Paddle Inference", stacklevel=3)
    file = io.BytesIO()
    rt.save(module, file)
    return Archive({}, {PICKLED_MODULE: file.getvalue()})


def save(m: Any, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
    if isinstance(m, GraphModule):
        archive = m.current_archive()
    elif not isinstance(m, (ScriptModule, ScriptFunction)):
        raise UnsupportedError(f"jit.save takes a scripted module, or what jit.trace gives, not a {type(m).__name__}")
    elif others := getattr(m, "_rt_other_methods", None):
        archive = _pickled(_plain(m), f"a graph holds only forward, and the module has {others} too")
    elif not getattr(m, "_rt_examples", None):
        archive = _pickled(_plain(m), "the module has never been called, and has no example inputs")
    else:
        archive = general_graph(Call(_plain(m), *m._rt_examples[-1]))
    archive.write(f, _extra_files)


def load(f: Any, map_location: Any = None, _extra_files: dict[str, Any] | None = None, **options: Any) -> Any:
    archive = Archive.read(f)
    for name in _extra_files or ():
        _extra_files[name] = archive.extras.get(name, b"")  # type: ignore[index]
    if PICKLED_MODULE in archive.files:
        return script(rt.load(io.BytesIO(archive.files[PICKLED_MODULE]), map_location, weights_only=False))
    if map_location is not None and rt.device(map_location).type != rt.device(paddle.get_device()).type:
        raise UnsupportedError(f"a graph loads on Paddle's current device; call paddle.set_device for {map_location}")
    return GraphModule(archive)

"""Reading the variables that a statement names, without running properties or any other code of the program."""

from __future__ import annotations

import inspect
import types
from types import FrameType
from typing import Any

import numpy as np

from ..frameworks import Framework
from ..objects import MISSING, flatten, members, own_attributes, plain, walk
from ..observer import optimized, with_gradients

# Between an object's label and the name of one of its options, as in `self.norm:eps`.
SETTING = ":"
# Between the label of a module or optimizer and one of the tensors that it holds.
HELD = "/"
_MOST_ITEMS = 16
_MOST_HELD = 96
_LARGEST_ARRAY = 4096


def attribute(framework: Framework, owner: Any, name: str) -> Any:
    if framework.is_tensor(owner):
        readable = name in ("data", "shape") or (name == "grad" and owner.is_leaf)
        return getattr(owner, name) if readable else MISSING
    if framework.is_module(owner):
        for registry in ("_parameters", "_buffers", "_modules"):
            if name in (found := members(owner, registry)):
                return found[name]
    if issubclass(type(owner), tuple) and not name.startswith("_"):
        return getattr(owner, name, MISSING)
    found = inspect.getattr_static(owner, name, MISSING)
    return getattr(owner, name, MISSING) if type(found) is types.MemberDescriptorType else found


def resolve(framework: Framework, frame: FrameType, chain: str) -> tuple[str, Any]:
    """The value of `a.b.c`. Of `x.T`, which cannot be read safely, the tensor `x` and its own label."""
    label, *names = chain.split(".")
    value = frame.f_locals.get(label, frame.f_globals.get(label, MISSING))
    for name in names:
        part = MISSING if value is MISSING else attribute(framework, value, name)
        if part is MISSING:
            return (label, value) if framework.is_tensor(value) else (chain, MISSING)
        label, value = f"{label}.{name}", part
    return label, value


def is_buffer(framework: Framework, frame: FrameType, chain: str) -> bool:
    owner, _, name = chain.removesuffix(".data").rpartition(".")
    return bool(owner) and name in members(resolve(framework, frame, owner)[1], "_buffers")


def settings(framework: Framework, label: str, target: Any) -> dict[str, Any]:
    """The plain options of a module, an optimizer, a scheduler or another of the framework's objects."""
    if not any(framework.owns(kind) for kind in type(target).__mro__):
        return {}
    options = {"class": type(target).__name__, **own_attributes(target)}
    # A loader keeps `shuffle` only as the class of its sampler.
    options.update({name: type(each).__name__ for name, each in options.items() if name.endswith("sampler")})
    groups = options.get("param_groups") or own_attributes(options.get("optimizer")).get("param_groups") or ()
    for at, group in enumerate(groups[:_MOST_ITEMS]):
        options.update((f"param_groups[{at}].{name}", value) for name, value in group.items())
    public = {name: plain(value) for name, value in options.items() if not name.startswith("_")}
    return {f"{label}{SETTING}{name}": value for name, value in public.items() if value is not MISSING}


def _held(framework: Framework, label: str, target: Any) -> dict[str, Any]:
    if framework.is_module(target):
        modules = list(walk(target, ""))
        parameters, buffers = (
            {f"{path}.{name}"[1:]: each for path, module in modules for name, each in members(module, registry).items()}
            for registry in ("_parameters", "_buffers")
        )
    elif issubclass(type(target), framework.optimizers.Optimizer):
        parameters, buffers = {f"parameter {at}": each for at, each in enumerate(optimized(target))}, {}
    else:
        return {}
    some = dict(list(parameters.items())[:: len(parameters) // _MOST_HELD + 1])
    found = {**some, **with_gradients(some), **dict(list(buffers.items())[:_MOST_HELD])}
    return {f"{label}{HELD}{name}": tensor for name, tensor in found.items()}


def python_values(framework: Framework, frame: FrameType, chains: list[str]) -> dict[str, Any]:
    """What is neither a tensor nor an option, under some names."""
    found = {label: value for chain in chains for label, value in read(framework, frame, chain).items()}
    return {label: value for label, value in found.items() if SETTING not in label and not framework.is_tensor(value)}


def read(framework: Framework, frame: FrameType, chain: str, with_state: bool = False) -> dict[str, Any]:
    """The tensors and plain values under a name, by label."""
    label, value = resolve(framework, frame, chain)
    if value is MISSING:
        return {}
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and 0 < value.size <= _LARGEST_ARRAY:
        # NumPy is the same on both sides, so an array is no more than a suspect, and a summary will do.
        with np.errstate(all="ignore"):
            return {
                f"{label}'s least, mean and greatest": [float(value.min()), float(value.mean()), float(value.max())]
            }
    found = flatten(framework, label, value, _MOST_ITEMS) or settings(framework, label, value)
    return {**found, **_held(framework, label, value)} if with_state else found

"""The state of a model and its optimizers under names that are the same however the model is wrapped or split."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import paddlify_rt as rt
from paddlify_rt import distributed as dist
from paddlify_rt._core import Tensor
from paddlify_rt.nn.modules._state import _IncompatibleKeys
from paddlify_rt.utils._pytree import tree_map_only

from . import _optimizer_state
from ._plain_names import parameter_names, plain_name

__all__ = [
    "DictValueType",
    "OptimizerStateType",
    "StateDictOptions",
    "ValueType",
    "get_model_state_dict",
    "get_optimizer_state_dict",
    "get_state_dict",
    "set_model_state_dict",
    "set_optimizer_state_dict",
    "set_state_dict",
]

ValueType = Any
DictValueType = dict[str, Any]
OptimizerStateType = dict[str, Any]


@dataclass
class StateDictOptions:
    full_state_dict: bool = False
    cpu_offload: bool = False
    ignore_frozen_params: bool = False
    keep_submodule_prefixes: bool = True
    strict: bool = True
    broadcast_from_rank0: bool = False
    flatten_optimizer_state_dict: bool = False
    dsd_fqn_modifiers: str = "_fqn_modifiers"


def _checked(options: StateDictOptions | None) -> StateDictOptions:
    options = options or StateDictOptions()
    if options.broadcast_from_rank0 and not options.full_state_dict:
        raise ValueError("broadcast_from_rank0=True needs full_state_dict=True")
    return options


def _listed(optimizers: Any) -> list[Any]:
    return [optimizers] if isinstance(optimizers, rt.optim.Optimizer) else list(optimizers)


def _required(optimizers: Any) -> list[Any]:
    listed = _listed(optimizers)
    if not listed:
        raise RuntimeError("the state of optimizers is asked for, but none was given")
    return listed


def _offloaded(state: DictValueType, options: StateDictOptions) -> DictValueType:
    if not options.cpu_offload:
        return state
    if options.full_state_dict and dist.is_initialized() and dist.get_rank() != 0:
        return {}
    return tree_map_only(Tensor, lambda tensor: tensor.cpu(), state)


def _received(state: DictValueType, options: StateDictOptions) -> DictValueType:
    if not options.broadcast_from_rank0:
        return state
    parcel = [state if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(parcel, src=0)
    return parcel[0] or {}


def _prefixes(model: Any, submodules: Any, options: StateDictOptions) -> dict[int, str]:
    warnings.warn("choosing state by submodule is deprecated: filter the keys", FutureWarning, stacklevel=3)
    wanted = set(map(id, submodules))
    named = ((name, module) for name, module in model.named_modules() if id(module) in wanted)
    return {id(module): plain_name(model, name, options.dsd_fqn_modifiers) + "." for name, module in named}


def get_model_state_dict(
    model: Any, *, submodules: Any = None, options: StateDictOptions | None = None
) -> DictValueType:
    options = _checked(options)
    state = model.state_dict()
    if not state and options.strict and not options.ignore_frozen_params:
        raise RuntimeError(
            f"the {type(model).__name__} has no state; pass StateDictOptions(strict=False) to allow that"
        )
    for key in list(state):
        name = plain_name(model, key, options.dsd_fqn_modifiers)
        if name != key:
            state[name] = state.pop(key)
    if options.ignore_frozen_params:
        for key, parameter in model.named_parameters():
            if not parameter.requires_grad:
                state.pop(plain_name(model, key, options.dsd_fqn_modifiers), None)
    if submodules:
        prefixes = _prefixes(model, submodules, options).values()
        state = {
            key if options.keep_submodule_prefixes else key[len(prefix) :]: value
            for key, value in state.items()
            for prefix in prefixes
            if key.startswith(prefix)
        }
    return _offloaded(state, options)


def get_optimizer_state_dict(
    model: Any, optimizers: Any, *, submodules: Any = None, options: StateDictOptions | None = None
) -> OptimizerStateType:
    """As in torch, `submodules` does not narrow the result."""
    options = _checked(options)
    state = _optimizer_state.by_name(_required(optimizers), parameter_names(model, options.dsd_fqn_modifiers))
    return _offloaded(_optimizer_state.flattened(state) if options.flatten_optimizer_state_dict else state, options)


def get_state_dict(
    model: Any, optimizers: Any, *, submodules: Any = None, options: StateDictOptions | None = None
) -> tuple[DictValueType, OptimizerStateType]:
    model_state, optimizers = get_model_state_dict(model, submodules=submodules, options=options), _listed(optimizers)
    return model_state, get_optimizer_state_dict(model, optimizers, options=options) if optimizers else {}


def set_model_state_dict(
    model: Any, model_state_dict: dict[Any, Any], *, options: StateDictOptions | None = None
) -> _IncompatibleKeys:
    options = _checked(options)
    if model_state_dict and isinstance(next(iter(model_state_dict)), rt.nn.Module):
        prefixes = _prefixes(model, model_state_dict, options)
        parts = model_state_dict.items()
        model_state_dict = {prefixes[id(module)] + key: value for module, part in parts for key, value in part.items()}
    state = copy.copy(_received(model_state_dict, options))
    current = model.state_dict()
    if not state and options.strict and not (options.ignore_frozen_params or options.cpu_offload):
        raise RuntimeError("the model state to load is empty; pass StateDictOptions(strict=False) to allow that")
    if not state:
        return _IncompatibleKeys([], [])
    for key, value in current.items():
        name = plain_name(model, key, options.dsd_fqn_modifiers)
        if name in state:
            state[key] = state.pop(name)
        elif options.full_state_dict and not (options.strict and (options.broadcast_from_rank0 or name != key)):
            state[key] = value  # torch lays a full state over the model's own, so it reports nothing as missing.
    return model.load_state_dict(state, strict=options.strict)


def set_optimizer_state_dict(
    model: Any, optimizers: Any, optim_state_dict: OptimizerStateType, *, options: StateDictOptions | None = None
) -> None:
    options = _checked(options)
    optimizers, state = _required(optimizers), _received(optim_state_dict, options)
    if not state and not (options.full_state_dict and options.cpu_offload):
        raise RuntimeError("the optimizer state to load is empty")
    names = parameter_names(model, options.dsd_fqn_modifiers)
    for optimizer in optimizers:
        _optimizer_state.load(optimizer, state, names, options.strict and bool(state), options.full_state_dict)


def set_state_dict(
    model: Any,
    optimizers: Any,
    *,
    model_state_dict: dict[Any, Any],
    optim_state_dict: OptimizerStateType,
    options: StateDictOptions | None = None,
) -> _IncompatibleKeys:
    options, optimizers = _checked(options), _listed(optimizers)
    if optimizers:
        set_optimizer_state_dict(model, optimizers, optim_state_dict, options=options)
    if optimizers and not _received({"given": bool(model_state_dict)}, options)["given"]:
        return _IncompatibleKeys([], [])
    return set_model_state_dict(model, model_state_dict, options=options)

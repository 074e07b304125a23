"""An optimizer's state keyed by the names of the parameters, so that it does not depend on their order or rank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import is_tensor

from . import _nesting

State = dict[str, Any]
Names = dict[int, list[str]]


def _parameters(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _names_of(parameter: Any, names: Names) -> list[str]:
    if id(parameter) not in names:
        raise KeyError(f"the optimizer has a parameter of size {list(parameter.shape)} that is not in the model")
    return names[id(parameter)]


def create_state(optimizer: Any) -> None:
    """A load needs tensors to fill, and optimizers make theirs in the first step: take one that moves nothing."""
    parameters = _parameters(optimizer)
    if optimizer.state or any(parameter.grad is not None for parameter in parameters):
        return
    for parameter in parameters:
        if parameter.requires_grad:
            parameter.grad = rt.zeros_like(parameter)
    rates = [(group, group["lr"]) for group in optimizer.param_groups if "lr" in group]
    try:
        for group, rate in rates:
            group["lr"] = rt.tensor(0.0) if is_tensor(rate) else 0.0
        with rt.no_grad():
            optimizer.step(closure=None)
    finally:
        for group, rate in rates:
            group["lr"] = rate
        optimizer.zero_grad(set_to_none=True)


def by_name(optimizers: Sequence[Any], names: Names) -> State:
    states, groups = {}, []
    for optimizer in optimizers:
        create_state(optimizer)
        numbered = optimizer.state_dict()
        name_at = [_names_of(parameter, names)[0] for parameter in _parameters(optimizer)]
        states.update({name_at[number]: state for number, state in numbered["state"].items()})
        groups += [{**group, "params": [name_at[n] for n in group["params"]]} for group in numbered["param_groups"]]
    return {"state": states, "param_groups": groups}


def flattened(nested: State) -> State:
    """One level of keys, in which each parameter has its own copy of its group's options."""
    flat, _ = _nesting.flatten({"state": nested["state"]})
    for group in nested["param_groups"]:
        for name in group["params"]:
            flat.update({f"param_groups.{name}.{key}": value for key, value in group.items() if key != "params"})
    return flat


def unflattened(flat: State, optimizer: Any, names: Names) -> State:
    """The part of `flat` that concerns `optimizer`, whose own keys tell where a parameter's name ends."""
    states: State = {}
    groups = []
    for group in optimizer.param_groups:
        options = [key for key in group if key != "params"]
        for parameter in group["params"]:
            for name in _names_of(parameter, names):
                stored = {key: flat[full] for key in options if (full := f"param_groups.{name}.{key}") in flat}
                groups += [{**stored, "params": [name]}] if stored else []
                prefix = f"state.{name}."
                for key in [key for key in flat if key.startswith(prefix)]:
                    _nesting.put(states, (name, *key[len(prefix) :].split(".")), flat[key])
    return {"state": states, "param_groups": groups}


def load(optimizer: Any, stored: State, names: Names, strict: bool, full: bool) -> None:
    """Load the part of `stored` that concerns `optimizer`. What a `full` state lacks stays as it is."""
    create_state(optimizer)
    if "state" not in stored:
        stored = unflattened(stored, optimizer, names)
    if any(isinstance(key, int) for key in stored["state"]) or any(
        isinstance(entry, int) for group in stored["param_groups"] for entry in group["params"]
    ):
        optimizer.load_state_dict(stored)  # The optimizer's own, numbered form.
        return
    group_of = {name: group for group in stored["param_groups"] for name in group["params"]}
    empty_groups = (group for group in stored["param_groups"] if not group["params"])
    states, groups = {}, []
    for place, group in enumerate(optimizer.param_groups):
        members = []
        for parameter in group["params"]:
            known = _names_of(parameter, names)
            name = next((each for each in known if each in group_of), known[0])
            members.append(name)
            if parameter.requires_grad and name in stored["state"]:
                states[name] = stored["state"][name]
            elif parameter.requires_grad and strict and stored["state"]:
                raise RuntimeError(f"Missing optimizer state for parameter {name!r}; strict=False loads the rest")
            elif full and parameter in optimizer.state:
                states[name] = optimizer.state[parameter]
        sources = [group_of[name] for name in members if name in group_of] if members else [next(empty_groups, group)]
        if not sources and strict:
            raise RuntimeError(f"the state has no options for group {place} of the optimizer, with {members[0]!r}")
        options = sources[-1] if sources else group  # The last of several stored groups wins.
        if full:  # torch takes a full state apart and rebuilds it, which turns tuples such as `betas` into lists.
            options = {key: list(value) if isinstance(value, tuple) else value for key, value in options.items()}
        groups.append({**options, "params": members})
    optimizer.load_state_dict({"state": states, "param_groups": groups})

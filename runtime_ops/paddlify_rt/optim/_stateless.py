"""Running an optimizer on parameters and state that are not its own."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paddlify_rt._core import Tensor

from .optimizer import Optimizer


@contextlib.contextmanager
def swap_in_optimizer_params_and_state(
    optimizer: Optimizer, swapin_parameters: dict[str, Tensor], swapin_optim_state: dict[str, Any]
) -> Iterator[None]:
    """Steps write into the tensors given. The containers given are left as they are."""
    if not optimizer.state:
        raise RuntimeError("the optimizer has no state to swap yet: take a step first")
    if not isinstance(swapin_optim_state, dict) or not {"state", "param_groups"} <= swapin_optim_state.keys():
        raise RuntimeError("swapin_optim_state must have the form of an optimizer's state_dict()")
    groups, entries = swapin_optim_state["param_groups"], swapin_optim_state["state"]
    given, own = ([(set(group), len(group["params"])) for group in each] for each in (groups, optimizer.param_groups))
    if given != own:
        raise RuntimeError(f"the swapped groups have the options and sizes {given}, but the optimizer's have {own}")
    positions = [position for group in groups for position in group["params"]]
    if len(positions) != len(swapin_parameters) or not entries.keys() <= set(positions):
        raise RuntimeError(f"expected {len(positions)} parameters, and state for those only")
    params = dict(zip(positions, swapin_parameters.values()))
    own_state, own_groups = optimizer.state, [dict(group) for group in optimizer.param_groups]
    try:
        optimizer.state = defaultdict(dict, {params[position]: dict(entry) for position, entry in entries.items()})
        for live, group in zip(optimizer.param_groups, groups):
            live.update(group, params=[params[position] for position in group["params"]])
        yield
    finally:
        optimizer.state = own_state
        for live, group in zip(optimizer.param_groups, own_groups):
            live.clear()
            live.update(group)

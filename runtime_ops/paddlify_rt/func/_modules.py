"""Modules as functions of their state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.modules.batchnorm import _BatchNorm
from paddlify_rt.nn.utils import stateless

State = dict[str, Tensor]


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    state = parameter_and_buffer_dicts
    if not isinstance(state, dict):
        if not isinstance(state, Sequence) or not all(isinstance(part, dict) for part in state):
            raise ValueError("functional_call takes a dictionary of tensors, or a sequence of such dictionaries")
        repeated = [name for name, count in Counter(name for part in state for name in part).items() if count > 1]
        if repeated:
            raise ValueError(f"{repeated} are in more than one of the dictionaries")
        state = {name: tensor for part in state for name, tensor in part.items()}
    return stateless.functional_call(module, state, args, kwargs, tie_weights=tie_weights, strict=strict)


def _stacked(states: list[State]) -> State:
    stacked = {}
    for name, first in states[0].items():
        tensors = [state[name] for state in states]
        if any(tensor.requires_grad != first.requires_grad for tensor in tensors):
            raise RuntimeError(f"{name} requires grad in only some of the models")
        stacked[name] = rt.stack([tensor.detach() for tensor in tensors]).requires_grad_(first.requires_grad)
    return stacked


def stack_module_state(models: Sequence[Any]) -> tuple[State, State]:
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError("stack_module_state needs one or more models of one class, all in training or in eval mode")
    parameters = _stacked([dict(model.named_parameters()) for model in models])
    return parameters, _stacked([dict(model.named_buffers()) for model in models])


def replace_all_batch_norm_modules_(root: Any) -> Any:
    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.track_running_stats = False
            module.running_mean = module.running_var = module.num_batches_tracked = None
    return root

"""The names of a model's state without the levels that DistributedDataParallel and `compile` add."""

from __future__ import annotations

from typing import Any

from paddlify_rt._dynamo.eval_frame import OptimizedModule
from paddlify_rt.nn.parallel import DistributedDataParallel

_WRAPPERS = {"module": DistributedDataParallel, "_orig_mod": OptimizedModule}


def plain_name(model: Any, name: str, modifiers: str) -> str:
    """`modifiers` names a module's method that tells which child its `state_dict` leaves out of a key."""
    kept, owner = [], model
    for part in name.split("."):
        if not isinstance(owner, _WRAPPERS.get(part, ())):
            kept.append(part)
            hidden = getattr(owner, modifiers)().get(part) if hasattr(owner, modifiers) else None
            owner = getattr(owner, hidden, owner) if hidden else owner
        owner = getattr(owner, part, None)
    return ".".join(kept)


def parameter_names(model: Any, modifiers: str) -> dict[int, list[str]]:
    """By the identity of each parameter. One that is tied has several names."""
    names: dict[int, list[str]] = {}
    for name, parameter in model.named_parameters(remove_duplicate=False):
        names.setdefault(id(parameter), []).append(plain_name(model, name, modifiers))
    return names

"""Weight normalisation as a forward pre-hook, with the parameters `<name>_g` and `<name>_v`."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import Parameter, is_lazy

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]


def _hook_keys(module: Any, name: str) -> list[int]:
    return [
        key for key, hook in module._forward_pre_hooks.items() if isinstance(hook, WeightNorm) and hook.name == name
    ]


class WeightNorm:
    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Any) -> Tensor:
        return rt._weight_norm(getattr(module, self.name + "_v"), getattr(module, self.name + "_g"), self.dim)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @staticmethod
    def apply(module: Any, name: str, dim: int | None) -> WeightNorm:
        if _hook_keys(module, name):
            raise RuntimeError(f"weight_norm is already applied to {name!r}")
        hook, weight = WeightNorm(name, dim), getattr(module, name)
        if is_lazy(weight):
            raise ValueError("weight_norm needs an initialized parameter: run the module once first")
        del module._parameters[name]
        module.register_parameter(name + "_g", Parameter(rt.norm_except_dim(weight.detach(), 2, hook.dim)))
        module.register_parameter(name + "_v", Parameter(weight.detach()))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        weight = self.compute_weight(module)
        for suffix in ("", "_g", "_v"):
            delattr(module, self.name + suffix)
        setattr(module, self.name, Parameter(weight.detach()))


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    keys = _hook_keys(module, name)
    if not keys:
        raise ValueError(f"weight_norm of {name!r} not found in {module}")
    module._forward_pre_hooks.pop(keys[0]).remove(module)
    return module

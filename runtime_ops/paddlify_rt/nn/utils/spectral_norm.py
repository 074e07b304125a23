"""Spectral normalisation as a forward pre-hook, with `<name>_orig`, `<name>_u` and `<name>_v`."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import Parameter, is_lazy

from ._norms import as_matrix, output_dim, random_singular_vectors, refine, singular_value

__all__ = [
    "SpectralNorm",
    "SpectralNormLoadStateDictPreHook",
    "SpectralNormStateDictHook",
    "remove_spectral_norm",
    "spectral_norm",
]


def _hook_keys(module: Any, name: str) -> list[int]:
    hooks = module._forward_pre_hooks
    return [key for key, hook in hooks.items() if isinstance(hook, SpectralNorm) and hook.name == name]


class SpectralNorm:
    _version = 1

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        if n_power_iterations <= 0:
            raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}")
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def reshape_weight_to_matrix(self, weight: Tensor) -> Tensor:
        return as_matrix(weight, self.dim)

    def compute_weight(self, module: Any, do_power_iteration: bool) -> Tensor:
        weight, u, v = (getattr(module, self.name + suffix) for suffix in ("_orig", "_u", "_v"))
        matrix = self.reshape_weight_to_matrix(weight)
        for _ in range(self.n_power_iterations if do_power_iteration else 0):
            refine(v, matrix.t(), u, self.eps)
            refine(u, matrix, v, self.eps)
        return weight / singular_value(matrix, u, v)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    @staticmethod
    def apply(module: Any, name: str, n_power_iterations: int, dim: int, eps: float) -> SpectralNorm:
        if _hook_keys(module, name):
            raise RuntimeError(f"spectral_norm is already applied to {name!r}")
        hook, weight = SpectralNorm(name, n_power_iterations, dim, eps), module._parameters[name]
        if weight is None or is_lazy(weight):
            raise ValueError(f"spectral_norm needs {name!r} to be an initialized parameter")
        delattr(module, name)
        module.register_parameter(name + "_orig", weight)
        setattr(module, name, weight.detach())  # An alias, so that initialising it reaches the parameter.
        for suffix, vector in zip(("_u", "_v"), random_singular_vectors(as_matrix(weight.detach(), dim), eps)):
            module.register_buffer(name + suffix, vector)
        module.register_forward_pre_hook(hook)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        return hook

    def remove(self, module: Any) -> None:
        with paddle.no_grad():
            weight = self.compute_weight(module, False)
        for suffix in ("", "_orig", "_u", "_v"):
            delattr(module, self.name + suffix)
        module.register_parameter(self.name, Parameter(weight))


class SpectralNormStateDictHook:
    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Any, state_dict: Any, prefix: str, local_metadata: dict[str, Any]) -> None:
        local_metadata.setdefault("spectral_norm", {})[self.fn.name + ".version"] = self.fn._version


class SpectralNormLoadStateDictPreHook:
    """Reads checkpoints from before torch 1.0, which hold the normalised weight instead of v."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *_: Any) -> None:
        key = prefix + self.fn.name
        version = local_metadata.get("spectral_norm", {}).get(self.fn.name + ".version", 0)
        if version >= 1 or not all(key + suffix in state_dict for suffix in ("", "_orig", "_u")):
            return
        with paddle.no_grad():
            original, u = state_dict[key + "_orig"], state_dict[key + "_u"]
            sigma = (original / state_dict.pop(key)).mean()
            matrix = self.fn.reshape_weight_to_matrix(original)
            v = rt.mv(rt.linalg.pinv(matrix), u)
            state_dict[key + "_v"] = v * (sigma / singular_value(matrix, u, v))


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    SpectralNorm.apply(module, name, n_power_iterations, output_dim(module) if dim is None else dim, eps)
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    keys = _hook_keys(module, name)
    if not keys:
        raise ValueError(f"spectral_norm of {name!r} not found in {module}")
    removed = module._forward_pre_hooks.pop(keys[0])
    removed.remove(module)
    for hooks in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, hook in list(hooks.items()):
            if getattr(getattr(hook, "hook", hook), "fn", None) is removed:
                del hooks[key]
    return module

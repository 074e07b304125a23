"""Pruning: `name` becomes `name_orig * name_mask`, computed again before each call of the module."""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, wrap_dim

__all__ = [
    "BasePruningMethod", "CustomFromMask", "Identity", "L1Unstructured", "LnStructured", "PruningContainer",
    "RandomStructured", "RandomUnstructured", "custom_from_mask", "global_unstructured", "identity", "is_pruned",
    "l1_unstructured", "ln_structured", "random_structured", "random_unstructured", "remove",
]  # fmt: skip


def _hooks(module: Any, name: str) -> list[tuple[int, BasePruningMethod]]:
    hooks = module._forward_pre_hooks.items()
    return [(key, hook) for key, hook in hooks if isinstance(hook, BasePruningMethod) and hook._tensor_name == name]


def _scores(tensor: Tensor, importance_scores: Tensor | None) -> Tensor:
    if importance_scores is not None and importance_scores.size() != tensor.size():
        raise AssertionError("importance_scores must have the shape of the tensor that is pruned")
    return tensor if importance_scores is None else importance_scores


class BasePruningMethod(abc.ABC):
    """Subclasses define `compute_mask`, and `PRUNING_TYPE` to say how it combines with earlier masks."""

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with further zeros, chosen from the scores `t`."""

    def apply_mask(self, module: Any) -> Tensor:
        original = getattr(module, f"{self._tensor_name}_orig")
        return getattr(module, f"{self._tensor_name}_mask").to(original.dtype) * original

    @classmethod
    def apply(cls, module: Any, name: str, *args: Any, importance_scores: Any = None, **kwargs: Any) -> Any:
        method, tensor, earlier = cls(*args, **kwargs), getattr(module, name), _hooks(module, name)
        method._tensor_name = name
        default = getattr(module, f"{name}_mask").detach().clone() if earlier else rt.ones_like(tensor)
        for _, hook in earlier:
            method = PruningContainer(*(hook if isinstance(hook, PruningContainer) else [hook]), method)
        mask = method.compute_mask(_scores(tensor, importance_scores), default_mask=default)
        for key, _ in earlier:
            del module._forward_pre_hooks[key]
        if not earlier:
            module.register_parameter(f"{name}_orig", tensor)
            del module._parameters[name]
        module.register_buffer(f"{name}_mask", mask)
        method(module, None)
        module.register_forward_pre_hook(method)
        return method

    def prune(self, t: Tensor, default_mask: Tensor = None, importance_scores: Tensor = None) -> Tensor:
        default = rt.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), default_mask=default)

    def remove(self, module: Any) -> None:
        name, pruned = self._tensor_name, self.apply_mask(module)
        if hasattr(module, name):
            delattr(module, name)
        original = module._parameters.pop(f"{name}_orig")
        original.data = pruned.data
        del module._buffers[f"{name}_mask"]
        setattr(module, name, original)


class PruningContainer(BasePruningMethod):
    """Methods that were applied in turn. The last one chooses among what the others left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        if args:
            self._tensor_name = args[0]._tensor_name
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if method._tensor_name != self._tensor_name:
            raise ValueError(f"this container prunes {self._tensor_name!r}, not {method._tensor_name!r}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _narrowed(self[-1], t, default_mask)


def _narrowed(method: Any, scores: Tensor, earlier: Tensor) -> Tensor:
    left: Any = ...
    if method.PRUNING_TYPE == "unstructured":
        left = earlier == 1
    elif method.PRUNING_TYPE == "structured":
        left = (*[slice(None)] * wrap_dim(method.dim, scores.dim()), _channels(earlier, method.dim).sum(1) != 0)
    elif method.PRUNING_TYPE != "global":
        raise ValueError(f"unknown PRUNING_TYPE {method.PRUNING_TYPE!r}")
    mask = earlier.to(scores.dtype)
    mask[left] = method.compute_mask(scores[left], default_mask=mask[left]).to(mask.dtype)
    return mask


def _channels(tensor: Tensor, dim: int) -> Tensor:
    if tensor.dim() < 2:
        raise ValueError("structured pruning needs a tensor of at least 2 dimensions")
    return tensor.movedim(dim, 0).flatten(1)


class _ByAmount(BasePruningMethod):
    """`amount` is a count if it is an integer, and otherwise a share."""

    def __init__(self, amount: Any) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"amount must be an int or a float, not {type(amount).__name__}")
        if amount < 0 or (float(amount) > 1 and not isinstance(amount, numbers.Integral)):
            raise ValueError(f"amount must be a share from 0 to 1, or a count, not {amount}")
        self.amount: Any = amount

    def _count(self, total: int) -> int:
        count = int(self.amount) if isinstance(self.amount, numbers.Integral) else round(self.amount * total)
        if count > total:
            raise ValueError(f"cannot prune {count} of {total}")
        return count


class RandomUnstructured(_ByAmount):
    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.clone()
        if count := self._count(t.nelement()):
            mask.view(-1)[rt.rand_like(t).view(-1).topk(count).indices] = 0
        return mask


class L1Unstructured(_ByAmount):
    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        mask = default_mask.clone()
        if count := self._count(t.nelement()):
            mask.view(-1)[t.abs().reshape(-1).topk(count, largest=False).indices] = 0
        return mask


def _keeping_channels(mask: Tensor, dim: int, kept: Tensor) -> Tensor:
    result = rt.zeros_like(mask)
    result[(*[slice(None)] * wrap_dim(dim, mask.dim()), kept)] = 1
    return result * mask


class RandomStructured(_ByAmount):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: Any, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        total = len(_channels(t, self.dim))
        if not (count := self._count(total)):
            return default_mask
        draws = rt.rand(total)
        return _keeping_channels(default_mask, self.dim, draws > draws.kthvalue(count).values)


class LnStructured(_ByAmount):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: Any, n: Any, dim: int = -1) -> None:
        super().__init__(amount)
        self.n, self.dim = n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        total = len(_channels(t, self.dim))
        if not (count := self._count(total)):
            return default_mask
        norms = rt.norm(t, self.n, [axis for axis in range(t.dim()) if axis != wrap_dim(self.dim, t.dim())])
        return _keeping_channels(default_mask, self.dim, norms.topk(total - count).indices)


class Identity(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if default_mask.size() != self.mask.size():
            raise AssertionError("the mask must have the shape of the tensor that is pruned")
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: Any, name: str) -> Any:
    Identity.apply(module, name)
    return module


def random_unstructured(module: Any, name: str, amount: Any) -> Any:
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: Any, name: str, amount: Any, importance_scores: Tensor = None) -> Any:
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Any, name: str, amount: Any, dim: int) -> Any:
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(module: Any, name: str, amount: Any, n: Any, dim: int, importance_scores: Tensor = None) -> Any:
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Any, name: str, mask: Tensor) -> Any:
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Any, str]], pruning_method: Any, importance_scores: Any = None, **kwargs: Any
) -> None:
    pairs, method = list(parameters), pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global pruning needs an unstructured method, not a {method.PRUNING_TYPE} one")
    tensors = [getattr(*pair) for pair in pairs]
    scores = [(importance_scores or {}).get(pair, tensor).flatten() for pair, tensor in zip(map(tuple, pairs), tensors)]
    earlier = [getattr(module, f"{name}_mask", rt.ones_like(tensor)) for (module, name), tensor in zip(pairs, tensors)]
    mask = _narrowed(method, rt.cat(scores), rt.cat([each.flatten() for each in earlier]))
    for (module, name), tensor, part in zip(pairs, tensors, rt.split(mask, [len(each) for each in scores])):
        custom_from_mask(module, name, part.view_as(tensor))


def remove(module: Any, name: str) -> Any:
    """Make the pruning permanent."""
    for key, hook in _hooks(module, name):
        hook.remove(module)
        del module._forward_pre_hooks[key]
        return module
    raise ValueError(f"{name!r} has not been pruned")


def is_pruned(module: Any) -> bool:
    hooks = (hook for child in module.modules() for hook in child._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)

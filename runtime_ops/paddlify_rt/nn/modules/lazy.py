"""Modules that learn the shapes of their parameters from their first input."""

from __future__ import annotations

import itertools
from typing import Any

import paddle

from paddlify_rt.nn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Goes before the module class among the bases. After the first call the module is a `cls_to_become`."""

    cls_to_become: Any = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(_take_shapes_from_state, with_module=True)
        self._initialize_hook = self.register_forward_pre_hook(_take_shapes_from_input, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not implement initialize_parameters")

    def has_uninitialized_params(self: Any) -> bool:
        return any(map(is_lazy, itertools.chain(self._parameters.values(), self._buffers.values())))


def _take_shapes_from_state(module: Any, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name, tensor in itertools.chain(module._parameters.items(), module._buffers.items()):
        saved = state.get(prefix + name)
        if is_lazy(tensor) and saved is not None and not is_lazy(saved):
            tensor.materialize(list(saved.shape))


def _take_shapes_from_input(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if not paddle.in_dynamic_mode():
        raise RuntimeError(f"run {type(module).__name__} once before exporting it")
    module.initialize_parameters(*args, **kwargs)
    if module.has_uninitialized_params():
        raise RuntimeError(f"{type(module).__name__}.initialize_parameters left a parameter or buffer uninitialized")
    for name in ("_initialize_hook", "_load_hook"):
        vars(module).pop(name).remove()
    if module.cls_to_become is not None:
        module.__class__ = module.cls_to_become

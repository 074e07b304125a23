"""The Paddle side of Module: Layer's interface, served from torch's state and kept out of the user's way."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, Callable

from paddle.base import unique_name
from paddle.nn import Layer
from paddle.nn.layer.layers import LayerObjectHelper, LayerOpsRecorder

from ._export import as_value, captured_tensors, tracing

REGISTRIES = ("_parameters", "_buffers", "_modules")


class PaddleMember:
    """A member that Layer has and torch's Module lacks. Whatever the user gives the same name comes first."""

    def __init__(self, name: str, fallback: Callable[[Any, type], Any] | None) -> None:
        self._name = name
        self._fallback = fallback

    def __get__(self, module: Any, owner: type) -> Any:
        name = self._name
        if module is not None:
            for registry in REGISTRIES:
                members = vars(module).get(registry, ())
                if name in members:
                    return as_value(members[name]) if tracing() else members[name]
        # A mixin listed after Module comes after Layer too.
        later_bases = super(Layer, owner if module is None else module)
        if self._fallback is None or hasattr(later_bases, name):
            return getattr(later_bases, name)
        return self._fallback(module, owner)


def _created_on_demand(name: str, create: Callable[[Any], Any]) -> PaddleMember:
    def fallback(module: Any, owner: type) -> Any:
        if module is None:
            raise AttributeError(name)
        state = vars(module).setdefault("_paddle_state", {})
        if name not in state:
            state[name] = create(module)
        return state[name]

    return PaddleMember(name, fallback)


class LayerBase(Layer):
    """A Layer whose instance dictionary holds only what a torch module's does. Layer.__init__ is never run."""

    @property
    def _sub_layers(self) -> dict[str, Any]:
        return self._modules

    @property
    def _non_persistable_buffer_names_set(self) -> set[str]:
        return self._non_persistent_buffers_set

    @property
    def _forward_post_hooks(self) -> dict[int, Any]:
        return self._forward_hooks

    def register_forward_post_hook(self, hook: Callable[..., Any], **options: bool) -> Any:
        return self.register_forward_hook(hook, **options)

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> Any:
        return self._register_state_dict_hook(lambda module, state, prefix, metadata: hook(state))

    def _dygraph_call_func(self, *args: Any, **kwargs: Any) -> Any:
        return self._call_impl(*args, **kwargs)

    def _state_dict_impl(
        self,
        destination: dict[str, Any] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        include_non_persistable_buffer: bool = False,
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Any]:
        prefix, for_export = structured_name_prefix, include_non_persistable_buffer
        if include_sublayers and use_hook and not for_export:
            return self.state_dict(destination=destination, prefix=prefix, keep_vars=keep_vars)
        state = super()._state_dict_impl(destination, include_sublayers, prefix, for_export, False, keep_vars)
        if for_export and not getattr(state, "has_captured_tensors", False):
            state.update((f"captured {name}", tensor) for name, tensor in list(captured_tensors.items()))
            if isinstance(state, OrderedDict):
                vars(state)["has_captured_tensors"] = True
        return state


_LAYER_STATE: dict[str, Callable[[Any], Any]] = {
    "_full_name": lambda module: unique_name.generate(type(module).__name__.lower()),
    "_helper": lambda module: LayerObjectHelper(Layer.full_name(module)),
    "_dtype": lambda module: "float32",
    "_init_in_dynamic_mode": lambda module: True,
    "_cast_to_low_precision": lambda module: True,
    "_loaddict_holder": lambda module: OrderedDict(),
    "_original_funcs": lambda module: OrderedDict(),
    "_customized_attrs": lambda module: {},
    "_op_recorder": lambda module: LayerOpsRecorder(ops=[], hooks=[]),
}
_LAYER_METHODS = (
    "_build_once _obtain_parameters_buffers _set_op_attrs _startup_program _to_impl _transform add_parameter "
    "add_sublayer astype clear_gradients create_parameter create_tensor create_variable float16 full_name "
    "get_sublayer load_dict named_sublayers set_dict set_state_dict set_sublayer sharded_state_dict sublayers"
)
# Programs probe for the first two with hasattr. The others are properties of Layer, and plain entries here.
_HIDDEN = ("backward", "full", "_modules", "_non_persistent_buffers_set")

for _name, _create in _LAYER_STATE.items():
    setattr(LayerBase, _name, _created_on_demand(_name, _create))
for _name in _LAYER_METHODS.split():
    # Paddle 3.2 lacks a few.
    if _name in vars(Layer):
        setattr(LayerBase, _name, PaddleMember(_name, vars(Layer)[_name].__get__))
for _name in _HIDDEN:
    setattr(LayerBase, _name, PaddleMember(_name, None))


def has_own_attribute(module: Layer, name: str) -> bool:
    """hasattr as torch would answer it."""
    if name in vars(module) or any(name in vars(module)[registry] for registry in REGISTRIES):
        return True
    found = next((vars(base)[name] for base in type(module).__mro__ if name in vars(base)), None)
    return not isinstance(found, PaddleMember) and hasattr(module, name)


def _outermost_modules(layer: Layer) -> Iterator[LayerBase]:
    for child in layer.children():
        if isinstance(child, LayerBase):
            yield child
        else:
            yield from _outermost_modules(child)


def _reach_overridden_train(switch_mode: Callable[..., Layer]) -> Callable[..., Layer]:
    """A native parent only sets flags, which would undo a train() that keeps part of its module frozen."""

    @functools.wraps(switch_mode)
    def switch(self: Layer, *args: Any, **kwargs: Any) -> Layer:
        switch_mode(self, *args, **kwargs)
        if not isinstance(self, LayerBase):
            for module in _outermost_modules(self):
                module.train(self.training)
        return self

    return switch


Layer.train = _reach_overridden_train(Layer.train)
Layer.eval = _reach_overridden_train(Layer.eval)

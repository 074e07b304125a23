"""nn.Module: a paddle.nn.Layer with torch's interface. This file holds its attribute rules and modes."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Callable

import paddle
from paddle.jit.dy2static.program_translator import StaticFunction
from paddle.nn import Layer

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import Buffer, Parameter
from paddlify_rt.utils.hooks import RemovableHandle

from ._calls import (
    Hook,
    ModuleCalls,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    add_hook,
    register_module_backward_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
)
from ._casts import ModuleCasts
from ._export import as_value, remember_state, tracing
from ._layer import REGISTRIES, has_own_attribute
from ._state import _EXTRA_STATE_KEY_SUFFIX, ModuleState, _IncompatibleKeys, _WrappedHook
from ._tree import ModuleTree

__all__ = [
    "_EXTRA_STATE_KEY_SUFFIX",
    "Module",
    "_IncompatibleKeys",
    "_WrappedHook",
    "_addindent",
    "_global_backward_hooks",
    "_global_backward_pre_hooks",
    "_global_forward_hooks",
    "_global_forward_pre_hooks",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)
_registration_hooks: dict[str, OrderedDict[int, Hook]] = {registry: OrderedDict() for registry in REGISTRIES}


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_registration_hooks["_parameters"], hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_registration_hooks["_buffers"], hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_registration_hooks["_modules"], hook)


def _addindent(s_: str, numSpaces: int) -> str:
    return s_.replace("\n", "\n" + " " * numSpaces)


def _fresh_state() -> dict[str, Any]:
    return {
        "training": True,
        "_parameters": {},
        "_buffers": {},
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{table: OrderedDict() for table in _HOOK_TABLES},
        "_modules": {},
    }


def _check_new_name(module: Module, registry: str, name: str) -> None:
    if registry not in vars(module):
        raise AttributeError(f"cannot assign '{name}' before Module.__init__() call")
    if not isinstance(name, str):
        raise TypeError(f"a member's name must be a string, not {type(name).__name__}")
    if not name or "." in name:
        raise KeyError(f"a member's name cannot be empty or contain a dot, got {name!r}")
    if name not in vars(module)[registry] and has_own_attribute(module, name):
        raise KeyError(f"attribute '{name}' already exists")


def _store(module: Module, registry: str, name: str, member: Any) -> None:
    if tracing():
        remember_state(module)
    announced = member is not None or registry != "_parameters"
    for hook in _registration_hooks[registry].values() if announced else ():
        replacement = hook(module, name, member)
        member = member if replacement is None else replacement
    vars(module)[registry][name] = member


def _make_room(module: Module, registry: str, name: str) -> None:
    """Drops `name` from everywhere but `registry`, where it keeps its position."""
    state = module.__dict__
    if registry not in state:
        raise AttributeError(f"cannot assign '{name}' before Module.__init__() call")
    state.pop(name, None)
    state["_non_persistent_buffers_set"].discard(name)
    for other in REGISTRIES:
        if other != registry and name in state[other]:
            del state[other][name]


def _set_mode(layer: Layer, mode: bool) -> None:
    layer.training = mode
    for child in layer.children():
        if type(child).train is Layer.train:  # Layer.train would also switch Paddle's global mode.
            _set_mode(child, mode)
        elif isinstance(child, Module):
            child.train(mode)
        else:
            child.train() if mode else child.eval()


class Module(ModuleCalls, ModuleState, ModuleCasts, ModuleTree):
    """The base class of converted models. Native Paddle layers may be its children or its parents."""

    dump_patches = False
    call_super_init = False
    training: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(f"{type(self).__name__}.__init__() got arguments that Module.__init__() does not take")
        self.__dict__.update(_fresh_state())
        if self.call_super_init:
            super(Layer, self).__init__(*args, **kwargs)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        _check_new_name(self, "_parameters", name)
        if param is not None and not isinstance(param, (Parameter, paddle.pir.Value)):
            raise TypeError(
                f"cannot assign '{type(param).__name__}' as parameter '{name}' (nn.Parameter or None expected)"
            )
        _store(self, "_parameters", name, param)

    def register_buffer(
        self, name: str, tensor: Tensor | None, persistent: bool = True, *, persistable: bool = True
    ) -> None:
        _check_new_name(self, "_buffers", name)
        if tensor is not None and not rt.is_tensor(tensor):
            raise TypeError(f"cannot assign '{type(tensor).__name__}' as buffer '{name}' (Tensor or None expected)")
        _store(self, "_buffers", name, tensor)
        if persistent and persistable:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Layer | None) -> None:
        if module is not None and not isinstance(module, Layer):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        _check_new_name(self, "_modules", name)
        _store(self, "_modules", name, module)

    def register_module(self, name: str, module: Layer | None) -> None:
        self.add_module(name, module)

    def __getattr__(self, name: str) -> Any:
        state = self.__dict__
        for registry in REGISTRIES:
            if registry in state and name in state[registry]:
                return as_value(state[registry][name]) if tracing() else state[registry][name]
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        state = self.__dict__
        if tracing():
            remember_state(self)
        if isinstance(value, Parameter):
            _make_room(self, "_parameters", name)
            self.register_parameter(name, value)
        elif name in state.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, Layer):
            _make_room(self, "_modules", name)
            _store(self, "_modules", name, value)
        elif name in state.get("_modules", ()):
            if value is not None:
                raise TypeError(
                    f"cannot assign '{type(value).__name__}' as child module '{name}' (Module or None expected)"
                )
            _store(self, "_modules", name, None)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif name in state.get("_buffers", ()):
            Module.register_buffer(self, name, value, name not in self._non_persistent_buffers_set)
        else:
            object.__setattr__(self, name, value)
            if isinstance(value, StaticFunction):
                value._patched_name = name

    def __delattr__(self, name: str) -> None:
        if tracing():
            remember_state(self)
        for registry in REGISTRIES:
            if name in self.__dict__.get(registry, ()):
                del self.__dict__[registry][name]
                self._non_persistent_buffers_set.discard(name)
                return
        object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        members = {name for name in dir(type(self)) if hasattr(type(self), name)}
        names = {*members, *self.__dict__, *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_paddle_state"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A module pickled by an older torch lacks the newer hook tables.
        self.__dict__.update({**_fresh_state(), **self.__dict__, **state})

    def apply(self, fn: Callable[[Any], Any]) -> Any:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Any:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        _set_mode(self, mode)
        return self

    def eval(self) -> Any:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            if parameter.grad is not None:
                if set_to_none:
                    parameter.grad = None
                else:
                    parameter.grad.detach().zero_()

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Compiling changes no result, so the module goes on running eagerly."""
        rt.compile(self.forward, *args, **kwargs)

    def _replicate_for_data_parallel(self) -> Any:
        """A shallow copy with tables of its own, and no parameters."""
        replica: Any = type(self).__new__(type(self))
        vars(replica).update(self.__dict__, _parameters={}, _buffers=dict(self._buffers), _modules=dict(self._modules))
        replica._is_replica = True
        return replica

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        extra = self.extra_repr()
        lines = extra.split("\n") if extra else []
        if len(lines) <= 1 and not self._modules:
            return f"{self._get_name()}({extra})"
        lines += [f"({name}): {child!r}" for name, child in self._modules.items()]
        return self._get_name() + _addindent("\n".join(["(", *lines]), 2) + "\n)"

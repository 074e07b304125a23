"""Turning a module's tensor into a function of other tensors."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import paddle

from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt.nn.modules.container import ModuleDict, ModuleList
from paddlify_rt.nn.modules.module import Module
from paddlify_rt.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]

_caches: list[dict[tuple[int, str], Tensor]] = []


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Computes each parametrized tensor once, until the outermost such block ends."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _check_alike(new: Any, shape: list[int], dtype: Any) -> None:
    if not is_tensor(new) or (list(new.shape), new.dtype) != (shape, dtype):
        raise ValueError(f"a parametrization must return a {dtype} tensor of shape {shape}, unless unsafe=True")


def _set_data(tensor: Tensor, value: Any) -> None:
    if not is_tensor(value) or value.dtype != tensor.dtype:
        raise ValueError(f"right_inverse must return {tensor.dtype} tensors")
    if value is not tensor:
        tensor.data = value.detach()


class ParametrizationList(ModuleList):
    """A chain of parametrizations, and the tensors that it starts from."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList needs at least one module")
        super().__init__(modules)
        self.unsafe = unsafe
        shape, dtype = list(original.shape), original.dtype
        start: Any = original
        for module in reversed(modules):
            # A parametrization with no inverse starts from the tensor as it is.
            with paddle.no_grad(), contextlib.suppress(NotImplementedError):
                start = module.right_inverse(start) if hasattr(module, "right_inverse") else start
        self.is_tensor = is_tensor(start)
        if not self.is_tensor and not (isinstance(start, Sequence) and all(map(is_tensor, start))):
            raise ValueError("right_inverse must return a tensor or a sequence of tensors")
        self.ntensors = 1 if self.is_tensor else len(start)
        if self.is_tensor:
            _set_data(original, start)  # The same object, so an optimizer that holds it keeps working.
            _register(self, "original", original)
        else:
            for name, tensor in zip(self._original_names(), start):
                part = Parameter(tensor, original.requires_grad) if isinstance(original, Parameter) else tensor
                _register(self, name, part.requires_grad_(original.requires_grad))
        if not unsafe:
            _check_alike(self(), shape, dtype)

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{index}" for index in range(self.ntensors)]

    def right_inverse(self, value: Any) -> None:
        with paddle.no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(f"the parametrization {type(module).__name__} does not implement right_inverse")
                value = module.right_inverse(value)
        parts = [value] if self.is_tensor else value
        if not isinstance(parts, Sequence) or len(parts) != self.ntensors:
            raise ValueError(f"right_inverse must return {self.ntensors} tensors")
        for name, part in zip(self._original_names(), parts):
            _set_data(getattr(self, name), part)

    def forward(self) -> Tensor:
        first, *rest = self
        value = first(*(getattr(self, name) for name in self._original_names()))
        for module in rest:
            value = module(value)
        return value


def _refuse_pickling(module: Module) -> None:
    raise RuntimeError("A parametrized module can only be saved through its state_dict()")


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    memo[id(module)] = twin = object.__new__(type(module))
    twin.__dict__.update(copy.deepcopy(Module.__getstate__(module), memo))
    return twin


def _give_own_class(module: Module) -> None:
    """Properties live on classes, so each parametrized module gets a class to itself."""
    base = type(module)
    members = {"__getstate__": _refuse_pickling, "__deepcopy__": getattr(base, "__deepcopy__", _deep_copy)}
    module.__class__ = type(f"Parametrized{base.__name__}", (base,), members)


def _computed_property(name: str) -> property:
    def read(module: Module) -> Tensor:
        cache, key = _caches[0] if _caches else {}, (id(module), name)
        if key not in cache:
            cache[key] = module.parametrizations[name]()
        return cache[key]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def register_parametrization(module: Any, tensor_name: str, parametrization: Module, *, unsafe: bool = False) -> Any:
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        chain = module.parametrizations[tensor_name]
        if not unsafe:
            current = getattr(module, tensor_name)
            result = parametrization(current)
            _check_alike(result, list(current.shape), current.dtype)
            if hasattr(parametrization, "right_inverse"):
                with contextlib.suppress(NotImplementedError):
                    _check_alike(parametrization.right_inverse(result), list(current.shape), current.dtype)
        chain.append(parametrization)
        chain.unsafe |= unsafe
        return module
    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(f"{type(module).__name__} has no parameter, buffer or parametrized tensor {tensor_name!r}")
    chain = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        _give_own_class(module)
        module.parametrizations = ModuleDict()
    setattr(type(module), tensor_name, _computed_property(tensor_name))
    module.parametrizations[tensor_name] = chain
    return module


def is_parametrized(module: Any, tensor_name: str | None = None) -> bool:
    chains = getattr(module, "parametrizations", None)
    return isinstance(chains, ModuleDict) and (len(chains) > 0 if tensor_name is None else tensor_name in chains)


def type_before_parametrizations(module: Any) -> type:
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: bool = True) -> Any:
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{type(module).__name__} has no parametrization on {tensor_name!r}")
    chain = module.parametrizations[tensor_name]
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name).detach()
    elif leave_parametrized:
        tensor = getattr(module, tensor_name)
        tensor = Parameter(tensor) if tensor.requires_grad else tensor
    else:
        raise ValueError("a tensor that is computed from several tensors cannot be left unparametrized")
    # A deep copy shares its class with the source, so the class is replaced instead of edited.
    module.__class__ = type_before_parametrizations(module)
    del module.parametrizations[tensor_name]
    if module.parametrizations:
        _give_own_class(module)
        for name in module.parametrizations:
            setattr(type(module), name, _computed_property(name))
    else:
        del module.parametrizations
    _register(module, tensor_name, tensor)
    return module


def transfer_parametrizations_and_params(from_module: Any, to_module: Any, tensor_name: str | None = None) -> Any:
    if not is_parametrized(from_module):
        return to_module
    for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        chain = from_module.parametrizations[name]
        for parametrization in chain:
            register_parametrization(to_module, name, parametrization)
        for original in chain._original_names():
            setattr(to_module.parametrizations[name], original, getattr(chain, original))
    return to_module

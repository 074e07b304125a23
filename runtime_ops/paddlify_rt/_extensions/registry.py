"""The operators that C++ and Python code define, and the choice of a kernel for each call."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .._core import native, nodes
from .._core.devices import device
from .._core.dtypes import FLOAT, KIND
from .._core.tensors import Eager, Sparse, is_tensor
from ..amp.autocast_mode import autocast, is_autocast_enabled
from ..autograd.grad_mode import is_grad_enabled, no_grad
from .schemas import Schema

Kernel = Callable[..., Any]
_ALIASES = {"": "CompositeImplicitAutograd", "CatchAll": "CompositeImplicitAutograd", "Autocast": "AutocastCUDA"}
_ALIASES["CompositeExplicitAutogradNonFunctional"] = "CompositeExplicitAutograd"

# By "namespace::name", then by overload. A kernel may come before its schema, and None lets the call fall through.
_overloads: dict[str, dict[str, OpOverload]] = {}
_kernels: dict[tuple[str, str], dict[str, Kernel | None]] = {}
# Why an operator is missing, if a library failed to register it as it loaded.
failures: list[Exception] = []


class _Thread(threading.local):
    below_autograd = False


_thread = _Thread()


@contextlib.contextmanager
def without_key(key: str) -> Iterator[None]:
    """Calls in this block skip the kernels for autograd, or for autocast."""
    key = _ALIASES.get(key, key)
    before = _thread.below_autograd
    with contextlib.ExitStack() as stack:
        if key.startswith("Autocast"):
            stack.enter_context(autocast(key[len("Autocast") :].lower(), enabled=False))
        elif key.startswith("Autograd"):
            stack.enter_context(no_grad())
            stack.callback(setattr, _thread, "below_autograd", before)
            _thread.below_autograd = True
        elif key != "ADInplaceOrView":
            raise NotImplementedError(f"the dispatch key {key} cannot be excluded")
        yield


def tensors_in(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from tensors_in(value)
        elif is_tensor(value) or isinstance(value, Sparse):
            yield value


def _without_derivative(name: str, result: Any, inputs: list[Any]) -> Any:
    """As in torch, results that lost the trail of their inputs still require grad, and warn in a backward pass."""
    sources = [each for each in inputs if isinstance(each, Eager) and not each.stop_gradient]
    if not sources or not is_grad_enabled():
        return result
    if isinstance(result, (list, tuple)):
        return type(result)(_without_derivative(name, each, inputs) for each in result)
    is_new = isinstance(result, Eager) and result.stop_gradient and not any(result is each for each in inputs)
    if not is_new or KIND[result.dtype] < FLOAT:
        return result

    def backward(gradients: list[Any]) -> list[Any]:
        warnings.warn(f"{name} has no autograd kernel, so no gradient flows through it", stacklevel=1)
        return [None] * len(sources)

    return nodes.attach([native.detach(result)], sources, backward)[0]


class OpOverload:
    def __init__(self, name: str, schema: Schema) -> None:
        self._schema, self._overloadname = schema, schema.overload_name or "default"
        self._name = f"{name}.{schema.overload_name}".rstrip(".")
        self.namespace, _, self._opname = name.partition("::")
        self.__name__ = f"{self._opname}.{self._overloadname}"
        self._kernels = _kernels.setdefault((name, schema.overload_name), {})

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<operator {self._name}>"

    def __deepcopy__(self, memo: Any) -> OpOverload:
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._dispatch(*self._schema.bind(args, kwargs))

    def _first(self, *keys: str) -> Kernel | None:
        return next((self._kernels[key] for key in keys if key in self._kernels), None)

    def _dispatch(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        values = [*args, *kwargs.values()]
        tensors = list(tensors_in(values))
        devices = [each.device for each in tensors] or [each for each in values if isinstance(each, device)]
        backend = "CUDA" if any(each.type == "cuda" for each in devices) else "CPU"
        kernel = self._first(f"Autocast{backend}")
        if kernel is not None and tensors and is_autocast_enabled(backend.lower()):
            return kernel(*args, **kwargs)
        autograd_keys = f"Autograd{backend}", "Autograd"
        kernel = self._first(*autograd_keys)
        if kernel is not None and tensors and not _thread.below_autograd:
            return kernel(*args, **kwargs)
        for sparse in (each for each in tensors if isinstance(each, Sparse)):
            backend = ("Sparse" if sparse.is_sparse else "SparseCsr") + backend  # type: ignore[attr-defined]
            break
        if (kernel := self._first(backend if devices else "BackendSelect", "CompositeExplicitAutograd")) is not None:
            result = kernel(*args, **kwargs)
            is_decided = any(key in self._kernels for key in autograd_keys)
            return result if is_decided else _without_derivative(self._name, result, tensors)
        if (kernel := self._first("CompositeImplicitAutograd")) is not None:
            return kernel(*args, **kwargs)
        known = ", ".join(self._kernels) or "nothing"
        raise NotImplementedError(
            f"{self._name} has no kernel for these arguments on {backend}; it has one for {known}"
        )


class OpOverloadPacket:
    """All overloads of one name."""

    def __init__(self, name: str) -> None:
        self._qualified_op_name, self.__name__ = name, name.partition("::")[2]

    def overloads(self) -> list[str]:
        return [name or "default" for name in _overloads.get(self._qualified_op_name, ())]

    def __repr__(self) -> str:
        return f"<operator {self._qualified_op_name}>"

    def __deepcopy__(self, memo: Any) -> OpOverloadPacket:
        return self

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("__") or name not in self.overloads():
            raise AttributeError(f"the operator has no overload {name!r}")
        return find(self._qualified_op_name, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        mismatches = []
        for overload in _overloads.get(self._qualified_op_name, {}).values():
            try:
                bound = overload._schema.bind(args, kwargs)
            except RuntimeError as mismatch:
                mismatches.append(str(mismatch))
            else:
                return overload._dispatch(*bound)
        raise RuntimeError("\n".join(mismatches) or f"{self._qualified_op_name} is no longer defined")


class Namespace:
    def __init__(self, name: str) -> None:
        self.name = name

    def __dir__(self) -> list[str]:
        return [name.partition("::")[2] for name in _overloads if name.startswith(f"{self.name}::")]

    def __getattr__(self, name: str) -> OpOverloadPacket:
        qualified = f"{self.__dict__.get('name')}::{name}"
        if not _overloads.get(qualified):
            cause = f"a library failed as it loaded: {failures[-1]}" if failures else "import or load what defines it"
            raise AttributeError(f"there is no operator {qualified}; {cause}")
        return OpOverloadPacket(qualified)


def split_name(namespace: str, name: str) -> tuple[str, str]:
    """ "namespace::name", and the overload."""
    name, _, overload = name.strip().partition(".")
    if "::" not in name and not namespace:
        raise RuntimeError(f"the operator {name} needs a namespace, as in `mylib::{name}`")
    return name if "::" in name else f"{namespace}::{name}", overload


def define(namespace: str, text: str, *, replace: bool = False) -> OpOverload:
    schema = Schema(text)
    name = split_name(namespace, schema.name)[0]
    if replace:
        remove(name, schema.overload_name)
    known = _overloads.setdefault(name, {})
    if schema.overload_name in known:
        raise RuntimeError(f"the operator {name} is defined twice: {known[schema.overload_name]._schema} and {schema}")
    known[schema.overload_name] = OpOverload(name, schema)
    return known[schema.overload_name]


def remove(name: str, overload: str) -> None:
    _overloads.get(name, {}).pop(overload, None)
    _kernels.pop((name, overload), None)


def implement(namespace: str, name: str, key: str, kernel: Kernel | None) -> None:
    _kernels.setdefault(split_name(namespace, name), {})[_ALIASES.get(key, key)] = kernel


def find(name: str, overload: str = "") -> OpOverload:
    found = _overloads.get(name, {}).get("" if overload == "default" else overload)
    if found is None:
        raise RuntimeError(f"there is no operator {name}" + (f".{overload}" if overload else ""))
    return found

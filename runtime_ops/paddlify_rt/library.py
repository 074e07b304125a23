"""Defining operators in Python, and giving kernels and gradients to those of extensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from ._extensions import registry
from ._extensions.custom_ops import CustomOpDef, backend_keys, infer_schema, set_autocast_kernel, set_autograd_kernel
from ._markers import unchanged

__all__ = [
    "CustomOpDef", "Library", "custom_op", "define", "fallthrough_kernel", "impl", "impl_abstract", "infer_schema",
    "register_autocast", "register_autograd", "register_fake", "register_kernel",
]  # fmt: skip


def fallthrough_kernel() -> None:
    """Given in place of a kernel, it leaves the call to the next one."""
    raise NotImplementedError("fallthrough_kernel() is not to be called")


class Library:
    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"a library's kind is DEF, IMPL or FRAGMENT, not {kind!r}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._defined: list[str] = []

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        name = registry.define(self.ns, schema).name()
        self._defined.append(name)
        return name.partition("::")[2]

    def impl(
        self, op_name: Any, fn: Callable[..., Any], dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        name = op_name if isinstance(op_name, str) else op_name.name()
        key = dispatch_key or self.dispatch_key
        if self.ns == "aten" and key != "Meta":
            raise NotImplementedError(
                f"the kernel of aten::{name} cannot be replaced: the runtime does not dispatch it"
            )
        registry.implement(self.ns, name, key, None if fn is fallthrough_kernel else fn)

    def _register_fake(self, op_name: str, fn: Any, _stacklevel: int = 1, *, allow_override: bool = False) -> None:
        """A shape rule for tracing; eager execution never calls it."""

    def _destroy(self) -> None:
        while self._defined:
            registry.remove(*registry.split_name("", self._defined.pop()))


def _name_of(op: Any) -> str:
    return op if isinstance(op, str) else op._qualname if isinstance(op, CustomOpDef) else op.name()


def _overload_of(op: Any) -> registry.OpOverload:
    return registry.find(*registry.split_name("", _name_of(op)))


def define(qualname: Any, schema: str, *, lib: Library | None = None, tags: Any = ()) -> Any:
    if isinstance(qualname, Library):
        return impl(qualname, qualname.define(schema))
    (lib or Library("", "FRAGMENT")).define(qualname + schema)
    return None


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None, dispatch_key: str = "") -> Any:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        if isinstance(qualname, Library):
            qualname.impl(types, function, func or dispatch_key)
            return function
        for key in backend_keys(types):
            Library(qualname.partition("::")[0], "IMPL").impl(qualname, function, key)
        return function

    # In the older form, the arguments are a library, a name and a dispatch key.
    return register if func is None or isinstance(qualname, Library) else register(func)


def register_kernel(op: Any, device_types: Any, func: Any = None, /, *, lib: Library | None = None) -> Any:
    if isinstance(op, CustomOpDef):
        return op.register_kernel(device_types, func)
    return impl(_name_of(op), device_types, func)


def register_autograd(
    op: Any, backward: Callable[..., Any], /, *, setup_context: Any = None, lib: Library | None = None
) -> None:
    set_autograd_kernel(_overload_of(op), backward, setup_context)


def register_autocast(op: Any, device_type: str, cast_inputs: Any, /, *, lib: Library | None = None) -> None:
    set_autocast_kernel(_overload_of(op), device_type, cast_inputs)


def custom_op(
    name: str,
    fn: Callable[..., Any] | None = None,
    /,
    *,
    mutates_args: str | Sequence[str],
    device_types: str | Sequence[str] | None = None,
    schema: str | None = None,
    tags: Any = None,
) -> Any:
    def declare(function: Callable[..., Any]) -> CustomOpDef:
        return CustomOpDef(name, schema or infer_schema(function, mutates_args=mutates_args), function, device_types)

    return declare if fn is None else declare(fn)


def register_fake(op: Any, func: Any = None, /, **options: Any) -> Any:
    """A shape rule for tracing; eager execution never calls it."""
    return unchanged if func is None else func


impl_abstract = register_fake

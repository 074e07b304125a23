"""Declare an operation once; get its function, its method, its in-place method and `out=`."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import paddle

from . import autocast, graphs, native
from .callers import assigned_by_paddle, called_by_paddle
from .dtypes import check_can_cast
from .interception import interceptable, live, offer, takers
from .sizes import sizes
from .tensors import TENSOR_TYPES, Composite, Eager, Tensor
from .write import set_data, update, write

Function = Callable[..., Any]

_KEYWORD_ALIASES = {
    "axis": "dim",
    "keepdims": "keepdim",
    "x2": "other",
    **dict.fromkeys(("x", "a", "x1", "self"), "input"),
}
_in_dynamic_mode = paddle.in_dynamic_mode

# The members that the runtime has set on tensors.
EXTENSIONS: set[str] = set()


def _parameter_names(function: Function) -> tuple[str, ...]:
    """Read from the code where that is enough: `inspect.signature` would slow the runtime's import."""
    function = inspect.unwrap(function)
    if not inspect.isfunction(function) or hasattr(function, "__signature__"):
        return tuple(inspect.signature(function).parameters)
    code = function.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _keyword_renamer(function: Function) -> Callable[[dict[str, Any]], dict[str, Any]]:
    parameters = _parameter_names(function)
    renames = {old: new for old, new in _KEYWORD_ALIASES.items() if new in parameters and old not in parameters}

    def rename(kwargs: dict[str, Any]) -> dict[str, Any]:
        if renames.keys().isdisjoint(kwargs):
            return kwargs
        return {renames.get(key, key): value for key, value in kwargs.items()}

    return rename


def _in_graph(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return graphs.current(args), {key: graphs.current(value) for key, value in kwargs.items()}


def write_out(out: Any, result: Any) -> Any:
    """Honour `out=`, which takes the result's shape."""
    if isinstance(out, (tuple, list)):
        written = [write_out(*pair) for pair in zip(out, result)]
        return type(result)(*written) if hasattr(result, "_fields") else tuple(written)
    check_can_cast(result.dtype, out.dtype)
    if isinstance(out, Eager) and sizes(out) != sizes(result):
        set_data(out, paddle.empty(list(native.dims(result)), out.dtype, device=out.place))
    return write(out, result)


def _as_function(function: Function) -> Function:
    rename = _keyword_renamer(function)
    own_out = "out" in _parameter_names(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if live and (found := takers(args, kwargs)):
            return offer(call, found, args, kwargs)
        if args and isinstance(args[0], Composite) and hasattr(type(args[0]), function.__name__):
            return getattr(args[0], function.__name__)(*args[1:], **kwargs)
        if not _in_dynamic_mode():
            args, kwargs = _in_graph(args, kwargs)
        if not kwargs:
            return function(*args)
        out = None if own_out else kwargs.pop("out", None)
        result = function(*args, **rename(kwargs))
        return result if out is None else write_out(out, result)

    call._rt_public = call  # type: ignore[attr-defined]
    return call


def _fits(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _as_method(name: str, function: Function, paddles: Function | None, paddle_form: Function | None) -> Function:
    """Paddle's own method of that name still serves Paddle itself, and calls that only make sense to it."""
    rename = _keyword_renamer(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if paddles is not None and (called_by_paddle() or (paddle_form is not None and paddle_form(*args))):
            return paddles(*args, **kwargs)
        if live and (found := takers(args, kwargs)):
            return offer(call, found, args, kwargs)
        if not _in_dynamic_mode():
            args, kwargs = _in_graph(args, kwargs)
        try:
            return function(*args, **rename(kwargs)) if kwargs else function(*args)
        except TypeError:
            if paddles is None or _fits(function, args, rename(kwargs)):
                raise
        return paddles(*args, **kwargs)

    call.__name__ = name
    call._rt_public = call  # type: ignore[attr-defined]
    return call


def extend(name: str, member: Any, owners: tuple[type, ...] = TENSOR_TYPES) -> None:
    EXTENSIONS.add(name)
    for owner in owners:
        setattr(owner, name, member)


def method(name: str, paddle_form: Function | None = None) -> Callable[[Function], Function]:
    """Make a function a tensor method. `paddle_form(*args)` spots positional calls in Paddle's own order."""

    def install(function: Function) -> Function:
        for owner in TENSOR_TYPES:
            paddles = getattr(owner, name, None)
            extend(name, _as_method(name, function, paddles if callable(paddles) else None, paddle_form), (owner,))
        return function

    return install


def attribute(
    name: str, setter: Function | None = None, deleter: Function | None = None
) -> Callable[[Function], Function]:
    """Make a function a tensor property. Paddle's own code keeps the one it had."""

    def install(getter: Function) -> Function:
        for owner in TENSOR_TYPES:
            member = _as_property(getter, setter, inspect.getattr_static(owner, name, None))
            extend(name, member if deleter is None else member.deleter(deleter), (owner,))
        return getter

    return install


def derived_attribute(name: str, getter: Function, setter: Function | None = None) -> None:
    """A property whose value is a tensor, which subclasses intercept as they do operations."""

    def get(self: Tensor) -> Tensor:
        return getter(self)

    get.__name__ = name
    attribute(name, setter)(interceptable(get))


def _as_property(getter: Function, setter: Function | None, paddles: Any) -> property:
    if paddles is None:
        return property(getter, setter)

    def get(self: Tensor) -> Any:
        return paddles.__get__(self, type(self)) if called_by_paddle() else getter(self)

    def set_(self: Tensor, value: Any) -> None:
        if setter is None or assigned_by_paddle():
            paddles.__set__(self, value)
        else:
            setter(self, value)

    return property(get, set_)


def in_place(function: Function) -> Function:
    """The `name_` form of an operation."""

    @functools.wraps(function)
    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return update(input, function, *args, **kwargs)

    return call


_install_method = method


def op(
    function: Function | None = None,
    *,
    method: bool = False,
    inplace: bool = False,
    name: str | None = None,
    aliases: tuple[str, ...] = (),
    paddle_form: Function | None = None,
) -> Any:
    """Declare an operation. `aliases` are further method names for it."""

    def declare(function: Function) -> Function:
        if name is not None:
            function.__name__ = function.__qualname__ = name
        for each in (function.__name__, *aliases):
            if method:
                _install_method(each, paddle_form)(autocast.governed(each, function))
            if inplace:
                _install_method(f"{each}_", paddle_form)(autocast.governed(each, in_place(function), True))
        plain = _as_function(function)
        public = autocast.governed(function.__name__, plain)
        plain._rt_public = public._rt_public = public  # type: ignore[attr-defined]
        return public

    return declare if function is None else declare(function)


# What `x.NAME(...)` means in torch, for the methods that keep Paddle's meaning on the tensor itself.
CALL_SITE_METHODS: dict[str, Function] = {}


def call_site_op(function: Function) -> Function:
    """Declare an operation to which the converter rewrites `x.NAME(...)` without knowing that `x` is a tensor."""
    name, on_tensors = function.__name__, _as_function(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if args and not isinstance(args[0], TENSOR_TYPES):
            return getattr(args[0], name)(*args[1:], **kwargs)
        return on_tensors(*args, **kwargs)

    CALL_SITE_METHODS[name] = on_tensors
    on_tensors._rt_public = call._rt_public = call  # type: ignore[attr-defined]
    return call

"""What compiled extensions call, by name. They outlive releases, so add to it and change nothing."""

from __future__ import annotations

import ctypes
import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from paddle.base import core

import paddlify_rt as rt

from .._core import tensors, views
from .._core.devices import device as device
from .._core.tensors import Sparse, Tensor
from .._core.write import moves
from . import registry
from .constants import constant as constant
from .constants import number_of as number_of
from .foreign_memory import from_blob as from_blob
from .functions import apply_function as apply_function
from .memory import describe as describe
from .operations import call as call

_VERSION = 1
MOVE_COUNTER = ctypes.addressof(moves)
find_operator = registry.find
set_attribute = setattr
_first_streams: dict[int, Any] = {}


def check_version(version: int) -> None:
    if version > _VERSION:
        raise ImportError("this extension was built with a newer paddlify_rt; upgrade the runtime, or build it again")


def is_tensor(value: Any) -> bool:
    return tensors.is_tensor(value) or isinstance(value, Sparse)


def plain_number(value: Any) -> Any:
    if isinstance(value, np.generic) or (tensors.is_tensor(value) and value.dim() == 0 and not value.requires_grad):
        value = value.item()
    if not isinstance(value, (int, float, complex)):
        raise TypeError(f"expected a number, but got {type(value).__name__}")
    return value


def as_tuple(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, (list, tuple, range)):
        raise TypeError(f"expected a list or a tuple, but got {type(value).__name__}")
    return tuple(value)


def generator(value: Any) -> Any:
    if not isinstance(value, rt.Generator):
        raise TypeError(f"expected a Generator, but got {type(value).__name__}")
    return value


def attribute(owner: Any, name: str) -> Any:
    """Some of torch's are properties and some are methods; C++ calls them all."""
    value = getattr(owner, name)
    return value() if callable(value) else value


def call_method(owner: Any, name: str, *args: Any) -> Any:
    return getattr(owner, name)(*args)


def call_with_each(owner: Any, name: str, args: list[Any]) -> Any:
    return getattr(owner, name)(*args)


def text_of(tensor: Tensor | None) -> str:
    return "[ Tensor (undefined) ]" if tensor is None else str(tensor)


def from_data(data: Any, options: tuple[Any, ...]) -> Tensor:
    dtype, where, _, requires_grad, pinned, _ = options

    def plain(item: Any) -> Any:
        return [plain(each) for each in item] if isinstance(item, list) else item.tolist() if is_tensor(item) else item

    if is_tensor(data):
        result = data.to(where or "cpu", dtype, copy=True)
    else:
        result = rt.tensor(plain(data), dtype=dtype, device=where or "cpu")
    return (result.pin_memory() if pinned else result).requires_grad_(bool(requires_grad))


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def alert_not_deterministic(caller: str) -> None:
    if rt.are_deterministic_algorithms_enabled():
        message = f"{caller} does not have a deterministic implementation"
        if not rt.is_deterministic_algorithms_warn_only_enabled():
            raise RuntimeError(message)
        warnings.warn(message, stacklevel=2)


def enter(name: str, args: tuple[Any, ...]) -> Callable[[], Any]:
    """Enters a context manager, and returns the way out."""
    make = registry.without_key if name == "without_key" else rt.cuda.device if name == "on_gpu" else getattr(rt, name)
    manager = make(*args)
    manager.__enter__()
    return functools.partial(manager.__exit__, None, None, None)


def stream(which: str, index: int) -> tuple[Any, int]:
    current = rt.cuda.current_stream(index)
    # Paddle names no default stream; it is the one that was current before the extension chose another.
    found = _first_streams.setdefault(index, current)
    if which != "default":
        found = current if which == "current" else rt.cuda.Stream(index, -1 if which == "urgent" else 0)
    return found, found.stream_base.cuda_stream


def philox_state(index: int, count: int) -> tuple[int, int]:
    return take_philox_offset(core.default_cuda_generator(index), count)


def take_philox_offset(generator: Any, count: int) -> tuple[int, int]:
    """The seed, as a signed number, and the offset. Philox makes its numbers four at a time."""
    state = generator.get_state()
    place, seed, offset, *rest = state.__getstate__()
    seed = ctypes.c_int64(seed).value
    advanced = state.__class__.__new__(state.__class__)
    advanced.__setstate__((place, seed, offset + -(-count // 4) * 4, *rest))
    generator.set_state(advanced)
    return seed, offset


def storage_size(tensor: Tensor) -> int:
    return int(views.root_of(tensor).untyped_storage().nbytes())


def register(action: str, args: tuple[Any, ...]) -> None:
    try:
        (_define if action == "define" else _implement)(*args)
    except RuntimeError as error:
        registry.failures.append(error)
        warnings.warn(str(error), RuntimeWarning, stacklevel=1)


def _define(namespace: str, schema: str, arity: int) -> None:
    inferred = ", ".join(f"Any _{at}" for at in range(arity))
    registry.define(namespace, schema if "(" in schema else f"{schema}({inferred}) -> Any")


def _implement(namespace: str, name: str, key: str, function: Callable[..., Any] | None) -> None:
    # The keyword-only parameters come last, and in order.
    kernel = function and (lambda *args, **kwargs: function(*args, *kwargs.values()))
    registry.implement(namespace, name, key, kernel)

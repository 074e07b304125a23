"""Checks for the `__torch_function__` protocol, which the runtime's own functions do not dispatch on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

from ._core import is_tensor

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def has_torch_function_unary(value: Any) -> bool:
    return hasattr(type(value), "__torch_function__")


def has_torch_function(values: Iterable[Any]) -> bool:
    return any(map(has_torch_function_unary, values))


def has_torch_function_variadic(*values: Any) -> bool:
    return has_torch_function(values)


def is_tensor_like(inp: Any) -> bool:
    return is_tensor(inp) or has_torch_function_unary(inp)


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer the call to each overriding type, subclasses before their bases."""
    takers: list[Any] = []
    for value in filter(has_torch_function_unary, relevant_args):
        if all(type(value) is not type(taker) for taker in takers):
            takers.insert(
                next((at for at, taker in enumerate(takers) if isinstance(value, type(taker))), len(takers)), value
            )
    types = tuple(map(type, takers))
    for taker in takers:
        result = taker.__torch_function__(public_api, types, args, kwargs)
        if result is not NotImplemented:
            return result
    raise TypeError(f"none of {types} implements {public_api.__name__} in __torch_function__")

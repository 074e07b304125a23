"""The `__torch_function__` protocol, for libraries whose own functions take part in it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

from ._core import interception, is_tensor

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def has_torch_function_unary(value: Any) -> bool:
    return interception.intercepts(type(value)) and not interception.is_disabled()


def has_torch_function(values: Iterable[Any]) -> bool:
    return any(map(has_torch_function_unary, values))


def has_torch_function_variadic(*values: Any) -> bool:
    return has_torch_function(values)


def is_tensor_like(inp: Any) -> bool:
    return is_tensor(inp) or interception.intercepts(type(inp))


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    return interception.offer(public_api, filter(has_torch_function_unary, relevant_args), args, kwargs)

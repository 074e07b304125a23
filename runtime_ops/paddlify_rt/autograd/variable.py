"""The old `Variable` wrapper."""

from __future__ import annotations

import types
from typing import Any

from .._core.tensors import Tensor, is_tensor
from .._ops.creation import empty
from .graph import queue_callback

__all__ = ["Variable"]


class _VariableClass(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return is_tensor(instance)


class Variable(metaclass=_VariableClass):
    """A new leaf on the same memory. As in today's torch, `volatile` has no effect."""

    _execution_engine = types.SimpleNamespace(queue_callback=queue_callback)

    def __new__(cls, data: Tensor = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if data is not None and not is_tensor(data):
            raise TypeError(f"the data of a Variable must be a tensor, not {type(data).__name__}")
        return (empty(0) if data is None else data.detach()).requires_grad_(requires_grad)

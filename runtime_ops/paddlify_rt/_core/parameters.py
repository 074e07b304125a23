"""Paddle's parameter type over existing memory."""

from __future__ import annotations

from paddle.base.framework import EagerParamBase

from .interception import enrol
from .meta import meta_kind, real_kind
from .tensors import Meta, Tensor
from .write import set_data


def make_parameter(data: Tensor, requires_grad: bool = True, kind: type = EagerParamBase) -> Tensor:
    """A new parameter of class `kind` that shares the memory of `data`."""
    parameter = EagerParamBase.__new__(meta_kind(kind) if isinstance(data, Meta) else real_kind(kind))
    EagerParamBase.__init__(parameter, [], "float32", trainable=requires_grad)
    set_data(parameter, data)
    return enrol(parameter)

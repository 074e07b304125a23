"""The two kinds of tensor: eager ones, and the symbolic values of a graph that is being built."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import paddle

Eager = paddle.Tensor
Value = paddle.pir.Value
TENSOR_TYPES = (Eager, Value)

if TYPE_CHECKING:
    Tensor = Any
    DType = Any
else:
    Tensor = Eager
    DType = paddle.dtype

_in_dynamic_mode = paddle.in_dynamic_mode


class Composite:
    """What programs see as one tensor, held in several. It is not Paddle's, so `is_tensor` is false."""


class Sparse(Composite):
    """The base of sparse tensors."""


class Quantized(Composite):
    """The base of quantized tensors."""


class Meta:
    """The first base of tensors on the meta device. `_ops/meta_device.py` gives it its members."""

    __slots__ = ()
    dtype: Any
    stop_gradient: bool


def is_tensor(obj: Any) -> bool:
    return isinstance(obj, TENSOR_TYPES)


def exporting() -> bool:
    """Whether operations add to a static graph instead of running."""
    return not _in_dynamic_mode()


# By id, the plain tensors that were asked to keep a gradient. The garbage collector does not list that type.
gradient_keepers: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


def set_requires_grad(tensor: Tensor, flag: bool) -> None:
    tensor.stop_gradient = not flag
    if flag and type(tensor) is Eager:
        gradient_keepers[id(tensor)] = tensor


class _GraphNotes:
    """Values take no attributes, so notes on those of the graph being built are kept here."""

    def __init__(self) -> None:
        self._program: Any = None
        self._notes: dict[int, tuple[Tensor, dict[str, Any]]] = {}

    def of(self, value: Tensor) -> dict[str, Any]:
        program = paddle.static.default_main_program()
        if program is not self._program:
            self._program, self._notes = program, {}
        # Holding the value keeps its id from being reused.
        return self._notes.setdefault(id(value), (value, {}))[1]


_graph_notes = _GraphNotes()


def graph_notes() -> dict[str, Any]:
    """The place for records about the whole graph that is being built."""
    return _graph_notes.of(None)


def notes(tensor: Tensor) -> dict[str, Any]:
    """The place for the runtime's own records about a tensor. Keys start with `_rt_`."""
    return tensor.__dict__ if isinstance(tensor, Eager) else _graph_notes.of(tensor)

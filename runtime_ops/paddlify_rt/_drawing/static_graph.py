"""The static graph that Paddle builds from a model, drawn."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import paddle

from .._core import native
from .._core.tensors import Eager, Tensor
from ..nn.modules._export import traceable
from .dot import Drawing, shape_text

_BLOCK_TITLES = {"pd_op.if": ("then", "else"), "pd_op.while": ("body",), "pd_op.pylayer": ("custom backward",)}
_CONSTANTS = ("pd_op.full", "pd_op.full_int_array")


def _type_of(value: Tensor) -> str:
    return shape_text(value.dtype, native.dims(value)) if value.is_dense_tensor_type() else ""


class _Walk:
    def __init__(self, title: str, state_names: dict[str, str]) -> None:
        self.drawing, self._state_names = Drawing(title), state_names
        self._makers: dict[int, str] = {}

    def connect(self, values: Sequence[Tensor], target: str) -> None:
        for value in values:
            if value.initialized() and value.hash() in self._makers:
                self.drawing.edge(self._makers[value.hash()], target, _type_of(value))

    def _node(self, operation: Any) -> str:
        name = operation.name()
        if name == "pd_op.data":
            return self.drawing.node("input", operation.attrs()["name"], _type_of(operation.result(0)))
        if name == "builtin.parameter":
            known_as = self._state_names.get(operation.attrs()["parameter_name"], "constant")
            return self.drawing.node("state", known_as, _type_of(operation.result(0)))
        value = str(operation.attrs()["value"]) if name in _CONSTANTS else ""
        return self.drawing.node("operation", name.partition(".")[2], value)

    def block(self, block: Any) -> str | None:
        """Draws the block, and returns the node of its last operation."""
        node = None
        for operation in block.ops:
            # Paddle marks each result with such an operation; `graph_to_dot` draws those itself.
            if operation.name() == "builtin.shadow_output":
                continue
            node = self._node(operation)
            self.connect(operation.operands_source(), node)
            for inner, title in zip(operation.blocks(), _BLOCK_TITLES.get(operation.name(), ("block",) * 9)):
                with self.drawing.cluster(title):
                    for argument in inner.args():
                        self._makers[argument.hash()] = self.drawing.node("input", "carried", _type_of(argument))
                        self.drawing.edge(node, self._makers[argument.hash()])
                    if (last := self.block(inner)) is not None:
                        self.drawing.edge(last, node)
            self._makers.update((result.hash(), node) for result in operation.results() if result.initialized())
        return node


def graph_to_dot(model: Any, inputs: Sequence[Any], path: str | os.PathLike[str] | None = None) -> str:
    """The static graph of a module or function in Graphviz's language, also written to `path` if one is given.

    `inputs` are the positional arguments: example tensors, or `paddle.static.InputSpec`s for dynamic sizes.
    """
    if not callable(model):
        raise TypeError(f"graph_to_dot needs a module or a function, but got {type(model).__name__}")
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"inputs must be a list or tuple of the model's arguments, but got {type(inputs).__name__}")

    def run(input: list[Any]) -> Any:
        return traceable(model)(*input)

    # Through a function of our own, because `to_static` would replace a module's forward for good.
    traced, _ = paddle.jit.to_static(run, full_graph=True).get_concrete_program(list(inputs))
    state = [*model.named_parameters(), *model.named_buffers()] if isinstance(model, paddle.nn.Layer) else []
    names = {tensor.name: name for name, tensor in state if isinstance(tensor, Eager)}
    walk = _Walk(getattr(model, "__name__", type(model).__name__), names)
    walk.block(traced.main_program.global_block())
    results = [value for value in paddle.utils.flatten(traced.outputs) if isinstance(value, paddle.pir.Value)]
    for number, value in enumerate(results):
        walk.connect([value], walk.drawing.node("output", f"output {number}", _type_of(value)))
    text = walk.drawing.text()
    if path is not None:
        Path(path).write_text(text, encoding="utf-8")
    return text

"""An example call of a model, and the graph that Paddle makes of it."""

from __future__ import annotations

import contextlib
import copy
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import paddle

import paddlify_rt as rt

from .._core import Tensor, UnsupportedError, is_tensor, native
from .._core.dtypes import NAME
from ..nn.modules._export import positional_parameters, traceable
from ..nn.modules.module import Module
from ..utils import _pytree as pytree
from .archive import STEM, Archive
from .outlines import outline

# For each input tensor, the axes whose size may change.
Axes = Sequence[Sequence[int]]


def _parameter_names(model: Any, count: int) -> list[str]:
    named = [
        each.name for each in positional_parameters(model.forward if isinstance(model, paddle.nn.Layer) else model)
    ]
    return [named[at] if at < len(named) else f"input_{at}" for at in range(count)]


@contextlib.contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Eval mode and no gradients, after which the modes and the random stream are as they were."""
    layers = model.sublayers(include_self=True) if isinstance(model, paddle.nn.Layer) else []
    modes = [layer.training for layer in layers]
    try:
        with rt.random.fork_rng(devices=[]), rt.no_grad():
            if layers:
                model.eval() if isinstance(model, Module) else Module.train(model, False)
            yield
    finally:
        for layer, mode in zip(layers, modes):
            layer.training = mode


class Call:
    def __init__(self, model: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.model, self._positional = model, len(args)
        self.arguments = {**dict(zip(_parameter_names(model, len(args)), args)), **kwargs}
        self.tensors: list[Tensor] = []
        self.outline = outline(self.arguments, self.tensors)
        if len(self.tensors) != sum(map(is_tensor, pytree.tree_leaves(self.arguments))):
            raise UnsupportedError(
                "the tensors of a graph's arguments must lie in lists, tuples, dicts or pytree nodes"
            )

    def batch_axes(self) -> list[list[int]]:
        """The first axis of each tensor that is as long there as the first tensor with one."""
        batch = next((native.dims(each)[0] for each in self.tensors if each.ndim), None)
        return [[0] if each.ndim and native.dims(each)[0] == batch else [] for each in self.tensors]

    def run(self, tensors: Sequence[Tensor], model: Any = None) -> tuple[Any, list[Tensor]]:
        """The outline and the tensors of the result, with `tensors` in place of the example's."""
        given, results = iter(tensors), list[Tensor]()
        arguments = list(pytree.tree_map_only(is_tensor, lambda _: next(given), self.arguments).items())
        args, kwargs = [value for _, value in arguments[: self._positional]], dict(arguments[self._positional :])
        return outline(traceable(self.model if model is None else model)(*args, **kwargs), results), results

    def warn_if_mode_matters(self) -> None:
        if not isinstance(self.model, paddle.nn.Layer) or not any(each.training for each in self.model.sublayers(True)):
            return
        with rt.random.fork_rng(devices=[]), rt.no_grad():
            # A copy, since a pass in training mode updates buffers.
            training = self.run([each.clone() for each in self.tensors], copy.deepcopy(self.model))[1]
        with evaluating(self.model):
            evaluated = self.run([each.clone() for each in self.tensors])[1]
        if len(training) != len(evaluated) or not all(map(rt.equal, training, evaluated)):
            warnings.warn("the model is in training mode, but its graph is that of eval mode", stacklevel=4)

    def build(self, dynamic: Axes) -> Archive:
        entry = _Entry(self)
        shapes = [
            [None if axis in axes else size for axis, size in enumerate(native.dims(tensor))]
            for tensor, axes in zip(self.tensors, dynamic)
        ]
        specs = [
            paddle.static.InputSpec(list(shape), tensor.dtype, f"input_{at}", stop_gradient=True)
            for at, (tensor, shape) in enumerate(zip(self.tensors, shapes))
        ]
        with tempfile.TemporaryDirectory() as folder:
            with evaluating(entry), rt.enable_grad():
                paddle.jit.save(entry, os.path.join(folder, STEM), input_spec=specs)
            files = Archive.read_folder(folder)
        state = self.model.state_dict(keep_vars=True) if isinstance(self.model, Module) else {}
        manifest = {
            "arguments": self.outline,
            "inputs": [{"shape": shape, "dtype": NAME[each.dtype]} for shape, each in zip(shapes, self.tensors)],
            "results": entry.results[-1],
            "state": {key: tensor.name for key, tensor in state.items() if is_tensor(tensor)},
        }
        return Archive(manifest, files)


class _Entry(Module):
    """Takes and gives flat tensors, as a graph does."""

    def __init__(self, call: Call) -> None:
        super().__init__()
        self.model, self.call, self.results = call.model, call, list[Any]()

    def forward(self, *tensors: Tensor) -> list[Tensor]:
        shape, results = self.call.run(tensors)
        if not results:
            raise UnsupportedError("a graph must give at least one tensor")
        self.results.append(shape)
        # Paddle merges outputs that are one value, and drops those that are an input or a constant.
        return [result.clone() for result in results]

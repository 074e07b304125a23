"""A model's graph, with a node for each call of a module that has no children. Edges follow the gradient's path."""

from __future__ import annotations

import collections
import contextlib
import functools
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, native

from .._pytree import tree_leaves, tree_map
from ._wire import message

_GRAPH_VERSION = 22


def _histories(values: Any) -> list[Any]:
    return [native.grad_fn(value) for value in tree_leaves(values) if is_tensor(value) and not value.is_leaf]


def _tracked(value: Tensor) -> Tensor:
    return value.detach().requires_grad_().clone() if is_tensor(value) and value.is_floating_point() else value


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[dict[int, Any]] = []
        self._calls: collections.Counter[str] = collections.Counter()
        # By address. Holding each step of autograd keeps its address from being reused.
        self._makers: dict[int, tuple[str, Any]] = {}

    def sources(self, values: Any) -> list[str]:
        waiting, seen, found = _histories(values), set(), set()
        while waiting:
            step = waiting.pop()
            if step is None or step.node_ptr() in seen:
                continue
            seen.add(step.node_ptr())
            if step.node_ptr() in self._makers:
                found.add(self._makers[step.node_ptr()][0])
            else:
                waiting.extend(step.next_functions)
        return sorted(found)

    def add(self, name: str, kind: str, sources: list[str], outputs: Any) -> None:
        self._calls[name] += 1
        name += f"_call{self._calls[name]}" * (self._calls[name] > 1)
        self.nodes.append({1: name, 2: kind, 3: sources})
        self._makers.update({step.node_ptr(): (name, step) for step in _histories(outputs)})


def graph_of(model: Any, example: Any) -> bytes:
    graph, pending = _Graph(), []

    def before(module: Any, args: Any, kwargs: Any) -> None:
        # Read now, since the module may write to its input.
        pending.append(graph.sources((args, kwargs)))

    def after(path: str, module: Any, args: Any, output: Any) -> None:
        graph.add(path, type(module).__name__, pending.pop(), output)

    with contextlib.ExitStack() as restore, rt.enable_grad():
        for name, module in model.named_modules():
            restore.callback(setattr, module, "training", module.training)
            if not list(module.children()):
                path = "/".join(filter(None, [type(model).__name__, *name.split(".")]))
                restore.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                restore.enter_context(module.register_forward_hook(functools.partial(after, path)))
        inputs = tree_map(_tracked, tuple(example) if isinstance(example, (tuple, list)) else (example,))
        graph.add("input", "Input", [], inputs)
        model.eval()
        graph.add("output", "Output", graph.sources(model(*inputs)), ())
    return message({1: graph.nodes, 4: {1: _GRAPH_VERSION}})

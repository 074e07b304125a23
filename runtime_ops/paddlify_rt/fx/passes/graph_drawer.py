"""A traced model as a graph of pydot's."""

from __future__ import annotations

import itertools
from typing import Any

from paddlify_rt._core import UnsupportedError, is_tensor, native
from paddlify_rt._drawing.dot import FILLS, quoted, shape_text

from .._graph_module import GraphModule
from ..proxy import Step, proxies_in

__all__ = ["FxGraphDrawer"]

_KINDS = {"placeholder": "input", "get_attr": "state", "output": "output"}


def _described(item: Any) -> str:
    return shape_text(item.dtype, native.dims(item)) if is_tensor(item) else repr(item)


def _constant_arguments(step: Step) -> str:
    named = [*(("", item) for item in step.args), *((f"{name}=", item) for name, item in step.kwargs.items())]
    return ", ".join(name + _described(item) for name, item in named if not proxies_in(item))


class _Drawing:
    """Built node by node, because pydot takes seconds to parse even a small graph."""

    def __init__(self, title: str) -> None:
        import pydot

        self._pydot, self._names = pydot, (f"n{number}" for number in itertools.count())
        self.graph = pydot.Dot(label=quoted([title]), labelloc="t")

    def node(self, kind: str, *lines: str) -> str:
        name = next(self._names)
        style = {"shape": "box", "style": "filled", "fillcolor": FILLS[kind]}
        self.graph.add_node(self._pydot.Node(name, None, label=quoted(lines), **style))
        return name

    def edge(self, source: str, target: str) -> None:
        self.graph.add_edge(self._pydot.Edge(source, target))


class FxGraphDrawer:
    def __init__(
        self,
        graph_module: GraphModule,
        name: str,
        ignore_getattr: bool = False,
        ignore_parameters_and_buffers: bool = False,
        skip_node_names_in_args: bool = True,
        parse_stack_trace: bool = False,
        dot_graph_shape: str | None = None,
        normalize_args: bool = False,
    ) -> None:
        if not isinstance(graph_module, GraphModule):
            raise TypeError(f"FxGraphDrawer needs the result of symbolic_trace, not a {type(graph_module).__name__}")
        if parse_stack_trace or normalize_args or not skip_node_names_in_args or dot_graph_shape is not None:
            raise UnsupportedError("FxGraphDrawer has one style of node; of its options, only the two `ignore_` work")
        drawing, drawn = _Drawing(name), {}
        parameters = dict(graph_module.named_parameters(remove_duplicate=False))
        for proxy in graph_module._steps:
            step = proxy._step
            if step.kind == "get_attr" and ignore_getattr:
                continue
            layer = graph_module._root.get_submodule(step.target) if step.kind == "call_module" else None
            if layer is not None:
                detail = f"{type(layer).__name__}({layer.extra_repr()})"
            else:
                detail = _described(parameters[step.target]) if step.kind == "get_attr" else ""
            kind = _KINDS.get(step.kind, "operation")
            drawn[id(proxy)] = node = drawing.node(kind, step.target, step.kind, detail, _constant_arguments(step))
            for source in dict.fromkeys(map(id, proxies_in(step[2:]))):
                if source in drawn:
                    drawing.edge(drawn[source], node)
            if layer is not None and not ignore_parameters_and_buffers:
                for key, tensor in (*layer.named_parameters(step.target), *layer.named_buffers(step.target)):
                    drawing.edge(drawing.node("state", key, _described(tensor)), node)
        self._name, self._graph = name, drawing.graph

    def get_dot_graph(self, submod_name: str | None = None) -> Any:
        if submod_name is not None:
            raise KeyError(f"{submod_name} is drawn inside the main graph")
        return self._graph

    def get_main_dot_graph(self) -> Any:
        return self._graph

    def get_all_dot_graphs(self) -> dict[str, Any]:
        return {self._name: self._graph}

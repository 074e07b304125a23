"""What `symbolic_trace` returns."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import UnsupportedError
from paddlify_rt.nn.modules._layer import REGISTRIES
from paddlify_rt.nn.modules.module import Module

from .proxy import Proxy

_GRAPH_MEMBERS = ("code", "graph", "print_readable", "recompile", "to_folder")


class GraphModule(Module):
    """Shares the model's state and runs the model's own code. Its steps serve only for drawing."""

    def __init__(self, root: Any, steps: list[Proxy]) -> None:
        super().__init__()
        self.__dict__.update(_root=root, _steps=steps)
        if isinstance(root, Module):
            self.training = root.training
            for table in (*REGISTRIES, "_non_persistent_buffers_set"):
                self.__dict__[table] = vars(root)[table]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._root(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in _GRAPH_MEMBERS:
            raise UnsupportedError(f"a traced model has no {name}: it can be run, and drawn with FxGraphDrawer")
        return super().__getattr__(name)

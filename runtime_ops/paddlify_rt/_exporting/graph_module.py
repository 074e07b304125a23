"""A module that runs a saved graph."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import paddle

from .._core import Tensor, UnsupportedError, native
from .._core.dtypes import NAME
from ..nn.modules.module import Module
from .archive import STEM, Archive
from .outlines import fill, outline


class ScriptModule(Module):
    """A base class whose methods torch would compile."""

    def save(self, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
        from ..jit import save

        save(self, f, _extra_files)


class GraphModule(ScriptModule):
    """Its parameters are the graph's own, under the names that they had in the model."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        with tempfile.TemporaryDirectory() as folder:
            for name, data in archive.files.items():
                Path(folder, name).write_bytes(data)
            layer = paddle.jit.load(os.path.join(folder, STEM))
        self.__dict__.update(archive=archive, _graph=layer, training=False)
        tensors = {name: getattr(layer, own) for name, own in layer._persistable_var_name_dict.items()}
        for key, name in archive.manifest["state"].items():
            if name in tensors:
                self._adopt(key, tensors[name])
        self._versions = [tensor._version for tensor in self.state_dict(keep_vars=True).values()]

    def _adopt(self, key: str, tensor: Tensor) -> None:
        *path, name = key.split(".")
        owner: Module = self
        for part in path:
            owner = owner._modules.setdefault(part, Module())
        (owner._buffers if tensor.stop_gradient else owner._parameters)[name] = tensor

    def current_archive(self) -> Archive:
        """To save again. Weights that were changed since loading would be lost, so that is refused."""
        if [tensor._version for tensor in self.state_dict(keep_vars=True).values()] != self._versions:
            raise UnsupportedError("the weights of a loaded graph have changed; load them into the model and save that")
        return self.archive

    def train(self, mode: bool = True) -> Any:
        if mode:
            warnings.warn("a saved graph stays in eval mode", stacklevel=2)
        return self

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        for at, (tensor, spec) in enumerate(zip(tensors, self.archive.manifest["inputs"])):
            shape = list(native.dims(tensor))
            fits = len(shape) == len(spec["shape"]) and all(
                want in (None, got) for want, got in zip(spec["shape"], shape)
            )
            if not fits or NAME[tensor.dtype] != spec["dtype"]:
                raise RuntimeError(
                    f"tensor {at} is {NAME[tensor.dtype]} {shape}, and the graph takes {spec['dtype']} {spec['shape']}"
                )
        results = self._graph(*(tensor.contiguous() for tensor in tensors))
        return list(results) if isinstance(results, (list, tuple)) else [results]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        expected = self.archive.manifest["arguments"]
        names = [name for name, _ in expected["dict"]]
        given, tensors = {**dict(zip(names, args)), **kwargs}, list[Tensor]()
        fits = len(args) + len(kwargs) == len(names) and given.keys() == set(names)
        if not fits or outline({name: given[name] for name in names}, tensors) != expected:
            raise TypeError(f"the graph takes {names}, with the structure and the constants of its example")
        return fill(self.archive.manifest["results"], self.run(tensors))

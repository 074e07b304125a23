"""The markers that quantizable models hold. Only rewriting a whole model, which is not supported, would use them."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import Tensor
from paddlify_rt.nn.modules.module import Module

__all__ = ["DeQuantStub", "QuantStub", "QuantWrapper"]


class _Boundary(Module):
    def __init__(self, qconfig: Any = None) -> None:
        super().__init__()
        if qconfig:
            self.qconfig = qconfig

    def forward(self, x: Tensor) -> Tensor:
        return x


class QuantStub(_Boundary):
    """Where a quantised region would begin."""


class DeQuantStub(_Boundary):
    """Where a quantised region would end."""


class QuantWrapper(Module):
    def __init__(self, module: Module) -> None:
        super().__init__()
        settings = getattr(module, "qconfig", None)
        self.quant, self.dequant, self.module = QuantStub(settings), DeQuantStub(settings), module
        self.train(module.training)

    def forward(self, X: Tensor) -> Tensor:
        return self.dequant(self.module(self.quant(X)))

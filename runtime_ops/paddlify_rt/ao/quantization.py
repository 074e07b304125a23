"""The markers that quantisable models hold. Until a model is quantised, which is not supported, they do nothing."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import Tensor
from paddlify_rt.nn.modules.module import Module

__all__ = ["DeQuantStub", "QuantStub"]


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

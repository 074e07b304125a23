"""Layers between images and columns of patches."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from .. import functional as F
from ..functional._common import Ints
from ._building import describe
from .module import Module

__all__ = ["Fold", "Unfold"]


class Fold(Module):
    def __init__(
        self, output_size: Ints, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return describe(self, "output_size", "kernel_size", "dilation", "padding", "stride")


class Unfold(Module):
    def __init__(self, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return describe(self, "kernel_size", "dilation", "padding", "stride")

"""Layers that merge and split axes."""

from __future__ import annotations

from collections.abc import Sequence

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from ._building import describe
from .module import Module

__all__ = ["Flatten", "Unflatten"]


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input: Tensor) -> Tensor:
        return rt.flatten(input, self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return describe(self, "start_dim", "end_dim")


class Unflatten(Module):
    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.dim = dim
        self.unflattened_size = unflattened_size
        if not isinstance(dim, int) or not all(isinstance(size, int) for size in unflattened_size):
            raise TypeError("dim must be an int, and unflattened_size a tuple of ints")

    def forward(self, input: Tensor) -> Tensor:
        return rt.unflatten(input, self.dim, self.unflattened_size)

    def extra_repr(self) -> str:
        return describe(self, "dim", "unflattened_size")

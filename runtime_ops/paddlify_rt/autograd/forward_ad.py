"""The one query of forward mode that libraries make before they choose a code path."""

from __future__ import annotations

from typing import NamedTuple

from .._core import Tensor

__all__ = ["UnpackedDualTensor", "unpack_dual"]


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    # Nothing makes a dual tensor, so there is never a tangent.
    return UnpackedDualTensor(tensor, None)

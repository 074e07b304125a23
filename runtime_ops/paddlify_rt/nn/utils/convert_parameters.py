"""Parameters as one flat vector, and back."""

from __future__ import annotations

import math
from collections.abc import Iterable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    return rt.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    if not is_tensor(vec):
        raise TypeError(f"vector_to_parameters needs a tensor, not {type(vec).__name__}")
    end = 0
    for parameter in parameters:
        start, end = end, end + math.prod(parameter.shape)
        parameter.data = vec.detach()[start:end].reshape(list(parameter.shape))

"""Gradients of complex functions. Paddle's own are right, but it forgets to conjugate when it differentiates them.

A product with a constant is safe, and keeps Paddle's quicker gradient.
"""

from __future__ import annotations

from typing import Any, Callable

import paddle
from paddle import _C_ops

from .dtypes import COMPLEX, KIND
from .gradients import with_adjoint, with_gradient, with_linear_gradient
from .sizes import sizes
from .tensors import Tensor

Kernel = Callable[..., Tensor]


def unary(kernel: Kernel, slope: Kernel) -> Kernel:
    def run(x: Tensor) -> Tensor:
        if KIND[x.dtype] != COMPLEX:
            return kernel(x)
        return with_gradient(kernel, lambda grad, z: grad * slope(z).conj(), x)

    return run


# Paddle cannot differentiate the gradients of these three at all.
def real(z: Tensor) -> Tensor:
    return with_adjoint(_C_ops.real, lambda grad: _C_ops.complex(grad, paddle.zeros_like(grad)), z)


def imag(z: Tensor) -> Tensor:
    return with_adjoint(_C_ops.imag, lambda grad: _C_ops.complex(paddle.zeros_like(grad), grad), z)


def joined(real_part: Tensor, imaginary_part: Tensor) -> Tensor:
    shapes = sizes(real_part), sizes(imaginary_part)

    def backward(grad: Tensor) -> list[Tensor]:
        return [part(grad).sum_to_size(shape) for part, shape in zip((real, imag), shapes)]

    return with_linear_gradient(_C_ops.complex, backward, real_part, imaginary_part)


def _binary(kernel: Kernel, gradients: Callable[..., Any], safe: Callable[[Tensor, Tensor], bool]) -> Kernel:
    def backward(grad: Tensor, *operands: Tensor) -> list[Tensor]:
        return [found.sum_to_size(sizes(x)) for found, x in zip(gradients(grad, *operands), operands)]

    def run(a: Tensor, b: Tensor) -> Tensor:
        return kernel(a, b) if KIND[a.dtype] != COMPLEX or safe(a, b) else with_gradient(kernel, backward, a, b)

    return run


def _one_is_constant(a: Tensor, b: Tensor) -> bool:
    return bool(a.stop_gradient or b.stop_gradient)


def _matmul_gradients(grad: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    if b.ndim == 1:
        return grad.unsqueeze(-1) * b.conj(), grad.unsqueeze(-1) * a.conj()
    if a.ndim == 1:
        return (grad.unsqueeze(-2) * b.conj()).sum(-1), grad.unsqueeze(-2) * a.conj().unsqueeze(-1)
    return grad @ b.mH, a.mH @ grad


multiply = _binary(_C_ops.multiply, lambda grad, a, b: (grad * b.conj(), grad * a.conj()), _one_is_constant)
divide = _binary(
    _C_ops.divide, lambda grad, a, b: (grad / b.conj(), -grad * (a / b / b).conj()), lambda a, b: b.stop_gradient
)
matmul = _binary(lambda a, b: _C_ops.matmul(a, b, False, False), _matmul_gradients, _one_is_constant)

# Paddle's kernels, with what replaces each for complex operands.
REPLACEMENTS: dict[Kernel, Kernel] = {_C_ops.multiply: multiply, _C_ops.divide: divide}

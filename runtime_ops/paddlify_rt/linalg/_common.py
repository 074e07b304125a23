"""Checks, matrix helpers and the gradient wrapper that the linear algebra shares.

Paddle's kernels compute the factorisations, but their gradients are not used: some are wrong, and some crash when
an input needs none or when they are differentiated again. Each kernel is paired with a formula instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, from_array, native, nodes, sizes, to_array
from paddlify_rt._core.devices import on_cpu
from paddlify_rt._core.dtypes import FLOAT, KIND
from paddlify_rt._core.gradients import needs_gradient
from paddlify_rt._kernels import calls

_REAL_PARTS = {paddle.complex64: paddle.float32, paddle.complex128: paddle.float64}
_MATRIX_TYPES = (paddle.float32, paddle.float64, *_REAL_PARTS)

Tensors = Sequence[Any]


class LinAlgError(RuntimeError):
    """A matrix is singular, not positive definite, or defeats an iteration."""


def is_complex(x: Tensor) -> bool:
    return x.dtype in _REAL_PARTS


def real_dtype(x: Tensor) -> Any:
    return _REAL_PARTS.get(x.dtype, x.dtype)


def check_matrix(name: str, A: Tensor, square: bool = False, half: bool = False) -> None:
    shape = native.dims(A)
    if len(shape) < 2:
        raise RuntimeError(f"{name}: expected at least 2 dimensions, got {len(shape)}")
    if A.dtype not in _MATRIX_TYPES and not (half and KIND[A.dtype] == FLOAT):
        raise RuntimeError(f"{name}: expected float32, float64 or a complex dtype, got {A.dtype}")
    rows, columns = tuple(shape)[-2:]
    if square and rows != columns and min(rows, columns) >= 0:
        raise RuntimeError(f"{name}: expected square matrices, got {rows} by {columns}")


def check_kernel_matrix(name: str, A: Tensor, square: bool = False) -> None:
    """For an operation of kernels/linalg, which on a GPU takes the half types too."""
    check_matrix(name, A, square, half=not on_cpu(A) and calls.reaches(A))


def require_eager(name: str) -> None:
    if exporting():
        raise UnsupportedError(f"{name} cannot be exported")


def is_empty(A: Tensor) -> bool:
    return 0 in native.dims(A)


def all_finite(A: Tensor) -> bool:
    return exporting() or bool(np.isfinite(to_array(A)).all())


def on_host(routine: Callable[..., Any], *matrices: Tensor, **options: Any) -> tuple[Tensor, ...]:
    """NumPy's answer, for input that Paddle has no kernel for."""
    results = routine(*map(to_array, matrices), **options)
    results = results if isinstance(results, tuple) else (results,)
    return tuple(from_array(np.asarray(result), like=matrices[0]) for result in results)


def on_host_without_gradient(name: str, routine: Callable[..., Any], *matrices: Tensor, **options: Any) -> Tensors:
    """As in torch, the results require grad if an input does, and a backward pass through them raises."""

    def refuse(*_: Any) -> Tensors:
        raise NotImplementedError(f"{name} has no derivative")

    return Formula(lambda *inputs: on_host(routine, *inputs, **options), refuse)(*matrices)


def transposed(A: Tensor) -> Tensor:
    return paddle.transpose(A, [*range(A.ndim - 2), A.ndim - 1, A.ndim - 2])


def conjugate(x: Tensor) -> Tensor:
    return paddle.conj(x) if is_complex(x) else x


def adjoint(A: Tensor) -> Tensor:
    return conjugate(transposed(A))


def hermitian_part(A: Tensor) -> Tensor:
    return (A + adjoint(A)) * 0.5


def real_part(x: Tensor) -> Tensor:
    return paddle.real(x) if is_complex(x) else x


def diagonal_of(A: Tensor) -> Tensor:
    return rt.diagonal(A, 0, -2, -1)


def identity_like(A: Tensor) -> Tensor:
    """One identity matrix with as many rows as `A` has columns."""
    return leading_identity(transposed(A), sizes(A)[-1])


def leading_identity(A: Tensor, columns: Any) -> Tensor:
    """The first columns of an identity matrix with as many rows as `A`."""
    identity = cast(paddle.eye(sizes(A)[-2], columns, dtype=real_dtype(A)), A.dtype)
    return identity if exporting() else identity.to(A.device)


def scale_columns(A: Tensor, factors: Tensor) -> Tensor:
    return A * factors.unsqueeze(-2)


class Formula(NamedTuple):
    """A function of tensors with its gradient.

    `forward(*inputs, **options)` gives a tuple, of which integer tensors have no gradient.
    `backward(inputs, outputs, grads, **options)` gives one gradient for each input; a member of `grads` is None where
    that output was not used. Written in differentiable operations, it gives higher derivatives too.
    """

    forward: Callable[..., Tensors]
    backward: Callable[..., Tensors]

    def __call__(self, *inputs: Tensor, **options: Any) -> Tensors:
        if exporting() or not paddle.is_grad_enabled() or all(x.stop_gradient for x in inputs):
            return self.forward(*inputs, **options)
        values = [x.contiguous().detach() for x in self.forward(*(x.detach() for x in inputs), **options)]
        tracked = [place for place, value in enumerate(values) if KIND[value.dtype] >= FLOAT]
        needed = [place for place, x in enumerate(inputs) if not x.stop_gradient]

        def input_gradients(arrived: list[Any]) -> Tensors:
            grads = dict(zip(tracked, arrived))
            # A second derivative needs outputs that are tied to the inputs.
            outputs = self(*inputs, **options) if paddle.is_grad_enabled() else values
            with nodes.user_callback():
                found = self.backward(inputs, outputs, [grads.get(place) for place in range(len(values))], **options)
            return [None if found[place] is None else found[place].contiguous() for place in needed]

        sources = [inputs[place] for place in needed]
        linked = dict(zip(tracked, nodes.attach([values[place] for place in tracked], sources, input_gradients)))
        return [linked.get(place, value) for place, value in enumerate(values)]


def independent_of(value: Tensor, *inputs: Tensor) -> Tensor:
    """A result that requires grad if an input does, but leaves the inputs' gradients unset, as some of torch's do."""
    if exporting() or not needs_gradient(*inputs):
        return value
    # A leaf of its own takes the gradient in their place.
    return value.detach() + value.new_zeros(()).requires_grad_()


def or_zeros(grad: Tensor | None, output: Tensor) -> Tensor:
    return paddle.zeros_like(output) if grad is None else grad

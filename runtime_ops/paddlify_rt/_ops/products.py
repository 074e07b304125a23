"""Matrix and vector products."""

from __future__ import annotations

import math
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import holomorphic, kernels, native, packing
from .._core.arrays import from_array, to_array
from .._core.dtypes import widened
from .._core.registry import op
from .._core.sizes import broadcast_sizes, rank, sizes
from .._core.tensors import Eager, Sparse, Tensor, is_tensor

__all__ = [
    "addbmm",
    "addmm",
    "addmv",
    "addr",
    "baddbmm",
    "bmm",
    "dot",
    "ger",
    "inner",
    "matmul",
    "mm",
    "mv",
    "outer",
    "vdot",
]


@op(method=True)
def matmul(input: Tensor, other: Tensor) -> Tensor:
    if isinstance(input, Sparse) or isinstance(other, Sparse):
        from .sparse_products import sparse_matmul

        return sparse_matmul(input, other)
    if input.dtype is not other.dtype:
        raise RuntimeError(f"a matrix product needs one dtype, got {input.dtype} and {other.dtype}")
    left, right = native.dims(input), native.dims(other)
    if not left or not right or -1 != left[-1] != right[-min(2, len(right))] != -1:
        raise RuntimeError(f"shapes {list(left)} and {list(right)} cannot be multiplied")
    if isinstance(input, Eager) and (0 in left or 0 in right):
        columns = right[-1:] if len(right) > 1 else []
        return kernels.blank([*broadcast_sizes(left[:-2], right[:-2]), *left[-2:-1], *columns], input, other)
    if len(left) == 1 and len(right) > 2:
        # Paddle's second derivative fails on a vector times a batch.
        return matmul(input.unsqueeze(0), other).squeeze(-2)
    if len(left) > 2 and len(right) > 2 and left[:-2] != right[:-2]:
        # Paddle's backward pass fails on some mixes of broadcast batch dimensions.
        batch = broadcast_sizes(sizes(input)[:-2], sizes(other)[:-2])
        input, other = (kernels.broadcast(item, [*batch, *sizes(item)[-2:]]) for item in (input, other))
    if input.dtype.is_complex:
        return holomorphic.matmul(input, other)
    if not input.dtype.is_floating_point:
        return _integer_matmul(input, other)
    return widened(_C_ops.matmul, packing.operand(input), packing.operand(other), False, False)


def _integer_matmul(input: Tensor, other: Tensor) -> Tensor:
    """Paddle's computes in float32, and so is wrong above 2^24."""
    if isinstance(input, Eager):
        return from_array(to_array(input) @ to_array(other), input)
    if rank(other) == 1:
        return (input * other).sum(-1, dtype=input.dtype)
    rows = other if rank(input) == 1 else other.unsqueeze(-3)
    return (input.unsqueeze(-1) * rows).sum(-2, dtype=input.dtype)


def _of_ranks(name: str, input: Tensor, other: Tensor, ranks: tuple[int, int]) -> Tensor:
    if (input.ndim, other.ndim) != ranks:
        raise RuntimeError(f"{name} needs tensors of {ranks[0]} and {ranks[1]} dimensions")
    return matmul(input, other)


@op(method=True, paddle_form=lambda *args: len(args) == 2 and (args[0].ndim, args[1].ndim) != (2, 2))
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    return _of_ranks("mm", input, mat2, (2, 2))


@op(method=True)
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    if -1 != native.dims(input)[0] != native.dims(mat2)[0] != -1:
        raise RuntimeError("bmm needs two batches of the same size")
    return _of_ranks("bmm", input, mat2, (3, 3))


@op(method=True)
def mv(input: Tensor, vec: Tensor) -> Tensor:
    return _of_ranks("mv", input, vec, (2, 1))


@op(method=True, paddle_form=lambda self, *_: rank(self) == 2)
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    return _of_ranks("dot", input, tensor, (1, 1))


@op(method=True)
def vdot(input: Tensor, other: Tensor) -> Tensor:
    return dot(input.conj(), other)


@op(method=True, aliases=("ger",))
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    return kernels.flat(input).unsqueeze(1) * kernels.flat(vec2)


ger = outer


@op(method=True)
def inner(input: Tensor, other: Tensor) -> Tensor:
    if rank(input) == 0 or rank(other) == 0:
        return input * other
    *rows, length = other.size()
    return matmul(input, other.reshape(math.prod(rows), length).t()).reshape([*input.size()[:-1], *rows])


def _blend(
    product: Callable[..., Tensor], input: Any, first: Any, second: Any, legacy: Any, beta: Any, alpha: Any
) -> Tensor:
    """beta * input + alpha * product. Old code passes the two factors positionally, before their operands."""
    given = [input, first, second, *legacy]
    if legacy:
        factors = [item for item in given if not is_tensor(item)]
        beta, alpha = (factors + [alpha])[:2]
        input, first, second = (item for item in given if is_tensor(item))
    result = product(first, second)
    if not (result.is_floating_point() or result.is_complex()):
        beta, alpha = (bool(factor) if result.dtype is paddle.bool else int(factor) for factor in (beta, alpha))
    result = result if alpha == 1 else result * alpha
    # With a beta of zero the input is not read, so its NaNs do not spread.
    scaled = input.masked_fill(input.new_ones((), dtype=bool), 0) if beta == 0 else input if beta == 1 else input * beta
    return result + kernels.broadcast(scaled, result.size())


def _factors_last(*args: Any) -> bool:
    return not is_tensor(args[-1])


@op(method=True, inplace=True, paddle_form=_factors_last)
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *legacy: Any, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _blend(mm, input, mat1, mat2, legacy, beta, alpha)


@op(method=True, inplace=True)
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *legacy: Any, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _blend(mv, input, mat, vec, legacy, beta, alpha)


@op(method=True, inplace=True)
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *legacy: Any, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _blend(outer, input, vec1, vec2, legacy, beta, alpha)


@op(method=True, inplace=True, paddle_form=_factors_last)
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *legacy: Any, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _blend(bmm, input, batch1, batch2, legacy, beta, alpha)


@op(method=True, inplace=True)
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *legacy: Any, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _blend(lambda first, second: bmm(first, second).sum(0), input, batch1, batch2, legacy, beta, alpha)

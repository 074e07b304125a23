"""View operations under their other names: `*_copy`, whose results own their memory, and `unsafe_*`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Callable

from .._core import kernels
from .._core.registry import op
from .._core.sizes import rank, wrap_dim
from .._core.tensors import DType, Tensor
from . import memory, shapes, strides

__all__ = [
    "alias_copy", "as_strided_copy", "detach_copy", "diagonal_copy", "expand_copy", "narrow_copy", "permute_copy",
    "select_copy", "slice_copy", "split_copy", "split_with_sizes_copy", "squeeze_copy", "t_copy", "transpose_copy",
    "unbind_copy", "unfold_copy", "unsafe_chunk", "unsafe_split", "unsafe_split_with_sizes", "unsqueeze_copy",
    "view_as_complex_copy", "view_as_real_copy", "view_copy",
]  # fmt: skip


def _copying(name: str, view: Callable[..., Any], method: bool = False) -> Any:
    @functools.wraps(view)
    def function(*args: Any, **kwargs: Any) -> Any:
        result = view(*args, **kwargs)
        return tuple(map(kernels.clone, result)) if isinstance(result, tuple) else kernels.clone(result)

    return op(function, name=f"{name}_copy", method=method)


def _copying_pieces(name: str, view: Callable[..., Any]) -> Any:
    """With `out=`, these return nothing."""
    copies = _copying(name, view)

    @functools.wraps(copies)
    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        pieces = copies(*args, out=out, **kwargs)
        return pieces if out is None else None

    return function


def _expand(input: Tensor, size: Sequence[int], *, implicit: bool = False) -> Tensor:
    return shapes.broadcast_to(input, size)


def _slice(input: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    return input[(*[slice(None)] * wrap_dim(dim, rank(input)), slice(start, end, step))]


def _view(input: Tensor, size: Any = None, *, dtype: DType = None) -> Tensor:
    return input.contiguous().view(size if dtype is None else dtype)


# "Unsafe" only in that torch's autograd then trusts the caller not to write to both the input and the pieces.
@op(method=True)
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    return shapes.split(input, split_size, dim)


@op(method=True)
def unsafe_split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    return shapes.split_with_sizes(input, split_sizes, dim)


@op(method=True)
def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return shapes.chunk(input, chunks, dim)


alias_copy = _copying("alias", lambda input: input)
as_strided_copy = _copying("as_strided", strides.as_strided)
detach_copy = _copying("detach", memory.detach)
diagonal_copy = _copying("diagonal", shapes.diagonal)
expand_copy = _copying("expand", _expand)
narrow_copy = _copying("narrow", shapes.narrow, method=True)
permute_copy = _copying("permute", shapes.permute)
select_copy = _copying("select", shapes.select)
slice_copy = _copying("slice", _slice)
split_copy = _copying_pieces("split", unsafe_split)
split_with_sizes_copy = _copying_pieces("split_with_sizes", shapes.split_with_sizes)
squeeze_copy = _copying("squeeze", shapes.squeeze)
t_copy = _copying("t", shapes.t)
transpose_copy = _copying("transpose", shapes.transpose)
unbind_copy = _copying_pieces("unbind", shapes.unbind)
unfold_copy = _copying("unfold", strides.unfold)
unsqueeze_copy = _copying("unsqueeze", shapes.unsqueeze)
view_as_complex_copy = _copying("view_as_complex", shapes.view_as_complex)
view_as_real_copy = _copying("view_as_real", shapes.view_as_real)
view_copy = _copying("view", _view)

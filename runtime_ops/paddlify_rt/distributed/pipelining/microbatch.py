"""Cutting a batch into micro-batches, and joining their outputs."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_unflatten

__all__ = [
    "TensorChunkSpec",
    "_CustomReducer",
    "_Replicate",
    "merge_chunks",
    "split_args_kwargs_into_chunks",
    "sum_reducer",
]


class TensorChunkSpec:
    """Cut, or join, along `split_dim`."""

    def __init__(self, split_dim: int) -> None:
        self.split_dim = split_dim

    def __repr__(self) -> str:
        return f"TensorChunkSpec({self.split_dim})"

    @staticmethod
    def from_tuple(chunk_dims: Any) -> Any:
        return tree_map(TensorChunkSpec, chunk_dims)

    from_dict = from_tuple


class _Replicate:
    """Every micro-batch gets the whole value. The class and its instances mean the same."""


class _CustomReducer:
    """Join outputs by folding them."""

    def __init__(self, init_value: Any, reduce_fn: Callable[[Any, Any], Any]) -> None:
        self.init_value, self.reduce_fn = init_value, reduce_fn


sum_reducer = _CustomReducer(0.0, operator.add)


def _split(tensor: Tensor, dim: int, count: int) -> list[Tensor]:
    """As `tensor_split`, but each piece has its own autograd node, since each gets its own backward pass."""
    size, longer = divmod(tensor.shape[dim], count)
    return [tensor.narrow(dim, place * size + min(place, longer), size + (place < longer)) for place in range(count)]


def _dim_of(value: Any, spec: Any) -> int | None:
    if spec is _Replicate or isinstance(spec, _Replicate):
        return None
    if not (is_tensor(value) and isinstance(spec, TensorChunkSpec)):
        raise ValueError(f"a {type(value).__name__} cannot be cut by the chunk spec {spec!r}")
    return spec.split_dim


def _dims_of(tree: Any, specs: Any) -> list[int | None]:
    values = tree_leaves(tree)
    if specs is None or not values:
        return [0 if is_tensor(value) else None for value in values]
    # By position, as in torch, even where the keys of two dictionaries are in different orders.
    specs = tree_leaves(specs)
    if len(specs) != len(values):
        raise ValueError(f"there are {len(values)} inputs but {len(specs)} chunk specs")
    return list(map(_dim_of, values, specs))


def split_args_kwargs_into_chunks(
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None,
    chunks: int,
    args_chunk_spec: Any = None,
    kwargs_chunk_spec: Any = None,
) -> tuple[list[tuple[Any, ...]], list[dict[str, Any]]]:
    """There are fewer than `chunks` micro-batches if a tensor is shorter than that."""
    args, kwargs = tuple(args), kwargs or {}
    values, structure = tree_flatten((args, kwargs))
    dims = _dims_of(args, args_chunk_spec) + _dims_of(kwargs, kwargs_chunk_spec)
    count = min([chunks, *(value.shape[dim] for value, dim in zip(values, dims) if dim is not None)])
    if count == 0:
        return [], []
    columns = [[value] * count if dim is None else _split(value, dim, count) for value, dim in zip(values, dims)]
    batches = [tree_unflatten([column[place] for column in columns], structure) for place in range(count)]
    return [batch[0] for batch in batches], [batch[1] for batch in batches]


def _merge(parts: Sequence[Any], spec: Any) -> Any:
    if isinstance(spec, TensorChunkSpec):
        return rt.cat(list(parts), spec.split_dim)
    if isinstance(spec, _CustomReducer):
        return functools.reduce(spec.reduce_fn, parts, spec.init_value)
    if not all(part == parts[0] for part in parts[1:]):
        raise AssertionError(f"an output with the spec {spec!r} must be the same in every micro-batch, not {parts}")
    return parts[0]


def merge_chunks(chunks: list[Any], chunk_spec: Any) -> Any:
    if chunk_spec is None:
        chunk_spec = tree_map(lambda _: TensorChunkSpec(0), chunks[0])
    specs, structure = tree_flatten(chunk_spec)
    rows = [tree_leaves(chunk) for chunk in chunks]
    for row in rows:
        if len(row) != len(specs):
            raise ValueError(f"a micro-batch has {len(row)} outputs, but there are {len(specs)} merge specs")
    return tree_unflatten(list(map(_merge, zip(*rows), specs)), structure)

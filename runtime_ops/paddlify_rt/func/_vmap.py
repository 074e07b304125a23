"""Mapping a function over a batch, by calling it once for each sample."""

from __future__ import annotations

import functools
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, is_tensor, native, sizes
from paddlify_rt._ops.batched_draws import Batch
from paddlify_rt.utils._pytree import TreeSpec, tree_flatten, tree_is_leaf

Function = Callable[..., Any]


def check_randomness(randomness: str) -> None:
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(f"randomness must be 'error', 'different' or 'same', not {randomness!r}")


def check_chunk_size(chunk_size: int | None) -> None:
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"chunk_size must be None or positive, not {chunk_size}")


def _spread(dims: Any, spec: TreeSpec, name: str) -> list[int | None]:
    """A dimension for each leaf. One that is given for a container holds for all that is in it."""
    if tree_is_leaf(dims):
        if dims is not None and not isinstance(dims, int):
            raise ValueError(f"{name} must hold integers or None, not {dims!r}")
        return [dims] * spec.num_leaves
    shallow = TreeSpec(spec.type, spec.context, [tree_flatten(0)[1]] * spec.num_children)
    try:
        parts = shallow.flatten_up_to(dims)
    except ValueError:
        parts = []
    if spec.is_leaf() or len(parts) != spec.num_children:
        raise ValueError(f"{name} does not fit the structure of the values that it describes")
    return [dim for part, child in zip(parts, spec.children_specs) for dim in _spread(part, child, name)]


def _batch_size(leaves: list[Any], dims: list[int | None]) -> int:
    found = set()
    for leaf, dim in zip(leaves, dims):
        if dim is None:
            continue
        if not is_tensor(leaf):
            raise ValueError(f"vmap cannot map over a {type(leaf).__name__}; give None as its entry of in_dims")
        if not -leaf.ndim <= dim < leaf.ndim:
            raise ValueError(f"in_dims names dimension {dim} of a tensor that has {leaf.ndim}")
        found.add(native.dims(leaf)[dim])
    if -1 in found:
        raise UnsupportedError("vmap cannot map over a dynamic axis of a graph")
    if len(found) != 1:
        raise ValueError(f"vmap needs mapped dimensions of one size, but has {sorted(found)}")
    return found.pop()


def _samples(leaf: Tensor, dim: int) -> Any:
    # An empty batch still runs once, on zeros, to learn the shapes of the outputs.
    return rt.unbind(leaf, dim) if sizes(leaf)[dim] else [leaf.sum(dim).to(leaf.dtype)]


def _joined(parts: tuple[Any, ...], dim: int | None, size: int) -> Any:
    first = parts[0]
    if dim is None:
        others = [part for part in parts if part is not first] if is_tensor(first) and not exporting() else []
        if not all(rt.allclose(part, first, 0, 0, True) for part in others):
            raise ValueError("an output that differs between samples cannot have None in out_dims")
        return first
    if not is_tensor(first):
        raise ValueError(f"a mapped function must return tensors, not {type(first).__name__}; or use None in out_dims")
    whole = rt.stack(parts, dim)
    return whole if size else whole.narrow(dim, 0, 0)


def vmap(
    func: Function, in_dims: Any = 0, out_dims: Any = 0, randomness: str = "error", *, chunk_size: int | None = None
) -> Function:
    check_randomness(randomness)
    check_chunk_size(chunk_size)

    @functools.wraps(func, updated=())
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, spec = tree_flatten(args)
        dims = _spread(in_dims, spec, "in_dims")
        size = _batch_size(leaves, dims)
        count = max(size, 1)
        columns = [[leaf] * count if dim is None else _samples(leaf, dim) for leaf, dim in zip(leaves, dims)]
        # Chunks change nothing but the order of different draws.
        chunk = chunk_size if chunk_size and randomness == "different" else count
        results = []
        for index, sample in enumerate(zip(*columns)):
            if index % chunk == 0:
                batch = Batch(min(chunk, count - index), randomness)
            with batch.sample(index % chunk):
                outputs, output_spec = tree_flatten(func(*spec.unflatten(sample), **kwargs))
            results.append(outputs)
        single = output_spec.is_leaf() and isinstance(out_dims, tuple) and len(out_dims) == 1
        places = _spread(out_dims[0] if single else out_dims, output_spec, "out_dims")
        return output_spec.unflatten([_joined(parts, dim, size) for parts, dim in zip(zip(*results), places)])

    return mapped

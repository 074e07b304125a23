"""What concerns the wrappers that torch's transforms put round tensors. The runtime's put none."""

from __future__ import annotations

import functools
from typing import Any, Callable

from paddlify_rt._core import Tensor, UnsupportedError, is_tensor, views
from paddlify_rt._ops import batched_draws
from paddlify_rt.utils._pytree import tree_map_only


def functionalize(func: Callable[..., Any], *, remove: str = "mutations") -> Callable[..., Any]:
    """The write path already computes out of place wherever something records, so only views are left to remove."""
    if remove not in ("mutations", "mutations_and_views"):
        raise RuntimeError(f"remove must be 'mutations' or 'mutations_and_views', not {remove!r}")

    def is_view(value: Any) -> bool:
        return is_tensor(value) and views.view_of(value) is not None

    @functools.wraps(func, updated=())
    def functional(*args: Any, **kwargs: Any) -> Any:
        result = func(*args, **kwargs)
        return result if remove == "mutations" else tree_map_only(is_view, lambda view: view.clone(), result)

    return functional


def debug_unwrap(tensor: Tensor, *, recurse: bool = True) -> Tensor:
    if batched_draws.is_mapping():
        raise UnsupportedError("debug_unwrap cannot give the whole batch, because vmap runs one sample at a time")
    return tensor

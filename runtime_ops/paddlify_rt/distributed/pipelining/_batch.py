"""The arguments of one `step`, as micro-batches."""

from __future__ import annotations

from typing import Any, NamedTuple

from paddlify_rt._core import is_tensor

from .microbatch import _split, split_args_kwargs_into_chunks


class Batch(NamedTuple):
    args: list[tuple[Any, ...]]
    kwargs: list[dict[str, Any]]
    targets: list[Any] | None
    loss_kwargs: list[dict[str, Any]]


def cut(count: int, args: tuple[Any, ...], kwargs: dict[str, Any], target: Any, specs: tuple[Any, Any]) -> Batch:
    if target is not None and not is_tensor(target):
        raise TypeError(f"target must be a tensor, not a {type(target).__name__}; cut it yourself and pass target_mbs")
    arg_chunks, kwarg_chunks = split_args_kwargs_into_chunks(args, kwargs, count, *specs)
    size = len(arg_chunks) if target is None else min(len(arg_chunks), len(target))
    if size < count:
        raise ValueError(f"a batch of {size} cannot be cut into {count} micro-batches")
    return Batch(arg_chunks, kwarg_chunks, None if target is None else _split(target, 0, count), [{}] * count)


def _checked(name: str, given: Any, count: int, kind: type) -> Any:
    if given is None:
        return None if kind is object else [kind()] * count
    if not isinstance(given, list) or not all(isinstance(item, kind) for item in given):
        raise TypeError(f"{name} must be a list with one {kind.__name__} for each micro-batch")
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} items, but the schedule has {count} micro-batches")
    return given


def already_cut(count: int, args: Any, kwargs: Any, targets: Any, loss_kwargs: Any) -> Batch:
    return Batch(
        _checked("arg_mbs", args, count, tuple),
        _checked("kwarg_mbs", kwargs, count, dict),
        _checked("target_mbs", targets, count, object),
        _checked("loss_kwarg_mbs", loss_kwargs, count, dict),
    )

"""Calling a module with other tensors in the place of its own."""

from __future__ import annotations

import itertools
from typing import Any

from paddlify_rt._core import Tensor

__all__ = ["functional_call"]


def _home_of(module: Any, path: str) -> tuple[dict[str, Any], str]:
    owner_path, _, name = path.rpartition(".")
    owner = module.get_submodule(owner_path)
    return next((table for table in (owner._parameters, owner._buffers) if name in table), vars(owner)), name


def _spread_over_ties(own: dict[str, Tensor], given: dict[str, Tensor]) -> dict[str, Tensor]:
    by_original: dict[int, Tensor] = {}
    for path, tensor in given.items():
        if path in own and by_original.setdefault(id(own[path]), tensor) is not tensor:
            raise ValueError(f"functional_call got different values for {path!r} and a weight tied to it")
    return {**given, **{path: by_original[id(tensor)] for path, tensor in own.items() if id(tensor) in by_original}}


def functional_call(
    module: Any,
    parameters_and_buffers: dict[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    every = {"remove_duplicate": False}
    own = dict(itertools.chain(module.named_parameters(**every), module.named_buffers(**every)))
    given = _spread_over_ties(own, parameters_and_buffers) if tie_weights else parameters_and_buffers
    if strict and own.keys() != given.keys():
        raise RuntimeError(f"functional_call got missing or unexpected keys: {sorted(own.keys() ^ given.keys())}")
    args = () if args is None else args if isinstance(args, tuple) else (args,)

    absent = object()
    homes = {path: _home_of(module, path) for path in given}
    originals = {path: table.get(name, absent) for path, (table, name) in homes.items()}
    try:
        for path, (table, name) in homes.items():
            table[name] = given[path]
        return module(*args, **(kwargs or {}))
    finally:
        # What forward rebinds, it rebinds in the caller's dictionary.
        parameters_and_buffers.update({path: homes[path][0][homes[path][1]] for path in parameters_and_buffers})
        for path, (table, name) in homes.items():
            if originals[path] is absent:
                table.pop(name, None)
            else:
                table[name] = originals[path]

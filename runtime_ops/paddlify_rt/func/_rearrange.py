"""Splitting, reordering and merging axes by a pattern such as "b (h d) ... -> b h ... d"."""

from __future__ import annotations

import math
import re
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sizes


def _groups(side: str, hidden: list[str]) -> list[list[str]]:
    """For each dimension, the names of the axes in it. `hidden` are those that an ellipsis stands for."""
    items = re.findall(r"\([^()]*\)|[^\s()]+|[()]", side)
    groups = []
    for item in items:
        names = [name for name in item.strip("()").split() if name != "1"]
        if item in "()" and item != "()" or not all(name.isidentifier() or name == "..." for name in names):
            raise ValueError(f"cannot read {item!r} in the pattern {side!r}")
        axes = [axis for name in names for axis in (hidden if name == "..." else [name])]
        groups += [[axis] for axis in axes] if item == "..." else [axes]
    return groups


def rearrange(tensor: Any, pattern: str, **axes_lengths: int) -> Tensor:
    tensor = tensor if is_tensor(tensor) else rt.stack(list(tensor))
    if pattern.count("->") != 1:
        raise ValueError(f"the pattern {pattern!r} needs one '->'")
    left, right = pattern.split("->")
    hidden = [f"...{axis}" for axis in range(tensor.ndim - len(_groups(left, [])))] if "..." in left else []
    before, after = _groups(left, hidden), _groups(right, hidden)
    names, wanted = ([name for group in groups for name in group] for groups in (before, after))
    if len(set(names)) != len(names) or sorted(names) != sorted(wanted) or ("..." in left) != ("..." in right):
        raise ValueError(f"both sides of {pattern!r} must name the same axes, each once")
    if len(before) != tensor.ndim or not set(axes_lengths) <= set(names):
        raise ValueError(f"{pattern!r} with {axes_lengths} does not fit a tensor of {tensor.ndim} dimensions")
    lengths = dict(axes_lengths)
    for group, size in zip(before, sizes(tensor)):
        unknown = [name for name in group if name not in lengths]
        known = math.prod(lengths[name] for name in group if name in lengths)
        if len(unknown) > 1 or (size % known if unknown else size != known):
            raise ValueError(f"cannot split a dimension of size {size} into {group} with {axes_lengths}")
        lengths.update(dict.fromkeys(unknown, size // known))
    split = tensor.reshape([lengths[name] for name in names]).permute([names.index(name) for name in wanted])
    return split.reshape([math.prod(lengths[name] for name in group) for group in after])

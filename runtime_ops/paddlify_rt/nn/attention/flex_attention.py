"""Attention with user functions for scores and masks. All the scores are built, as torch does without `compile`."""

from __future__ import annotations

import copy
import functools
import inspect
import math
import operator
from typing import Any, Callable, NamedTuple

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast, exporting
from paddlify_rt._core.dtypes import promote_types

from ..functional._attention import default_scale, share_heads
from ..functional._common import per_axis, require_same_dtype

__all__ = [
    "AuxOutput", "AuxRequest", "BlockMask", "and_masks", "create_block_mask", "create_mask", "flex_attention",
    "noop_mask", "or_masks",
]  # fmt: skip

_Modifier = Callable[..., Tensor]


class AuxRequest(NamedTuple):
    lse: bool = False
    max_scores: bool = False


class AuxOutput(NamedTuple):
    lse: Tensor | None = None
    max_scores: Tensor | None = None


def noop_mask(batch: Tensor, head: Tensor, token_q: Tensor, token_kv: Tensor) -> Tensor:
    return batch.new_ones((), dtype=paddle.bool)


def _combined(combine: Any, neutral: bool, mask_mods: tuple[_Modifier, ...]) -> _Modifier:
    if not all(map(callable, mask_mods)):
        raise RuntimeError(f"every mask must be a function, but got {mask_mods}")

    def mask(b: Tensor, h: Tensor, q_idx: Tensor, kv_idx: Tensor) -> Tensor:
        start = b.new_full((), neutral, dtype=paddle.bool)
        return functools.reduce(combine, (each(b, h, q_idx, kv_idx) for each in mask_mods), start)

    return mask


def and_masks(*mask_mods: _Modifier) -> _Modifier:
    return _combined(operator.and_, True, mask_mods)


def or_masks(*mask_mods: _Modifier) -> _Modifier:
    return _combined(operator.or_, False, mask_mods)


def _for_every_cell(function: _Modifier, shape: list[int], device: Any, *scores: Tensor) -> Tensor:
    """Call a function of one cell on all of them at once, with positions that broadcast."""
    axes = [rt.arange(size, device=device) for size in shape]
    grids = [axis.reshape([-1 if other == place else 1 for other in range(4)]) for place, axis in enumerate(axes)]
    result = rt.as_tensor(function(*scores, *grids), device=device)
    agrees = result.ndim in (0, 4) and all(size in (1, wanted) for size, wanted in zip(result.shape, shape))
    result = result.expand(shape) if agrees else result
    # A function that reduces or reshapes means something else on whole tensors, so some cells are asked singly.
    for share in (0, 0.4, 1) if agrees and not exporting() and 0 not in shape else ():
        cell = tuple(int((size - 1) * share) for size in shape)
        with paddle.no_grad():
            single = function(*(each[cell] for each in scores), *(axis[at] for axis, at in zip(axes, cell)))
            pair = (rt.as_tensor(value, dtype=paddle.float64, device=device) for value in (single, result[cell]))
            agrees = agrees and bool(rt.isclose(*pair, 1e-3, 1e-5, equal_nan=True))
    if not agrees:
        raise UnsupportedError("score_mod and mask_mod may use only elementwise operations and indexing by positions")
    return result


def create_mask(mod_fn: _Modifier, B: int | None, H: int | None, Q_LEN: int, KV_LEN: int, device: Any = None) -> Tensor:
    shape = [B or 1, H or 1, Q_LEN, KV_LEN]
    required = [each for each in inspect.signature(mod_fn).parameters.values() if each.default is each.empty]
    if len(required) == 5:
        return _for_every_cell(mod_fn, shape, device, rt.zeros(shape, device=device)) != -math.inf
    return _for_every_cell(mod_fn, shape, device).clone()


class BlockMask:
    """What `create_block_mask` returns. Its tables of block indices, which only torch's kernels read, are not kept."""

    seq_lengths: tuple[int, int]
    BLOCK_SIZE: tuple[int, ...]
    mask_mod: _Modifier
    _blocks: Tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError("a BlockMask can be made only by create_block_mask")

    @property
    def shape(self) -> tuple[int, ...]:
        return *self._blocks.shape[:2], *self.seq_lengths

    def numel(self) -> int:
        return math.prod(self.shape)

    def to_dense(self) -> Tensor:
        """1 for each block that has a visible cell."""
        return self._blocks.int()

    def to(self, device: Any) -> BlockMask:
        moved = copy.copy(self)
        moved._blocks = self._blocks.to(device)
        return moved


def create_block_mask(
    mask_mod: _Modifier,
    B: int | None,
    H: int | None,
    Q_LEN: int,
    KV_LEN: int,
    device: Any = None,
    BLOCK_SIZE: Any = 128,
    _compile: bool = False,
) -> BlockMask:
    mask = BlockMask.__new__(BlockMask)
    rows, columns = mask.BLOCK_SIZE = tuple(per_axis(BLOCK_SIZE, 2, "BLOCK_SIZE"))
    mask.seq_lengths, mask.mask_mod = (Q_LEN, KV_LEN), mask_mod
    cells = create_mask(mask_mod, B, H, Q_LEN, KV_LEN, device)
    cells = rt.nn.functional.pad(cells, [0, -KV_LEN % columns, 0, -Q_LEN % rows])
    mask._blocks = cells.unflatten(3, (-1, columns)).any(4).unflatten(2, (-1, rows)).any(3)
    return mask


@autocast.low_precision
def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: _Modifier | None = None,
    block_mask: BlockMask | None = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Any = None,
    *,
    return_aux: AuxRequest | None = None,
) -> Any:
    require_same_dtype(query, key, "flex_attention")
    require_same_dtype(query, value, "flex_attention")
    if {query.ndim, key.ndim, value.ndim} != {4} or (query.shape[1] != key.shape[1] and not enable_gqa):
        raise ValueError("flex_attention needs 4D operands, with equally many heads unless enable_gqa is set")
    if return_lse and return_aux is not None:
        raise ValueError("return_lse and return_aux cannot both be given")
    if block_mask is not None and block_mask.seq_lengths != (query.shape[2], key.shape[2]):
        raise ValueError(f"block_mask is for lengths {block_mask.seq_lengths}, not {query.shape[2], key.shape[2]}")
    key, value = share_heads(key, query.shape[1]), share_heads(value, query.shape[1])
    precision = promote_types(query.dtype, paddle.float32)
    scale = default_scale(query) if scale is None else scale
    scores = cast(query, precision) @ cast(key, precision).mT * scale
    shape = list(scores.shape)
    if score_mod is not None:
        scores = _for_every_cell(score_mod, shape, query.device, scores)
    if block_mask is not None:
        scores = rt.where(_for_every_cell(block_mask.mask_mod, shape, query.device), scores, -math.inf)
    # A query that may see no key gives zeros.
    blind = (scores == -math.inf).all(-1, keepdim=True)
    finite = rt.where(blind, 0.0, scores)
    output = rt.where(blind, 0.0, cast(finite.softmax(-1), value.dtype) @ value)
    if not return_lse and return_aux is None:
        return output
    lse = rt.where(blind.squeeze(-1), -math.inf, finite.logsumexp(-1))
    if return_aux is None:
        return output, lse
    return output, AuxOutput(
        lse if return_aux.lse else None, scores.detach().amax(-1) if return_aux.max_scores else None
    )

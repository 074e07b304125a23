"""The derivative of recorded outputs with respect to the sources of a level, applied from either side.

Paddle has no forward mode. A backward pass is linear in its seed, so differentiating it by that seed pushes tangents
forward. For few outputs, whole rows of the Jacobian are cheaper and ask less of Paddle.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Optional

import numpy as np

import paddlify_rt as rt

from .._core import kernels, native
from .._core.dtypes import COMPLEX, ITEM_SIZE, KIND, cast
from .._core.errors import UnsupportedError
from .._core.history import behind
from .._core.sizes import sizes
from .._core.tensors import Tensor
from ._engine import differentiate
from ._higher_order import refusing_more
from ._levels import Level, state
from .grad_mode import enable_grad, is_grad_enabled, no_grad

# None stands for a derivative that is zero because the graph does not hold it.
Parts = list[Optional[Tensor]]

# The number of backward passes that may stand in for a second derivative that Paddle lacks.
_MOST_ROWS = 4096


def _count(tensors: Sequence[Tensor]) -> int:
    return sum(sizes(tensor).numel() for tensor in tensors)


def _unit(like: Tensor, position: int) -> Tensor:
    shape = sizes(like)
    return kernels.reshape(cast(kernels.positions(shape.numel(), like) == position, like.dtype), shape)


def _stacked(parts: Parts, dim: int, shape: Any) -> Tensor | None:
    return None if not parts or parts[0] is None else kernels.reshape(rt.stack(parts, dim), shape)


def _all_finite(parts: Parts) -> bool:
    return all(bool(rt.isfinite(native.detach(part)).all()) for part in parts if part is not None)


def _lacks_derivative(error: Exception) -> bool:
    return isinstance(error, UnsupportedError) or "doesn't have any grad op" in str(error)


class Derivative:
    def __init__(self, level: Level, outputs: Sequence[Tensor]) -> None:
        self.level, self.sources, self.outputs = level, list(level.sources), list(outputs)
        cleared: set[int] = set()
        self._leads_outside = any(level.leads_outside(output, cleared) for output in outputs)

    def _pass(self, ends: Sequence[Any], starts: Sequence[Tensor], seeds: Sequence[Any], history: bool) -> Parts:
        pairs = [pair for pair in zip(ends, seeds) if pair[0] is not None and pair[1] is not None]
        pairs = [pair for pair in pairs if not pair[0].stop_gradient]
        if not pairs or not starts:
            return [None] * len(starts)
        ends, seeds = map(list, zip(*pairs))
        found = differentiate(list(ends), list(starts), seeds, True, history)
        if history:
            # Paddle makes a leaf of each constant gradient that it computes along the way.
            earlier = behind([*ends, *seeds])
            self.level.adopt_leaves(behind([part for part in found if part is not None], earlier))
        return found

    def _apply(self, ends: Sequence[Any], starts: Sequence[Tensor], seeds: Sequence[Any]) -> Parts:
        tracked = [seed for seed in seeds if seed is not None and not seed.stop_gradient]
        if not (is_grad_enabled() and (self._leads_outside or tracked)):
            return self._pass(ends, starts, seeds, False)
        try:
            return self._pass(ends, starts, seeds, True)
        except RuntimeError as error:
            if not _lacks_derivative(error):
                raise
            # Most such results are never differentiated again, so the refusal can wait.
            tracked += [output for output in self.outputs if not output.stop_gradient]
            return refusing_more(self._pass(ends, starts, seeds, False), tracked, str(error))

    def pull(self, cotangents: Sequence[Any]) -> Parts:
        """The product of a vector with the Jacobian: a part for each source."""
        return self._apply(self.outputs, self.sources, cotangents)

    def rows(self) -> list[Parts]:
        """The Jacobian, by output and then by source, at one backward pass for each element of the outputs."""
        blocks = []
        for output in self.outputs:
            count = 0 if output.stop_gradient else _count([output])
            rows = [self._apply([output], self.sources, [_unit(output, cell)]) for cell in range(count)]
            shapes = [sizes(output) + sizes(source) for source in self.sources]
            blocks.append([_stacked([row[slot] for row in rows], 0, shape) for slot, shape in enumerate(shapes)])
        return blocks

    @functools.cached_property
    def _transpose(self) -> tuple[list[Tensor], Parts]:
        """Seeds that require grad, and what a backward pass makes of them."""
        # Irregular, so that a fault does not cancel out in the check of the result.
        noise, probes = np.random.default_rng(0), []
        for output in self.outputs:
            values = np.asarray(noise.random(tuple(sizes(output)), np.float32) - 0.5)
            dtype = rt.float32 if output.stop_gradient else output.dtype
            probes.append(self.level.new_leaf(rt.tensor(values, dtype=dtype, device=output.device)))
        before, state.transposing = state.transposing, True
        try:
            with enable_grad():
                return probes, self._pass(self.outputs, self.sources, probes, True)
        finally:
            state.transposing = before

    def _push_twice_backward(self, tangents: Sequence[Any]) -> Parts:
        probes, pulled = self._transpose
        pushed = self._apply(pulled, probes, tangents)
        if not self.level.has_tangent_rules and not _adjoint(list(zip(probes, pushed)), list(zip(pulled, tangents))):
            raise UnsupportedError("the backward pass of some operation cannot be differentiated")
        return pushed

    def _columns(self) -> list[Parts]:
        by_source = []
        for source in self.sources:
            seeds = (
                [_unit(source, cell) if other is source else None for other in self.sources]
                for cell in range(_count([source]))
            )
            columns = [self._push_twice_backward(seed) for seed in seeds]
            shapes = [sizes(output) + sizes(source) for output in self.outputs]
            by_source.append(
                [_stacked([each[slot] for each in columns], -1, shape) for slot, shape in enumerate(shapes)]
            )
        return [[parts[slot] for parts in by_source] for slot in range(len(self.outputs))]

    def _rows_times(self, tangents: Sequence[Tensor]) -> Parts:
        pushed = []
        for output, blocks in zip(self.outputs, self.rows()):
            terms = [
                kernels.reshape(block * tangent, [*sizes(output), _count([tangent])]).sum(-1)
                for block, tangent in zip(blocks, tangents)
                if block is not None
            ]
            pushed.append(cast(sum(terms[1:], terms[0]), output.dtype) if terms else None)
        return pushed

    def _forward_mode(self, pushes: int, by_rows: Any, by_pushing: Any) -> list[Parts]:
        rows = _count([output for output in self.outputs if not output.stop_gradient])
        real = all(KIND[tensor.dtype] != COMPLEX for tensor in (*self.sources, *self.outputs))
        rows_serve = real and not self.level.has_tangent_rules
        # Backward passes give NaN in places where tangents stay finite, such as the unused branch of a `where`.
        if rows_serve and rows <= 2 * (pushes + 1) and all(map(_all_finite, found := by_rows())):
            return found
        try:
            return by_pushing()
        except RuntimeError as error:
            if not _lacks_derivative(error):
                raise
            if not rows_serve or rows > _MOST_ROWS:
                raise UnsupportedError(f"forward mode needs second derivatives here, and {error}") from None
        return by_rows()

    def push(self, tangents: Sequence[Tensor]) -> Parts:
        """The product of the Jacobian with a vector: a part for each output."""
        tangents = [cast(tangent, source.dtype) for tangent, source in zip(tangents, self.sources)]
        by_rows, by_pushing = lambda: [self._rows_times(tangents)], lambda: [self._push_twice_backward(tangents)]
        return self._forward_mode(1, by_rows, by_pushing)[0]

    def columns(self) -> list[Parts]:
        """As `rows`, with the values and dtypes of forward mode."""
        blocks = self._forward_mode(_count(self.sources), self.rows, self._columns)
        return [
            [None if block is None else cast(block, output.dtype) for block in parts]
            for output, parts in zip(self.outputs, blocks)
        ]

    def filled(self, blocks: list[Parts]) -> list[list[Tensor]]:
        """A Jacobian as the caller gets it."""
        return [
            self.level.release(
                [
                    source.new_zeros(sizes(output) + sizes(source)) if block is None else block
                    for source, block in zip(self.sources, parts)
                ]
            )
            for output, parts in zip(self.outputs, blocks)
        ]


@no_grad()
def _adjoint(left: list[Any], right: list[Any]) -> bool:
    """Whether <u, J v> = <J^T u, v>. It fails where a backward pass drops the history of its seed with no error."""
    gap = spread = noise = 0.0
    for sign, pairs in ((1, left), (-1, right)):
        for first, second in pairs:
            if first is not None and second is not None and _count([first]):
                if ITEM_SIZE[first.dtype] < 4:
                    return True
                terms = rt.real(first.conj() * second) if first.is_complex() else first * second
                gap += sign * float(terms.sum())
                spread += float((terms * terms).sum())
                noise += float(second.abs().amax()) if sign < 0 else 0
    return not abs(gap) > 1e-2 * math.sqrt(spread) + 1e-4 * noise

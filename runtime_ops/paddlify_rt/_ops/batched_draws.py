"""Random draws inside `vmap`, which runs its function once for each sample.

torch draws for the whole batch at each call. So does the first sample here, and the others take their share of that.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Callable

import paddle

from paddlify_rt._core import Tensor, UnsupportedError, kernels, native


class _Open(threading.local):
    def __init__(self) -> None:
        self.batches: list[Batch] = []


_open = _Open()


def _state_of(stream: Any) -> Any:
    return paddle.get_rng_state() if stream is None else stream.get_state()


def _restore(states: dict[Any, Any]) -> None:
    for stream, state in states.items():
        (paddle.set_rng_state if stream is None else stream.set_state)(state)


class Batch:
    """`randomness` is one of vmap's modes, or "unsupported"."""

    def __init__(self, size: int, randomness: str) -> None:
        self.size, self.randomness = size, randomness
        self._index = self._cursor = 0
        self._drawn: list[tuple[Any, Tensor]] = []
        # For the mode "same": the state of each generator before and after the first sample.
        self._starts: dict[Any, Any] = {}
        self._ends: dict[Any, Any] = {}
        self._outer_cursors = [(batch, batch._cursor) for batch in _open.batches]

    @contextlib.contextmanager
    def sample(self, index: int) -> Iterator[None]:
        self._index, self._cursor = index, 0
        if self.randomness == "same":
            _restore(self._starts)
            for batch, cursor in self._outer_cursors:
                batch._cursor = cursor
        _open.batches.append(self)
        try:
            yield
        finally:
            _open.batches.pop()
            self._ends = self._ends or {stream: _state_of(stream) for stream in self._starts}
            _restore(self._ends)

    def admit(self, stream: Any) -> None:
        if self.randomness == "error":
            raise RuntimeError("vmap met a random operation; pass randomness='same' or randomness='different'")
        if self.randomness == "unsupported":
            raise UnsupportedError("jacfwd cannot draw other random numbers for each column; use randomness='same'")
        if self.randomness == "same" and stream not in self._starts:
            self._starts[stream] = _state_of(stream)

    def share(self, request: Any, draw_all: Callable[[], Tensor]) -> Tensor:
        if self._cursor == len(self._drawn):
            self._drawn.append((request, draw_all()))
        first_request, values = self._drawn[self._cursor]
        if request != first_request:
            raise RuntimeError("under vmap, every sample must make the same random draws")
        self._cursor += 1
        return kernels.clone(native.take_basic(values, (self._index,)))


def is_mapping() -> bool:
    return any(batch.size > 1 for batch in _open.batches)


def admit(stream: Any) -> None:
    """Called before each draw, with its generator, or None for Paddle's."""
    for batch in _open.batches:
        batch.admit(stream)


def for_sample(shape: Sequence[int], request: Any, draw: Callable[[Sequence[int]], Tensor]) -> Tensor:
    """`draw(shape)`, or the running sample's share of it. `request` describes the distribution."""
    if not _open.batches:
        return draw(shape)

    def through(batches: list[Batch], shape: Sequence[int]) -> Tensor:
        if not batches:
            return draw(shape)
        *outer, inner = batches
        return inner.share((tuple(shape), request), lambda: through(outer, (inner.size, *shape)))

    return through([batch for batch in _open.batches if batch.randomness == "different"], shape)

"""Generators, which hold the state of torch's CPU random stream, and the functions that seed the default one."""

from __future__ import annotations

import ctypes
import operator
import os
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, to_array
from paddlify_rt._kernels import library

# The seed of a generator that nobody has seeded.
_FRESH_SEED = 67280421310721


class Generator:
    """A random stream of its own. One made for a GPU is the same stream, drawn on the host and copied over."""

    def __init__(self, device: Any = "cpu") -> None:
        self._device = device
        self._memory = (ctypes.c_uint64 * (library().paddlify_generator_bytes() // 8))()
        self.manual_seed(_FRESH_SEED)

    @property
    def device(self) -> Any:
        return rt.device(self._device)

    def manual_seed(self, seed: int) -> Generator:
        seed = operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, got {seed}")
        library().paddlify_generator_seed(self._memory, seed % 2**64)
        return self

    def seed(self) -> int:
        return self.manual_seed(int.from_bytes(os.urandom(8), "little")).initial_seed()

    def initial_seed(self) -> int:
        return library().paddlify_generator_initial_seed(self._memory)

    def get_state(self) -> Tensor:
        return paddle.to_tensor(self._saved(), place=paddle.CPUPlace())

    def set_state(self, new_state: Tensor) -> Generator:
        if not is_tensor(new_state) or new_state.dtype != paddle.uint8:
            raise TypeError("a generator's state must be a uint8 tensor")
        self._restore(to_array(new_state))
        return self

    def clone_state(self) -> Generator:
        clone = Generator(self._device)
        clone._restore(self._saved())
        return clone

    def __reduce__(self) -> tuple[Any, ...]:
        # torch's layout (seed, GPU offset, state), so that checkpoints holding a generator pass both ways.
        return Generator, (self.device,), (self.initial_seed(), None, self.get_state())

    def __setstate__(self, state: tuple[int, int | None, Tensor]) -> None:
        self.set_state(state[2])

    def _saved(self) -> np.ndarray:
        state = np.empty(library().paddlify_generator_state_bytes(), np.uint8)
        library().paddlify_generator_save(self._memory, state.ctypes.data)
        return state

    def _restore(self, state: np.ndarray) -> None:
        state = np.ascontiguousarray(state)
        expected = library().paddlify_generator_state_bytes()
        if state.size != expected:
            raise RuntimeError(f"a generator's state has {expected} bytes, got {state.size}")
        if not library().paddlify_generator_load(self._memory, state.ctypes.data):
            raise RuntimeError("these bytes are not the state of a Mersenne Twister")


default_generator = Generator()
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Seeds the CPU stream and Paddle's own generators, which serve GPUs and hand-written Paddle code."""
    default_generator.manual_seed(int(seed))
    paddle.seed(default_generator.initial_seed())
    return default_generator


def seed() -> int:
    return manual_seed(default_generator.seed()).initial_seed()


def initial_seed() -> int:
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)

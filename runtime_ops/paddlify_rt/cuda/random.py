"""The GPUs' generators, which are Paddle's. Seeding does nothing when there is no GPU."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np
from paddle.base import core

from paddlify_rt._core import Tensor, from_array, to_array

from ._devices import device_count, gpu_index, is_available

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


def _generator(device: Any = None) -> Any:
    return core.default_cuda_generator(gpu_index(device))


def manual_seed(seed: int) -> None:
    if is_available():
        _generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    for index in range(device_count()):
        _generator(index).manual_seed(int(seed))


def seed() -> None:
    manual_seed(secrets.randbits(63))


def seed_all() -> None:
    manual_seed_all(secrets.randbits(63))


def initial_seed() -> int:
    return _generator().initial_seed()


def get_rng_state(device: Any = "cuda") -> Tensor:
    """The generator's seed and offset as 16 bytes, which is torch's layout too."""
    _, seed, offset, _ = _generator(device).get_state().__getstate__()
    return from_array(np.array([seed, offset], np.uint64).view(np.uint8))


def set_rng_state(new_state: Tensor, device: Any = "cuda") -> None:
    if not is_available():
        return
    generator = _generator(device)
    index, _, _, engine = generator.get_state().__getstate__()
    state = core.GeneratorState.__new__(core.GeneratorState)
    state.__setstate__((index, *to_array(new_state).view(np.uint64).tolist(), engine))
    generator.set_state(state)


def get_rng_state_all() -> list[Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)

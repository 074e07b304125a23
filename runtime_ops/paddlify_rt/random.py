"""torch.random: seeding, saving and forking the default random stream."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import paddle

from paddlify_rt._ops.generator import (
    Generator,
    default_generator,
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from paddlify_rt._ops.settings import thread_safe_generator

__all__ = [
    "Generator",
    "default_generator",
    "fork_rng",
    "get_rng_state",
    "initial_seed",
    "manual_seed",
    "seed",
    "set_rng_state",
    "thread_safe_generator",
]


@contextlib.contextmanager
def fork_rng(
    devices: Iterable[Any] | None = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> Iterator[None]:
    """Restores the CPU stream on exit, and the generators of `devices` (by default, of every GPU)."""
    if not enabled or device_type == "meta":
        yield
        return
    cpu_state, paddle_cpu_state = get_rng_state(), paddle.get_rng_state("cpu")
    gpu_states = paddle.get_cuda_rng_state() if device_type != "cpu" else []
    try:
        yield
    finally:
        set_rng_state(cpu_state)
        paddle.set_rng_state(paddle_cpu_state, "cpu")
        if gpu_states:
            states = paddle.get_cuda_rng_state()
            for index in range(len(states)) if devices is None else map(_gpu_index, devices):
                states[index] = gpu_states[index]
            paddle.set_cuda_rng_state(states)


def _gpu_index(device: Any) -> int:
    return device if isinstance(device, int) else int(str(device).partition(":")[2] or 0)

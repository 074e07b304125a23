"""A sampler that gives each of several processes its own share of a dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from itertools import cycle, islice

import paddlify_rt as rt

from .sampler import Sampler, _Key, _permutation

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[_Key]):
    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas = rt.distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank = rt.distributed.get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"rank must lie in [0, {self.num_replicas - 1}], but got {self.rank}")
        self.dataset = dataset
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0
        share, rest = divmod(len(dataset), self.num_replicas)
        self.num_samples = share + (rest > 0 and not drop_last)
        self.total_size = self.num_samples * self.num_replicas

    def __iter__(self) -> Iterator[_Key]:
        size = len(self.dataset)
        order = _permutation(size, rt.Generator().manual_seed(self.seed + self.epoch)) if self.shuffle else range(size)
        # Shares are made equal by starting over, or by stopping early.
        return islice(cycle(order), self.rank, self.total_size, self.num_replicas)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

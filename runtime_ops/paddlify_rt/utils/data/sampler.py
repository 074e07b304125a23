"""Orders in which to visit a dataset. Random ones draw what torch draws, at the same moments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

import paddle

import paddlify_rt as rt

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

_Key = TypeVar("_Key", covariant=True)
_REPLACEMENT_CHUNK = 32


def _draw_seed(generator: Any = None) -> int:
    return rt.empty((), dtype=paddle.int64, device="cpu").random_(generator=generator).item()


def _permutation(count: int, generator: Any) -> list[int]:
    return rt.randperm(count, generator=generator, device="cpu").tolist()


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}")


class Sampler(Generic[_Key]):
    def __init__(self, data_source: Any = None) -> None:
        """`data_source` has never been used, but subclasses written for older torch releases pass it."""

    def __iter__(self) -> Iterator[_Key]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequentialSampler(Sampler[int]):
    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    def __init__(
        self, data_source: Sized, replacement: bool = False, num_samples: int | None = None, generator: Any = None
    ) -> None:
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement must be a bool, but got {replacement!r}")
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        generator = rt.Generator().manual_seed(_draw_seed()) if self.generator is None else self.generator
        chunk = _REPLACEMENT_CHUNK if self.replacement else size
        whole, rest = divmod(self.num_samples, chunk)
        # The last round is drawn even if none of it is used, which moves a generator that the caller gave.
        for count in [chunk] * whole + [rest]:
            if self.replacement:
                yield from rt.randint(size, (count,), generator=generator, device="cpu").tolist()
            else:
                yield from _permutation(size, generator)[:count]

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    def __init__(self, indices: Sequence[int], generator: Any = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        yield from (self.indices[at] for at in _permutation(len(self.indices), self.generator))

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    def __init__(self, weights: Any, num_samples: int, replacement: bool = True, generator: Any = None) -> None:
        _check_count("num_samples", num_samples)
        if not isinstance(replacement, bool):
            raise ValueError(f"replacement must be a bool, but got {replacement!r}")
        self.weights = rt.as_tensor(weights, dtype=paddle.float64)
        if self.weights.ndim != 1:
            raise ValueError(f"weights must have one dimension, but have shape {tuple(self.weights.shape)}")
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        yield from rt.multinomial(self.weights, self.num_samples, self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        if not isinstance(drop_last, bool):
            raise ValueError(f"drop_last must be a bool, but got {drop_last!r}")
        self.sampler: Any = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        keys = iter(self.sampler)
        while len(batch := list(islice(keys, self.batch_size))) >= (self.batch_size if self.drop_last else 1):
            yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

"""Dataset base classes, and ways to combine and split datasets."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

import paddlify_rt as rt
from paddlify_rt._core import Tensor

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

_Item = TypeVar("_Item", covariant=True)


def _items_at(dataset: Any, indices: Any) -> Any:
    """Several samples, in one call if the dataset offers that."""
    batched = getattr(dataset, "__getitems__", None)
    return batched(indices) if callable(batched) else [dataset[index] for index in indices]


class Dataset(Generic[_Item]):
    """Samples by key."""

    def __getitem__(self, index: Any) -> _Item:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Any) -> Dataset[_Item]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Item], Iterable[_Item]):
    """A stream of samples. Each loader worker iterates over its own copy."""

    def __add__(self, other: Any) -> Dataset[_Item]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Any, ...]]):
    def __init__(self, *tensors: Tensor) -> None:
        if len({len(tensor) for tensor in tensors}) > 1:
            raise AssertionError(f"Size mismatch between tensors: their lengths are {[len(x) for x in tensors]}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Datasets of one length side by side: a sample is a tuple, or a dict if they were given by keyword."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("pass datasets either by position or by keyword, and at least one")
        self.datasets: Any = args or kwargs
        lengths = [len(dataset) for dataset in args or kwargs.values()]
        if len(set(lengths)) > 1:
            raise ValueError(f"Size mismatch between datasets: their lengths are {lengths}")
        self._length = lengths[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: dataset[index] for name, dataset in self.datasets.items()}
        return tuple(dataset[index] for dataset in self.datasets)

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        named = isinstance(self.datasets, dict)
        columns = [_items_at(dataset, indices) for dataset in (self.datasets.values() if named else self.datasets)]
        if any(len(column) != len(indices) for column in columns):
            raise ValueError(f"a stacked dataset did not return the {len(indices)} samples that were asked for")
        return [dict(zip(self.datasets, row)) if named else row for row in zip(*columns)]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[_Item]):
    def __init__(self, datasets: Iterable[Any]) -> None:
        super().__init__()
        self.datasets = list(datasets)
        if not self.datasets or any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset takes one or more datasets, none of them an IterableDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        return list(accumulate(map(len, sequence)))

    def __getitem__(self, idx: Any) -> _Item:
        if idx < -len(self):
            raise ValueError(f"index {idx} is out of range for a dataset of length {len(self)}")
        idx = idx + len(self) if idx < 0 else idx
        part = bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - self.cumulative_sizes[part - 1] if part else idx]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    def __init__(self, datasets: Iterable[Any]) -> None:
        super().__init__()
        self.datasets = datasets

    def _parts(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset takes IterableDatasets, but got {type(dataset).__name__}")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        for dataset in self._parts():
            yield from dataset

    def __len__(self) -> int:
        return sum(map(len, self._parts()))


class Subset(Dataset[_Item]):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> _Item:
        return self.dataset[[self.indices[at] for at in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: list[int]) -> list[_Item]:
        if type(self).__getitem__ is not Subset.__getitem__:  # A subclass's own lookup must not be bypassed.
            return [self[at] for at in indices]
        return _items_at(self.dataset, [self.indices[at] for at in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _counts_from_fractions(fractions: Sequence[float], total: int) -> list[int]:
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"fractions must lie in [0, 1], but got {fractions}")
    floors = [math.floor(total * fraction) for fraction in fractions]
    each, extra = divmod(total - sum(floors), len(floors))
    counts = [count + each + (at < extra) for at, count in enumerate(floors)]
    if 0 in counts:
        warnings.warn(f"split {counts.index(0)} of the dataset is empty", stacklevel=3)
    return counts


def random_split(dataset: Any, lengths: Sequence[Any], generator: Any = None) -> list[Subset[Any]]:
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        lengths = _counts_from_fractions(lengths, len(dataset))
    if sum(lengths) != len(dataset):
        raise ValueError(f"the lengths add up to {sum(lengths)}, but the dataset has {len(dataset)} samples")
    order = rt.randperm(len(dataset), generator=generator).tolist()
    return [Subset(dataset, order[end - length : end]) for length, end in zip(lengths, accumulate(lengths))]

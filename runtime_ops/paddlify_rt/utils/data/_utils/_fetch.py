"""Read one batch from a dataset, in the main process or in a worker."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import is_tensor

from ..dataset import IterableDataset, TensorDataset, _items_at
from .collate import default_collate


@dataclass
class Source:
    """What a loader reads and how it makes a batch."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    batched: bool
    drop_last: bool


class Fetcher:
    """One pass over a source. `fetch` raises StopIteration at the end of a stream."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._stream = iter(source.dataset) if isinstance(source.dataset, IterableDataset) else None
        self._ended = False

    def fetch(self, keys: Any) -> Any:
        source = self._source
        if self._stream is not None:
            return source.collate_fn(self._take(self._stream, len(keys)) if source.batched else next(self._stream))
        if not source.batched:
            return source.collate_fn(source.dataset[keys])
        if self._can_gather(keys):
            rows = rt.tensor(keys)
            return [tensor[rows] for tensor in source.dataset.tensors]
        return source.collate_fn(_items_at(source.dataset, keys))

    def _can_gather(self, keys: Any) -> bool:
        """Whether one gather per tensor gives the batch that reading and stacking each row would."""
        dataset = self._source.dataset
        return (
            type(dataset) is TensorDataset
            and self._source.collate_fn is default_collate
            and all(is_tensor(tensor) and tensor.is_dense() for tensor in dataset.tensors)
            and isinstance(keys, list)
            and {type(key) for key in keys} == {int}
        )

    def _take(self, stream: Any, count: int) -> list[Any]:
        samples = [] if self._ended else list(islice(stream, count))
        self._ended = len(samples) < count
        if not samples or (self._ended and self._source.drop_last):
            raise StopIteration
        return samples

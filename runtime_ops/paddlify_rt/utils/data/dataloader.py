"""The data loader and its iterators."""

from __future__ import annotations

import itertools
import multiprocessing
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Callable, Generic, TypeVar

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError

from ._utils._fetch import Fetcher, Source
from ._utils._pool import WorkerPool
from ._utils.collate import _pinned, default_collate, default_convert
from ._utils.worker import _Message, get_worker_info
from .datapipes.datapipe import IterDataPipe
from .dataset import Dataset, IterableDataset
from .sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler, _draw_seed

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "_BaseDataLoaderIter",
    "_InfiniteConstantSampler",
    "_MultiProcessingDataLoaderIter",
    "_SingleProcessDataLoaderIter",
    "default_collate",
    "default_convert",
    "get_worker_info",
]

_Item = TypeVar("_Item", covariant=True)
_FIXED_AFTER_CONSTRUCTION = ("batch_size", "batch_sampler", "sampler", "drop_last", "dataset", "persistent_workers")


class _InfiniteConstantSampler(Sampler[None]):
    """Stands in for the keys of a stream, which has none."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(f"DataLoader: {message}")


class DataLoader(Generic[_Item]):
    __initialized = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _require(num_workers >= 0 and timeout >= 0, "num_workers and timeout must not be negative")
        if num_workers == 0:
            _require(prefetch_factor is None, "prefetch_factor needs num_workers > 0")
            _require(not persistent_workers, "persistent_workers needs num_workers > 0")
            _require(multiprocessing_context is None, "multiprocessing_context needs num_workers > 0")
        else:
            prefetch_factor = 2 if prefetch_factor is None else prefetch_factor
            _require(prefetch_factor > 0, "prefetch_factor must be positive")
        if shuffle and isinstance(dataset, IterDataPipe):
            raise UnsupportedError("a DataLoader cannot shuffle an IterDataPipe; shuffle within the pipe")
        if isinstance(dataset, IterableDataset):
            _require(
                not shuffle and sampler is None and batch_sampler is None,
                "an IterableDataset takes no shuffle, sampler or batch_sampler",
            )
            sampler = _InfiniteConstantSampler()
        _require(sampler is None or not shuffle, "sampler and shuffle exclude each other")
        if batch_sampler is not None:
            _require(
                batch_size == 1 and not shuffle and sampler is None and not drop_last,
                "batch_sampler excludes batch_size, shuffle, sampler and drop_last",
            )
            batch_size = None
        _require(batch_size is not None or not drop_last, "drop_last needs a batch_size")
        if sampler is None:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate
        if isinstance(multiprocessing_context, str):
            multiprocessing_context = multiprocessing.get_context(multiprocessing_context)

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = prefetch_factor
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self._iterator: Any = None
        self.__initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self.__initialized and name in _FIXED_AFTER_CONSTRUCTION:
            raise ValueError(f"{name} cannot be changed once the {type(self).__name__} is built")
        super().__setattr__(name, value)

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def _get_iterator(self) -> _BaseDataLoaderIter:
        return _MultiProcessingDataLoaderIter(self) if self.num_workers else _SingleProcessDataLoaderIter(self)

    def __iter__(self) -> _BaseDataLoaderIter:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is not None and self._iterator._running:
            self._iterator._reset(self)
        else:
            self._iterator = self._get_iterator()
        return self._iterator

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        whole, rest = divmod(len(self.dataset), self.batch_size or 1)  # type: ignore[arg-type]
        return whole + (rest > 0 and not self.drop_last)


class _BaseDataLoaderIter:
    def __init__(self, loader: DataLoader[Any]) -> None:
        self._source = Source(loader.dataset, loader.collate_fn, loader._auto_collation, loader.drop_last)
        self._index_sampler = loader._index_sampler
        self._pin_memory = loader.pin_memory and rt.cuda.is_available()
        self._sampler_iter = iter(self._index_sampler)
        if isinstance(loader.dataset, IterDataPipe):
            _draw_seed(loader.generator)  # For torch's built-in shuffling pipes.
        # Drawn even with no workers to seed, so that the random stream stays in step with torch's.
        self._base_seed = _draw_seed(loader.generator)
        self._num_yielded = 0

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __next__(self) -> Any:
        batch = self._next_data()
        self._num_yielded += 1
        return _pinned(batch) if self._pin_memory else batch

    next = __next__  # `iter(loader).next()` is common in code written for torch 1.

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __getstate__(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot be pickled")


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    def __init__(self, loader: DataLoader[Any]) -> None:
        if loader.timeout:
            raise AssertionError("DataLoader: timeout needs num_workers > 0")
        super().__init__(loader)
        self._fetcher = Fetcher(self._source)

    def _next_data(self) -> Any:
        return self._fetcher.fetch(next(self._sampler_iter))


def _rebuild_error(kind: type[Exception], text: str) -> Exception:
    try:
        return kind(text)
    except Exception:  # Its constructor wants other arguments.
        return RuntimeError(text)


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    """Deals batches to the workers in turn, so that each sees the keys that it would see under torch."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._timeout = loader.timeout
        self._in_order = loader.in_order
        self._persistent = loader.persistent_workers
        context = loader.multiprocessing_context or multiprocessing
        if isinstance(context, str):
            context = multiprocessing.get_context(context)
        self._pool = WorkerPool(context, loader.num_workers, self._source, loader.worker_init_fn, self._base_seed)
        self._workers = self._pool.processes
        self._owed: deque[int] = deque()  # The worker of each unanswered request, oldest first.
        self._begin_pass(loader)

    @property
    def _running(self) -> bool:
        return self._pool.stop.alive

    def _begin_pass(self, loader: DataLoader[Any]) -> None:
        self._sampler_iter = iter(self._index_sampler)
        self._num_yielded = 0
        self._turns = deque(range(len(self._workers)))
        for _ in range((loader.prefetch_factor or 2) * len(self._workers)):
            self._request_batch()

    def _reset(self, loader: DataLoader[Any]) -> None:
        """Start another pass on the same workers, dropping what an abandoned pass had asked for."""
        while self._owed:
            self._receive()
        for worker_id in range(len(self._workers)):
            self._pool.request(worker_id, _Message.RESTART)
        self._begin_pass(loader)

    def _request_batch(self) -> None:
        if not self._turns:
            return
        for keys in itertools.islice(self._sampler_iter, 1):
            worker_id = self._turns[0] if self._in_order else min(self._turns, key=self._owed.count)
            self._turns.rotate(-1)
            self._pool.request(worker_id, _Message.FETCH, keys)
            self._owed.append(worker_id)

    def _receive(self) -> tuple[int, _Message, Any]:
        reply = self._pool.reply([self._owed[0]] if self._in_order else self._owed, self._timeout)
        self._owed.remove(reply[0])
        return reply

    def _next_data(self) -> Any:
        while self._owed:
            worker_id, kind, payload = self._receive()
            if kind is _Message.EXHAUSTED and worker_id in self._turns:
                self._turns.remove(worker_id)
            self._request_batch()
            if kind is _Message.ERROR:
                raise _rebuild_error(*payload)
            if kind is _Message.BATCH:
                return payload
        if not self._persistent:
            self._shutdown_workers()
        raise StopIteration

    def _shutdown_workers(self) -> None:
        self._pool.stop()

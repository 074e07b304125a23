"""Values that arrive later."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, Callable, Generic, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

_Value = TypeVar("_Value")


class Future(Generic[_Value]):
    """`devices` names the streams that torch waits for. Paddle queues a device's work on one, so it has no effect."""

    def __init__(self, *, devices: Sequence[Any] | None = None) -> None:
        self._arrived, self._lock = threading.Event(), threading.Lock()
        self._value: Any = None
        self._error: BaseException | None = None
        self._callbacks: list[Callable[[Future[_Value]], Any]] = []
        # A collective writes its result in the thread that asks for it. Called with whether to block, this does so.
        self._advance: Callable[[bool], Any] = lambda block: None

    def done(self) -> bool:
        self._advance(False)
        return self._arrived.is_set()

    def wait(self) -> _Value:
        if not self._arrived.is_set():
            self._advance(True)
            self._arrived.wait()
        return self.value()

    def value(self) -> _Value:
        if not self._arrived.is_set():
            raise RuntimeError("the future has no value yet; call wait()")
        if self._error is not None:
            raise self._error
        return self._value

    def add_done_callback(self, callback: Callable[[Future[_Value]], Any]) -> None:
        with self._lock:
            if not self._arrived.is_set():
                self._callbacks.append(callback)
                return
        callback(self)

    def then(self, callback: Callable[[Future[_Value]], Any]) -> Future[Any]:
        following: Future[Any] = Future()
        following._advance = self._advance

        def run(_: Future[_Value]) -> None:
            try:
                value = callback(self)
            except Exception as error:
                failure = RuntimeError(f"the callback of a future raised {type(error).__name__}: {error}")
                failure.__cause__ = error
                following.set_exception(failure)
            else:
                following.set_result(value)

        self.add_done_callback(run)
        return following

    def set_result(self, result: _Value) -> None:
        self._complete(result, None)

    def set_exception(self, result: BaseException) -> None:
        if not isinstance(result, Exception):
            raise AssertionError(f"{result!r} is not an exception")
        self._complete(None, result)

    def _complete(self, value: Any, error: BaseException | None) -> None:
        with self._lock:
            if self._arrived.is_set():
                raise RuntimeError("a future can be completed only once")
            self._value, self._error = value, error
            self._arrived.set()
        while self._callbacks:
            self._callbacks.pop(0)(self)


def collect_all(futures: Sequence[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future of the list, which is complete when all of them are, and fails if one does."""
    parts = list(futures)
    whole: Future[list[Future[Any]]] = Future()
    whole._advance = lambda block: [part._advance(block) for part in parts]

    def follow(place: int) -> None:
        for later in range(place, len(parts)):
            if not parts[later]._arrived.is_set():
                return parts[later].add_done_callback(lambda _, later=later: follow(later))  # type: ignore[misc]
        whole._complete(parts, next((part._error for part in parts if part._error is not None), None))

    follow(0)
    return whole


def wait_all(futures: Sequence[Future[Any]]) -> list[Any]:
    return [future.value() for future in collect_all(futures).wait()]

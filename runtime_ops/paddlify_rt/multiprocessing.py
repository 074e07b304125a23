"""The standard `multiprocessing` module, with torch's helpers for starting a group of processes."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
import traceback
import warnings
from multiprocessing import (
    Array,
    AuthenticationError,
    Barrier,
    BoundedSemaphore,
    BufferTooShort,
    Condition,
    Event,
    JoinableQueue,
    Lock,
    Manager,
    Pipe,
    Pool,
    Process,
    ProcessError,
    Queue,
    RawArray,
    RawValue,
    RLock,
    Semaphore,
    SimpleQueue,
    TimeoutError,
    Value,
    active_children,
    allow_connection_pickling,
    cpu_count,
    current_process,
    freeze_support,
    get_all_start_methods,
    get_context,
    get_logger,
    get_start_method,
    log_to_stderr,
    parent_process,
    reducer,
    set_executable,
    set_forkserver_preload,
    set_start_method,
)
from multiprocessing.connection import wait
from typing import Any, Callable

__all__ = [
    "Array",
    "AuthenticationError",
    "Barrier",
    "BoundedSemaphore",
    "BufferTooShort",
    "Condition",
    "Event",
    "JoinableQueue",
    "Lock",
    "Manager",
    "Pipe",
    "Pool",
    "Process",
    "ProcessContext",
    "ProcessError",
    "ProcessException",
    "ProcessExitedException",
    "ProcessRaisedException",
    "Queue",
    "RLock",
    "RawArray",
    "RawValue",
    "Semaphore",
    "SimpleQueue",
    "TimeoutError",
    "Value",
    "active_children",
    "allow_connection_pickling",
    "cpu_count",
    "current_process",
    "freeze_support",
    "get_all_sharing_strategies",
    "get_all_start_methods",
    "get_context",
    "get_logger",
    "get_sharing_strategy",
    "get_start_method",
    "log_to_stderr",
    "parent_process",
    "reducer",
    "set_executable",
    "set_forkserver_preload",
    "set_sharing_strategy",
    "set_start_method",
    "spawn",
    "start_processes",
]

_SECONDS_TO_STOP = 30
_sharing_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    return _sharing_strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Programs set this to avoid running out of descriptors. Batches hold none here, so it is only remembered."""
    global _sharing_strategy
    if new_strategy not in get_all_sharing_strategies():
        raise AssertionError(f"unknown sharing strategy {new_strategy!r}")
    _sharing_strategy = new_strategy


class ProcessException(Exception):
    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg, error_index, error_pid)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __str__(self) -> str:
        return self.msg


class ProcessRaisedException(ProcessException):
    """A started process raised; the message holds its traceback."""


class ProcessExitedException(ProcessException):
    """A started process was killed, or exited with a code other than 0."""

    def __init__(
        self, msg: str, error_index: int, error_pid: int, exit_code: int, signal_name: str | None = None
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.args += (exit_code, signal_name)
        self.exit_code, self.signal_name = exit_code, signal_name


def _end_with(parent: Any) -> None:
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _run(fn: Callable[..., Any], index: int, args: tuple[Any, ...], errors: Any) -> None:
    threading.Thread(target=_end_with, args=(parent_process(),), daemon=True).start()
    try:
        fn(index, *args)
    except Exception:
        errors.send(traceback.format_exc())
        sys.exit(1)


class ProcessContext:
    """A group of processes. When one fails, the others are ended."""

    def __init__(self, processes: list[Any], error_pipes: list[Any]) -> None:
        self.processes = processes
        self._running = dict(enumerate(error_pipes))

    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait until a process ends or the time is up. True once all have ended."""
        if not self._running:
            return True
        # The pipes are watched too, or a process could block for ever while it sends a long traceback.
        ready = wait([*self._running.values(), *(self.processes[index].sentinel for index in self._running)], timeout)
        for index, pipe in list(self._running.items()):
            if pipe in ready or self.processes[index].sentinel in ready:
                self._collect(index, grace_period)
        return not self._running

    def _wait_for_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(deadline - time.monotonic(), 0))

    def _stop(self, grace_period: float | None) -> None:
        self._wait_for_all(grace_period or 0)
        for process in self.processes:
            process.terminate()
        self._wait_for_all(_SECONDS_TO_STOP if grace_period is None else grace_period)
        for process in self.processes:
            process.kill()
            process.join()

    def _collect(self, index: int, grace_period: float | None) -> None:
        with self._running.pop(index) as pipe:
            try:
                report = pipe.recv() if pipe.poll() else None
            except EOFError:
                report = None
        process = self.processes[index]
        process.join()
        if (code := process.exitcode) == 0:
            return
        self._stop(grace_period)
        if report is not None:
            message = f"process {index} terminated with the following error:\n{report}"
            raise ProcessRaisedException(message, index, process.pid)
        name = next((each.name for each in signal.Signals if each == -code), None)
        cause = f"signal {name}" if name else f"exit code {code}"
        raise ProcessExitedException(f"process {index} terminated with {cause}", index, process.pid, code, name)


def start_processes(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Run `fn(index, *args)` in `nprocs` new processes."""
    context: Any = get_context(start_method)
    processes, pipes = [], []
    for index in range(nprocs):
        reader, writer = context.Pipe(duplex=False)
        with writer:
            processes.append(context.Process(target=_run, args=(fn, index, args, writer), daemon=daemon))
            processes[-1].start()
        pipes.append(reader)
    group = ProcessContext(processes, pipes)
    while join and not group.join():
        pass
    return None if join else group


def spawn(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    if start_method != "spawn":
        warnings.warn(f"spawn always spawns; for {start_method!r} call start_processes", FutureWarning, stacklevel=2)
    return start_processes(fn, args, nprocs, join, daemon)

"""Running the ranks of one machine until all have ended or one has failed."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Stream(NamedTuple):
    """Where a rank's stdout or stderr goes. With a `log`, the console gets each line after `prefix`."""

    log: Path | None
    shown: bool
    prefix: str


class Rank(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    streams: Sequence[Stream]


class Stopped(BaseException):
    """The launcher got the signal that is its argument."""


def _copy_lines(source: IO[bytes], log: Path, prefix: str, console: Any) -> None:
    with source, open(log, "ab", buffering=0) as file:
        for line in source:
            file.write(line)
            console.write(prefix + line.decode(errors="replace"))
            console.flush()


def _start(rank: Rank, copiers: list[threading.Thread]) -> subprocess.Popen[bytes]:
    with contextlib.ExitStack() as files:
        targets: list[Any] = []
        for log, shown, _ in rank.streams:
            if log is None:
                targets.append(None if shown else subprocess.DEVNULL)
            else:
                log.parent.mkdir(parents=True, exist_ok=True)
                targets.append(subprocess.PIPE if shown else files.enter_context(open(log, "ab")))
        # A session of its own, so that the rank's data workers can be stopped with it.
        process = subprocess.Popen(
            rank.command, env=rank.environment, stdout=targets[0], stderr=targets[1], start_new_session=True
        )
    for pipe, stream, console in zip((process.stdout, process.stderr), rank.streams, (sys.stdout, sys.stderr)):
        if pipe is not None:
            copiers.append(
                threading.Thread(target=_copy_lines, args=(pipe, stream.log, stream.prefix, console), daemon=True)
            )
            copiers[-1].start()
    return process


def _stop(processes: list[subprocess.Popen[bytes]], first_signal: int, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    try:
        _signal_running(processes, first_signal)
        while time.monotonic() < deadline and any(process.poll() is None for process in processes):
            time.sleep(0.02)
    finally:
        _signal_running(processes, signal.SIGKILL)
        for process in processes:
            process.wait()


def _signal_running(processes: list[subprocess.Popen[bytes]], number: int) -> None:
    for process in processes:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)


@contextlib.contextmanager
def _raising_on_signals() -> Iterator[None]:
    def interrupt(number: int, frame: Any) -> None:
        raise Stopped(number)

    # Under nohup a hang-up is ignored, and must stay so.
    wanted = [number for number in _STOP_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_ranks(ranks: Sequence[Rank], poll_seconds: float, stop_seconds: float) -> dict[int, int]:
    """The exit codes, by local rank, of those that failed by themselves. No rank outlives this call."""
    processes: list[subprocess.Popen[bytes]] = []
    copiers: list[threading.Thread] = []
    stop_signal = signal.SIGTERM
    with _raising_on_signals():
        try:
            for rank in ranks:
                processes.append(_start(rank, copiers))
            while None in (codes := [process.poll() for process in processes]) and not any(codes):
                time.sleep(poll_seconds)
            return {place: code for place, code in enumerate(codes) if code}
        except Stopped as stopped:
            (stop_signal,) = stopped.args
            raise
        finally:
            _stop(processes, stop_signal, stop_seconds)
            for copier in copiers:
                copier.join(stop_seconds)

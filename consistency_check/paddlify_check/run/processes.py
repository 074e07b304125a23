"""Running the sides as child processes, and leaving none of them or their descendants behind."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Callable

from ..errors import CheckError

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl


def find_interpreter(given: str, option: str) -> str:
    found = shutil.which(given)
    if found is None:
        raise CheckError(f"there is no interpreter {given}; name one with {option}")
    # Links are kept: an environment's python is a link to one that knows nothing of the environment.
    return os.path.abspath(found)


def adopt_orphans() -> None:
    """A daemon that a side starts becomes our child when its parent goes, so `end_all` finds it."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))


def _children() -> list[int]:
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if int(Path(f"/proc/{entry}/stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(entry))
    return found


def end_all() -> None:
    while children := _children():
        for child in children:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


class Process:
    """Its output goes to `log`."""

    def __init__(
        self, command: Sequence[str], folder: Path, log: Path, variables: dict[str, str], keep: Sequence[int] = ()
    ) -> None:
        self.log = log
        self.timed_out = False
        with open(log, "wb") as output:
            try:
                self._child = subprocess.Popen(
                    command,
                    cwd=folder,
                    env={**os.environ, **variables},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=keep,
                    start_new_session=True,
                    preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
                )
            except OSError as error:
                raise CheckError(f"cannot start {command[0]}: {error.strerror}") from None

    @property
    def code(self) -> int | None:
        return self._child.poll()

    def expire(self) -> None:
        """A side answers SIGUSR1 with the stack of each thread."""
        self.timed_out = True
        self._child.send_signal(signal.SIGUSR1)
        time.sleep(0.5)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def output_tail(self, lines: int = 25) -> str:
        with open(self.log, "rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2**16))
            text = log.read().decode(errors="replace").partition("\nExtension modules:")[0]
        return "\n".join(line[:400] for line in text.strip().split("\n")[-lines:])


def wait_for(processes: Sequence[Process], timeout: float | None, tick: Callable[[], None]) -> None:
    deadline = None if timeout is None else time.monotonic() + timeout
    try:
        while running := [process for process in processes if process.code is None]:
            if deadline is not None and time.monotonic() > deadline:
                for process in running:
                    process.expire()
                return
            tick()
            time.sleep(0.03)
    finally:
        for process in processes:
            process.kill()
        end_all()

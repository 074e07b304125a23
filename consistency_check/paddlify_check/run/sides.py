"""One run of the original or of the converted program, and what became of it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import CheckError
from ..recording.folder import DESCRIPTION, Recording
from ..side.plan import Plan
from .options import Options
from .processes import LAUNCHER, Process, wait_for
from .progress import Progress

TITLES = {"torch": "the original", "paddle": "the converted program"}
_MISSING = {"torch": ("torch", "--torch-python"), "paddle": ("paddle", "--paddle-python")}


def environment(side: str, is_rerun: bool = False) -> dict[str, str]:
    variables = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"), "PYTHONUNBUFFERED": "1"}
    if side == "torch":
        # Compiled code would run unseen. The converted program runs it eagerly too.
        variables.update(PYTORCH_JIT="0", TORCHDYNAMO_DISABLE="1")
    if side == "torch" and is_rerun:
        # The runtime's `empty` gives zeros. This makes glibc do the same for torch's.
        variables["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"
    return variables


def _converted_paths(options: Options) -> dict[str, str]:
    """A PYTHONPATH that leads into the original has to lead the converted program into its own tree."""
    source, output = options.source, options.output
    if source is None or output is None or not os.environ.get("PYTHONPATH"):
        return {}

    def moved(entry: str) -> str:
        path = Path(entry).resolve()
        twin = output / path.relative_to(source) if os.path.isabs(entry) and path.is_relative_to(source) else None
        return str(twin) if twin is not None and twin.exists() else entry

    return {"PYTHONPATH": os.pathsep.join(map(moved, os.environ["PYTHONPATH"].split(os.pathsep)))}


class Side:
    """Starts as it is made. `plan` overrides what the options say."""

    def __init__(self, side: str, options: Options, folder: Path, **plan: Any) -> None:
        root = options.source if side == "torch" else options.output
        assert root is not None
        self.python = options.torch_python if side == "torch" else options.paddle_python
        self.folder = folder
        usual = Plan(side, str(root), options.command, str(folder), options.budget, options.seed, options.steps)
        usual.packages, usual.runtime = options.packages, options.runtime if side == "paddle" else ""
        usual.export = options.export
        usual.rtol, usual.atol = options.tolerances.rtol, options.tolerances.atol
        self.plan = dataclasses.replace(usual, **plan)
        folder.mkdir()
        folder.with_suffix(".plan").write_text(json.dumps(dataclasses.asdict(self.plan)))
        trace = self.plan.trace
        self.process = Process(
            [self.python, str(LAUNCHER), "side.start", str(folder.with_suffix(".plan"))],
            root,
            folder.with_suffix(".log"),
            {**environment(side, trace is not None), **(_converted_paths(options) if side == "paddle" else {})},
            [trace] if isinstance(trace, int) else [],
        )
        self._echoed = 0

    def _echo(self) -> None:
        with open(self.process.log, "rb") as log:
            log.seek(self._echoed)
            self._echoed += sys.stderr.buffer.write(log.read())
        sys.stderr.buffer.flush()

    def show(self, progress: Progress) -> None:
        if progress.echo:
            self._echo()
        steps = ""
        with contextlib.suppress(OSError):
            steps = self.folder.with_suffix(".progress").read_text()
        limit = f" of {self.plan.step_limit}" if self.plan.step_limit else ""
        progress.update(f"step {steps}{limit}" if steps else "")

    def recording(self, may_exit: bool = True) -> Recording:
        """Raises unless the program itself was reached, and the checker stayed sound.

        `may_exit` accepts a program that leaves through `os._exit(0)`.
        """
        title, (package, option) = TITLES[self.plan.side], _MISSING[self.plan.side]
        if not (self.folder / DESCRIPTION).exists():
            raise CheckError(f"{self.python} could not start {title}:\n{self.process.output_tail()}".rstrip(":\n"))
        recording = Recording(self.folder)
        run = recording.run
        if run.ending == "broken":
            raise CheckError(f"the checker failed while watching {title}:\n{run.error}")
        if run.error.rstrip().endswith(f"No module named '{package}'") and not run.framework:
            raise CheckError(f"{self.python} cannot import {package}; name an interpreter that can with {option}")
        if run.ending == "running" and self.process.code == 0 and may_exit:
            run.ending = "exited"
        elif run.ending in ("running", "failed"):
            run.error = self._failure(run.error)
        run.save(self.folder)
        return recording

    def _failure(self, traceback: str) -> str:
        code = self.process.code or 0
        if traceback:
            return f"raises an exception:\n{traceback.rstrip()}"
        if self.process.timed_out:
            how = "does not finish within the timeout"
        else:
            how = f"is killed by {signal.strsignal(-code)} (signal {-code})" if code < 0 else f"exits with code {code}"
        lines = [line for line in self.process.output_tail(60).split("\n") if "/paddlify_check/" not in line]
        return "\n".join([f"{how}. Its last output:", *(line for line in lines if "<frozen runpy>" not in line)][:41])


def finish(sides: Sequence[Side], timeout: float | None, progress: Progress) -> None:
    wait_for([side.process for side in sides], timeout, lambda: sides[-1].show(progress))
    sides[-1].show(progress)

"""Runs the examples of rules. Usage: launch.py side.examples REQUEST_FILE.

The framework is imported once. Each example then gets a forked copy of this process, so none sees another's state.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import runpy
import signal
import time
import traceback
from pathlib import Path
from typing import Any, Callable

import numpy as np

from ..recording.folder import Recording
from .objects import flatten
from .patching import AfterImport
from .plan import Plan
from .start import Program, prepare
from .statements.probes import probe

_DTYPES = ("float32", "float64", "int64")


def _inputs(api: Any, dtype: str) -> dict[str, Any]:
    """With both signs, a zero and a tie, which is where frameworks disagree."""
    cells = np.random.RandomState(1).standard_normal((3, 3, 3)) * 2
    cells[:, 0, 1], cells[:, 2, 2] = cells[:, 0, 0], 0
    return {name: api.tensor(each.astype(dtype), requires_grad=dtype != "int64") for name, each in zip("xyz", cells)}


def _run_with(program: Program, example: Any, dtype: str) -> tuple[dict[str, Any], Callable[[], dict[str, Any]]]:
    """The values to compare, and a function that gives the gradients."""
    framework = program.session.framework
    leaves = _inputs(framework.api, dtype)
    # Copies, which an example may write to.
    inputs = {name: leaf.clone() for name, leaf in leaves.items()}
    result = example(**inputs)
    values = flatten(framework, "the result", result)
    outputs = [value for value in {**values, **inputs}.values() if framework.is_tensor(value)]
    values.update(
        (f"{label}.requires_grad", x.requires_grad) for label, x in list(values.items()) if framework.is_tensor(x)
    )
    if isinstance(result, framework.api.dtype):
        values[f"the dtype {str(result).rpartition('.')[2]}"] = True
    return {**values, **inputs}, functools.partial(probe, framework, outputs, leaves)


def _run_example(plan: Plan) -> None:
    """Paddle is asked for just what torch could do: its dtypes, and its gradients."""
    program = prepare(plan)
    session, on_torch = program.session, plan.side == "torch"
    assert program.observer is not None
    done_by_torch = set() if on_torch else {event.name for event in Recording(Path(plan.references[0])).read("events")}
    try:
        session.project.name_of(script := os.path.join(plan.root, plan.command[0]))
        example = runpy.run_path(script)["example"]
        for dtype in _DTYPES if on_torch else [dtype for dtype in _DTYPES if dtype in done_by_torch]:
            program.seed()
            try:
                values, differentiate = _run_with(program, example, dtype)
            except Exception:
                if not on_torch or dtype == _DTYPES[0]:
                    raise
                continue
            with session.working():
                program.observer.emit(session.event("result", dtype, None), values)
                name = f"differentiated {dtype}"
                gradients = differentiate() if dtype != "int64" and (on_torch or name in done_by_torch) else {}
                if gradients or name in done_by_torch:
                    program.observer.emit(session.event("result", name, None), gradients)
        session.stop("finished")
    except Exception:
        session.run.error = traceback.format_exc(limit=-2)
        session.stop("failed")


def _wait(child: int, seconds: float, log: Path) -> None:
    deadline = time.monotonic() + seconds
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            log.write_text(f"it does not finish within {seconds:g} seconds")
            os.kill(child, signal.SIGKILL)
        time.sleep(0.005)
    if os.WIFSIGNALED(ended[1]):
        with open(log, "a") as text:
            print(f"\nkilled by signal {os.WTERMSIG(ended[1])}", file=text)


def main(arguments: list[str]) -> int:
    request = json.loads(Path(arguments[0]).read_bytes())
    plans = [Plan(**plan) for plan in request["plans"]]
    name = "torch" if plans[0].side == "torch" else "paddlify_rt"
    AfterImport(name, lambda _: None, plans[0].runtime)
    for module in ("nn.functional", "optim"):
        importlib.import_module(f"{name}.{module}")
    # torch's autograd would import this in every child, which takes longer than the example.
    with contextlib.suppress(ImportError):
        importlib.import_module(f"{name}.fx.experimental.symbolic_shapes")
    for plan in plans:
        os.mkdir(plan.folder)
        log = Path(plan.folder).with_suffix(".log")
        if (child := os.fork()) == 0:
            with contextlib.suppress(BaseException), open(log, "ab") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                _run_example(plan)
            os._exit(1)
        _wait(child, request["timeout"], log)
    return 0

"""Replay converted trials. Runs where Paddle is installed and torch is not.

Usage: python -m conformance.paddle_side CONVERTED WORK PART PARTS. Takes each `N.trials` of WORK for which N modulo
PARTS is PART, and writes `N.faults`.
"""

import functools
import importlib
import sys
import traceback
import warnings
from pathlib import Path

from conformance import judge, trials
from conformance.isolation import Death, isolated


def _complaint(error):
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "paddlify_rt" in frame.filename] or frames
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    # Paddle puts its C++ stack before the message.
    summary = lines[lines.index("Error Message Summary:") + 2] if "Error Message Summary:" in lines else lines[0]
    if type(error).__name__ == "UnsupportedError":
        return "refused", summary
    stage = "in backward, " * any(frame.name.endswith("_derivatives") for frame in frames)
    return "error", f"{stage}{type(error).__name__}: {summary[:240]} at {Path(own[-1].filename).name}:{own[-1].lineno}"


def _replay(observe, module, job):
    index, trial = job
    try:
        seen = observe(trial, importlib.import_module(module).CALLS[index], "gradient" in trial.expected)
    except Exception as error:
        return _complaint(error)
    return judge.fault(trial, seen)


def main():
    work, part, parts = Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
    sys.path.insert(0, sys.argv[1])
    observe = importlib.import_module("observe").observe
    warnings.simplefilter("ignore")
    for path in sorted(work.glob("*.trials")):
        if int(path.stem) % parts == part:
            jobs = list(enumerate(trials.load(path)))
            faults = isolated(functools.partial(_replay, observe, f"calls_{path.stem}"), jobs)
            faults = [("crash", str(fault)) if isinstance(fault, Death) else fault for fault in faults]
            trials.store(path.with_suffix(".faults"), faults)


if __name__ == "__main__":
    main()

"""Runs the cases of one program, each in a fork of its own, so that a crash or a hang loses only that case.

Usage: runner.py PROGRAM PLAN [RESULTS JOBS]. Without RESULTS it writes the program's plan: {case: arguments}.
A program's `run(**arguments)` yields (stage, thunk).
"""

import faulthandler
import importlib
import json
import os
import pickle
import signal
import sys
import tempfile
from pathlib import Path

import record

import support

SECONDS_PER_CASE = 300


def run_case(program, arguments, path):
    with open(path, "wb", buffering=0) as results, tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        signal.alarm(SECONDS_PER_CASE)
        support.reseed()
        stages = []
        failure = record.attempt(lambda: stages.extend(program.run(**arguments)))
        if failure[0] == "error":
            pickle.dump(("set-up", failure), results)
        for stage, thunk in stages:
            pickle.dump((stage, record.attempt(thunk)), results)


def finish_one(running):
    process, status = os.wait()
    path = running.pop(process)
    if status != 0:
        with open(path, "ab") as results:
            pickle.dump(("crash", ("error", f"the process ended with wait status {status}")), results)
    path.rename(path.with_suffix(".pickle"))


def main():
    faulthandler.enable()
    program, plan = importlib.import_module(sys.argv[1]), Path(sys.argv[2])
    if len(sys.argv) == 3:
        plan.write_text(json.dumps(program.plan(), indent=1))
        return
    folder, jobs, running = Path(sys.argv[3]).resolve(), int(sys.argv[4]), {}
    for case, arguments in json.loads(plan.read_text()).items():
        if len(running) == jobs:
            finish_one(running)
        path = folder / f"{case}.partial"
        if (process := os.fork()) == 0:
            try:
                run_case(program, arguments, path)
            finally:
                os._exit(0 if sys.exception() is None else 1)
        running[process] = path
    while running:
        finish_one(running)


if __name__ == "__main__":
    main()

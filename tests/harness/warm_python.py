"""Run scripts in forks of an interpreter that has imported its framework, which takes longer than most tests do."""

import atexit
import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SECONDS_PER_JOB = 900
# torch imports its compiler at the first optimizer step.
PRELOADED = {"torch": ("torch", "torch._dynamo")}
# What is read as an interpreter or its framework starts, and so cannot be changed in a fork.
START_UP_VARIABLES = (
    *("GLIBC_TUNABLES", "OMP_NUM_THREADS", "PYTHONHASHSEED", "PYTHONPATH", "PYTHONUNBUFFERED"),
    *("PYTORCH_JIT", "TORCHDYNAMO_DISABLE"),
)


@functools.cache
def _folder():
    folder = tempfile.mkdtemp(prefix="warm-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@functools.cache
def _server(python, module, variables):
    """Its address, its start-up variables, and the process, which lives as long as the cache does."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **dict(variables)}
    address = f"{tempfile.mkdtemp(dir=_folder())}/socket"
    command = [python, HERE / "warm_server.py", address, *PRELOADED.get(module, [module])]
    server = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert b"ready\n" in server.stdout, f"{python} could not import {module}"
    return address, {name: environment.get(name) for name in START_UP_VARIABLES}, server


def interpreter(python, module, *variable_sets):
    """An executable to use in place of `python`. It is warm when it is started with one of these sets of variables."""
    servers = [_server(python, module, tuple(variables.items()))[:2] for variables in variable_sets]
    folder = Path(tempfile.mkdtemp(dir=_folder()))
    settings, executable = folder / "settings.json", folder / "python"
    settings.write_text(json.dumps({"python": str(python), "variables": START_UP_VARIABLES, "servers": servers}))
    client = shlex.join(map(str, [sys.executable, "-I", "-S", HERE / "warm_client.py", settings]))
    executable.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    executable.chmod(0o700)
    return executable


def run(python, module, arguments, cwd):
    """Return the script's exit status, and what it printed."""
    command = [interpreter(python, module, {}), *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=cwd, env=environment, timeout=SECONDS_PER_JOB, **pipes)
    return done.returncode, done.stdout.decode(errors="replace")

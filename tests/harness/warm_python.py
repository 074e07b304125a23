"""Run scripts in forks of an interpreter that has imported its framework, which takes longer than most tests do.

As a script: warm_python.py MODULE. It reads one job from each line, and answers with the job's exit status.
"""

import functools
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SECONDS_PER_JOB = 900


@functools.cache
def _server(python, module):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([python, __file__, module], env={**os.environ, "OMP_NUM_THREADS": "1"}, text=True, **pipes)


def run(python, module, arguments, cwd):
    """Return the script's exit status, and what it printed."""
    server = _server(python, module)
    with tempfile.NamedTemporaryFile() as output:
        print(json.dumps([list(map(str, arguments)), str(cwd), output.name]), file=server.stdin, flush=True)
        answer = server.stdout.readline()
        assert answer, f"{python} could not import {module}"
        return int(answer), Path(output.name).read_text(errors="replace")


def _become(arguments, cwd, output):
    signal.alarm(SECONDS_PER_JOB)
    os.chdir(cwd)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    importlib.import_module(sys.argv[1])
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            answers.close()
            return _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)


if __name__ == "__main__":
    main()

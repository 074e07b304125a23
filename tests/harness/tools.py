"""The converter and the two interpreters that the tests drive."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PADDLIFY = Path(os.environ.get("PADDLIFY", ROOT / "build/bin/paddlify"))
TORCH_PYTHON = Path(os.environ.get("PADDLIFY_TORCH_PYTHON", ROOT / ".envs/torch/bin/python"))
PADDLE_PYTHON = Path(sys.executable)


def run(command, cwd=None, accept=(0,), timeout=900):
    """Run a command on one thread and return its output; fail with everything it printed."""
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    if accept is not None:
        assert done.returncode in accept, f"{command} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def convert(source, output, *options, accept=(0,)):
    return run([PADDLIFY, "convert", source, "-o", output, *options], accept=accept)

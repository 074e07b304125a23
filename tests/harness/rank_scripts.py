"""Run a whole script on two loopback ranks of torch, and its conversion on Paddle, and read the losses it prints."""

import shutil

import numpy as np

from harness import ranks, tools, warm_python

LAUNCHER = tools.ROOT / "tests/distributed/programs/fork_ranks.py"


def _losses(python, framework, script):
    status, output = warm_python.run(python, framework, [LAUNCHER, script], script.parent)
    assert status == 0, output
    return np.array([line.split()[1:] for line in output.splitlines() if line.startswith("losses:")], float)


def printed_losses(script, folder):
    """torch's and Paddle's, with a row for each line that starts with `losses:`. The conversion must flag nothing."""
    source, output = folder / "source", folder / "converted"
    source.mkdir()
    shutil.copy(script, source)
    tools.convert(source, output)
    expected = ranks.cached([script, LAUNCHER], lambda: _losses(tools.TORCH_PYTHON, "torch", source / script.name))
    return expected, _losses(tools.PADDLE_PYTHON, "paddlify_rt", output / script.name)

"""Run the cases of a project with C++ sources on torch, and those of its conversion on Paddle."""

import os
import shutil
from unittest import mock

from harness import tools, twins

FIXTURES = tools.ROOT / "tests/extensions/fixtures"
# torch's builds take minutes, so they are kept.
BUILDS = tools.ROOT / "build/extensions"


def convert(source, output, *options, accept=(0,)):
    return tools.convert(source, output, "--python", tools.TORCH_PYTHON, *options, accept=accept)


def staged(name, folder):
    """A copy of a fixture, with what the recorder imports."""
    shutil.copytree(FIXTURES / name, folder / name, dirs_exist_ok=True)
    shutil.copy2(twins.SUPPORT, folder / name)
    return folder / name


def build_variables(folder):
    return mock.patch.dict(os.environ, {"TORCH_EXTENSIONS_DIR": str(folder), "TORCH_CUDA_ARCH_LIST": "7.5"})


class Sides(twins.Twins):
    """The results of the cases in `original` on torch, and of those in `converted` on Paddle."""

    def __init__(self, original, converted, paddle_python=tools.PADDLE_PYTHON):
        names = twins.case_names(original)
        self.expected = twins.record(tools.TORCH_PYTHON, "torch", original, names)
        self.actual = twins.record(paddle_python, "paddlify_rt", converted, names)

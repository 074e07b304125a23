import importlib.util

import pytest

from harness import tools


def pytest_sessionstart(session):
    if importlib.util.find_spec("torch") is not None:
        raise pytest.UsageError("run the tests with an interpreter that has Paddle and cannot import torch")


@pytest.fixture(scope="session")
def torch_python():
    return str(tools.TORCH_PYTHON)

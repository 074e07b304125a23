"""Programs on the kinds of fault that people report, each with the JSON that it printed on torch."""

import json
from pathlib import Path

import pytest

from harness import tools, warm_python

RECORDED = Path(__file__).parent / "recorded"
pytestmark = pytest.mark.xdist_group("recorded")


def agrees(expected, actual):
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, dict):
        return expected.keys() == actual.keys() and all(agrees(expected[key], actual[key]) for key in expected)
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(agrees, expected, actual))
    if isinstance(expected, float):
        return abs(expected - actual) <= 1e-3 * max(abs(expected), abs(actual)) + 1e-5
    return expected == actual


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    output = tmp_path_factory.mktemp("recorded") / "converted"
    tools.convert(RECORDED, output)
    return output


@pytest.mark.parametrize("name", sorted(path.stem for path in RECORDED.glob("*.py")))
def test_prints_what_torch_printed(converted, name):
    python = warm_python.interpreter(tools.PADDLE_PYTHON, "paddlify_rt", {})
    printed = json.loads(tools.run([python, converted / f"{name}.py"]).stdout)
    expected = json.loads((RECORDED / f"{name}.json").read_text())
    assert agrees(expected, printed), f"printed {printed}\ntorch   {expected}"

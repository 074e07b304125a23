"""The runtime's operators stand in for torchvision's compiled ones."""

from pathlib import Path

import pytest

from harness import twins

CASES = Path(__file__).parent / "cases/vision_operators.py"
pytestmark = pytest.mark.xdist_group("vision_operators")


@pytest.fixture(scope="module")
def results(tmp_path_factory, torch_python):
    options = ("--with", "torchvision", "--python", torch_python)
    return twins.Twins(CASES, tmp_path_factory.mktemp("operators"), options=options)


@pytest.mark.parametrize("case", twins.case_names(CASES))
def test_matches_torch(results, case):
    results.check(case)

"""A converted torchvision prepares the images that the original does, from the same seed."""

import sys
from pathlib import Path

import pytest

from harness import compare, tools, twins

CASES = Path(__file__).parent / "cases/vision_transforms.py"
# A known exception: a pixel that falls halfway between two grey levels is rounded by the last bit of a float32 grid.
ROUNDS_TIES_DIFFERENTLY = "case_bilinear_warps_of_bytes"
pytestmark = pytest.mark.xdist_group("vision_transforms")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("transforms")


@pytest.fixture(scope="module")
def results(folder, torch_python):
    return twins.Twins(CASES, folder, options=("--with", "torchvision", "--python", torch_python))


@pytest.mark.parametrize("case", [case for case in twins.case_names(CASES) if case != ROUNDS_TIES_DIFFERENTLY])
def test_matches_torch(results, case):
    results.check(case)


def test_bilinear_warps_of_bytes_are_within_one_grey_level(results):
    results.check(ROUNDS_TIES_DIFFERENTLY, {**compare.TOLERANCES, "uint8": (0, 1)})


def test_compiled_operators_fail_when_reached(results, folder):
    program = "import paddlify_rt as rt, torchvision; print('imported')\n"
    program += "torchvision.ops.nms(rt.ones(1, 4), rt.ones(1), 0.5)"
    done = tools.run([sys.executable, "-c", program], cwd=folder / "converted", accept=(1,))
    assert done.stdout.strip() == "imported"
    assert "Couldn't load custom C++ ops" in done.stderr

"""A converted torchvision prepares the images that the original does, from the same seed."""

from pathlib import Path

import pytest

from harness import compare, twins

CASES = Path(__file__).parent / "cases/vision_transforms.py"
# A known exception: a pixel that falls halfway between two grey levels is rounded by the last bit of a float32 grid.
ROUNDS_TIES_DIFFERENTLY = "case_bilinear_warps_of_bytes"
pytestmark = pytest.mark.xdist_group("vision_transforms")


@pytest.fixture(scope="module")
def results(tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("transforms")
    return twins.Twins(CASES, folder, options=("--with", "torchvision", "--python", torch_python))


@pytest.mark.parametrize("case", [case for case in twins.case_names(CASES) if case != ROUNDS_TIES_DIFFERENTLY])
def test_matches_torch(results, case):
    results.check(case)


def test_bilinear_warps_of_bytes_are_within_one_grey_level(results):
    results.check(ROUNDS_TIES_DIFFERENTLY, {**compare.TOLERANCES, "uint8": (0, 1)})

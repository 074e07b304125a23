"""A converted timm downloads its published weights, and classifies and trains as the original does."""

from pathlib import Path

import pytest

from harness import twins

CASES = Path(__file__).parent / "cases/timm_pretrained.py"
pytestmark = pytest.mark.xdist_group("timm_pretrained")


@pytest.fixture(scope="module")
def results(tmp_path_factory, torch_python):
    options = ("--with", "timm,torchvision", "--python", torch_python)
    return twins.Twins(CASES, tmp_path_factory.mktemp("timm"), options=options)


def test_logits_agree_to_an_absolute_1e_4(results):
    results.check("case_logits", {"float32": (0, 1e-4)})


def test_timms_optimizers_take_the_same_steps(results):
    results.check("case_optimizers")

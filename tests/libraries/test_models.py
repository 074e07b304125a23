"""Models of real libraries, converted with --with, train as they do on torch."""

from pathlib import Path

import pytest

from harness import compare, tools, twins

CASES = Path(__file__).parent / "cases"
TOLERANCES = {**compare.TOLERANCES, "float32": (1e-3, 1e-5), "float64": (1e-3, 1e-8)}
RESEARCH = "vit_pytorch,x_transformers,vector_quantize_pytorch,torchdiffeq,torch_einops_utils,assoc_scan,torchvision"
# The other families take minutes or gigabytes each; scripts/sweep_models.sh runs them.
QUICK_FAMILIES = ("case_resnet18_exported", "case_resnet18", "case_mobilenet_v3_small")


def check(path, case, packages, folder):
    options = ("--with", packages, "--python", tools.TORCH_PYTHON)
    twins.Twins(path, folder, [case], options).check(case, TOLERANCES)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=() if case in QUICK_FAMILIES else pytest.mark.sweep)
        for case in twins.case_names(CASES / "torchvision_models.py")
    ],
)
def test_torchvision(case, tmp_path):
    check(CASES / "torchvision_models.py", case, "torchvision", tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("case", twins.case_names(CASES / "research_models.py"))
def test_research_library(case, tmp_path):
    check(CASES / "research_models.py", case, RESEARCH, tmp_path)

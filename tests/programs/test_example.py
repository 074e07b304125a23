"""The bundled example: the same seed gives the same run."""

import re

import numpy as np

from harness import tools

EXAMPLE = tools.ROOT / "examples/shapes_classifier"


def printed(python, folder):
    text = tools.run([python, "-B", folder / "train.py"]).stdout
    return [np.array(re.findall(rf"{name} (\S+)", text), float) for name in ("loss", "accuracy")]


def test_prints_torchs_losses_for_50_steps(tmp_path):
    tools.convert(EXAMPLE, tmp_path / "converted")
    expected_losses, expected_accuracies = printed(tools.TORCH_PYTHON, EXAMPLE)
    losses, accuracies = printed(tools.PADDLE_PYTHON, tmp_path / "converted")
    assert len(expected_losses) == 50
    assert expected_losses[-1] < expected_losses[0] / 2
    np.testing.assert_allclose(losses, expected_losses, rtol=0, atol=1e-4)
    np.testing.assert_array_equal(accuracies, expected_accuracies)

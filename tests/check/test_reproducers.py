"""A reproducer shows the fault with neither the project nor paddlify check."""

import shutil

import pytest

from harness import checking, tools
from harness.checking import Pair

pytestmark = pytest.mark.xdist_group("check-reproducers")
PROGRAM = """
    import torch
    import torch.nn.functional as F

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.scale = torch.nn.Linear(4, 4), 3.0
            self.norm = torch.nn.LayerNorm(4, eps=1e-5)

        def forward(self, x):
            h = F.softmax(self.fc(x) * self.scale, dim=1)
            return self.norm(h * h.mean(0))

    net = Net()
    optimizer = torch.optim.Adam(net.parameters(), eps=1e-8)
    for _ in range(2):
        (net(torch.randn(4, 4)) * torch.rand(4)).sum().backward()
        optimizer.step()
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    pair = Pair(tmp_path_factory.mktemp("reproducers"), PROGRAM)
    checking.check("src", "--record", "recording", *checking.TORCH, command=["main.py"], status=0, cwd=pair.folder)
    return pair


@pytest.mark.parametrize(
    ("right", "wrong", "repair"),
    [
        ("dim=1", "dim=0", ("dim=0", "dim=1")),
        ("eps=1e-5", "eps=1e-2", ("eps=0.01", "eps=1e-5")),
        pytest.param("eps=1e-8", "eps=1e-1", ("'eps': 0.1", "'eps': 1e-8"), marks=pytest.mark.sweep),
        pytest.param("h.mean(0)", "h.mean(1)", ("h.mean(1)", "h.mean(0)"), marks=pytest.mark.sweep),
        pytest.param(
            "fc(x) * self.scale", "fc(x).detach() * self.scale", ("(x).detach()", "(x)"), marks=pytest.mark.sweep
        ),
    ],
    ids=["statement", "layer", "optimizer", "argument", "gradient"],
)
def test_it_fails_until_it_is_repaired(pair, tmp_path, right, wrong, repair):
    output, script = shutil.copytree(pair.out, tmp_path / "out"), tmp_path / "alone/reproduce.py"
    checking.replace(output / "main.py", right, wrong)
    # One of them runs beside torch, which then confirms the reproducer too.
    sides = (
        (pair.src, output, *checking.TORCH) if "detach" in wrong else (output, "--against", pair.folder / "recording")
    )
    case = checking.check(*sides, "--reproducer", script.parent, command=["main.py"], status=1)
    assert f"{script} reproduces it." in case["notes"]
    shutil.rmtree(output)
    assert "Mismatched elements" in tools.run([tools.PADDLE_PYTHON, script], accept=(1,)).stderr
    checking.replace(script, *repair)
    assert "Paddle gives torch's result" in tools.run([tools.PADDLE_PYTHON, script]).stdout

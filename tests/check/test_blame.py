"""Faults that show far from their line, and edits by hand that are no fault."""

import shutil

import pytest

from harness import checking
from harness.checking import Pair

pytestmark = pytest.mark.xdist_group("check-blame")
PROGRAM = """
    import argparse
    import numpy as np
    import torch
    from torch.utils.data import DataLoader

    DECAY = 0.95

    class Trainer:
        def __init__(self, scale):
            self.loader = DataLoader(torch.randn(8, 3), batch_size=4, shuffle=True)
            self.first, self.second = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
            self.second.weight = self.first.weight
            self.scale, self.state = scale, np.ones(3, "float32")

        def observe(self):
            self.state = self.state * 0.5 + self.state.sum()
            return torch.from_numpy(self.state)

        def run(self):
            for batch in self.loader:
                h = self.first(torch.sin(batch) * self.scale)
                h = DECAY * self.second(h) + self.observe()
                column = h[:, :1].squeeze(1)
                column += 1
                (column @ torch.ones(4)).backward()

    if __name__ == "__main__":
        parser = argparse.ArgumentParser()
        parser.add_argument("--scale", default=2.5)
        Trainer(parser.parse_args().scale).run()
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    pair = Pair(tmp_path_factory.mktemp("blame"), PROGRAM)
    checking.check("src", "--record", "recording", *checking.TORCH, command=["main.py"], status=0, cwd=pair.folder)
    return pair


def check_edited(pair, folder, old, new, status):
    output = shutil.copytree(pair.out, folder / "out")
    line = checking.replace(output / "main.py", old, new)
    arguments = (output, "--against", pair.folder / "recording", "--deep")
    return line, checking.check(*arguments, command=["main.py"], status=status)


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ("DECAY = 0.95", "DECAY = 1 - 0.1", []),
        ("default=2.5", "default=3.5", []),
        ("shuffle=True", "shuffle=False", ["torch.utils.data.DataLoader", "torch.randn"]),
        ("= self.first.weight", "= rt.nn.Parameter(self.first.weight.detach().clone())", []),
        ("self.state.sum()", "self.state.max()", []),
        (".squeeze(1)", ".squeeze(0)", []),
    ],
    ids=["constant", "command line default", "loader", "untied weights", "NumPy", "crash further on"],
)
def test_the_cause_is_blamed(pair, tmp_path, old, new, rules):
    line, case = check_edited(pair, tmp_path, old, new, status=1)
    finding = case["finding"]
    assert (case["verdict"], finding["converted"]["line"], finding["rules"]) == ("fault", line, rules), str(finding)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("h = self.first(paddle.sin(batch) * self.scale)", "h = paddle.sin(batch) * self.scale\n{0}h = self.first(h)"),
        ("h = DECAY * self.second(h) + self.observe()", "h = DECAY * self.second(h)\n{0}h = h + self.observe()"),
        ("column = h[:, :1].squeeze(1)", "part = h[:, :1]\n{0}column = part.squeeze(1)"),
    ],
)
def test_a_statement_split_in_two_is_no_fault(pair, tmp_path, old, new):
    assert check_edited(pair, tmp_path, old, new.format(" " * 12), status=0)[1]["verdict"] == "match"

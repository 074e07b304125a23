"""Recording on one machine and comparing on another."""

import json
import shutil
from pathlib import Path

import pytest

from harness import checking
from harness.checking import Pair

pytestmark = pytest.mark.xdist_group("check-recordings")
PROGRAM = """
    import torch
    layer = torch.nn.Linear(100, 100)
    for step in range(30):
        x = torch.randn(200, 100)
        y = layer(x)
        y.tanh().mean().backward()
"""
STORED = Path(__file__).parent / "fixtures/version_1"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir() if path.name != "recording.json")


def record(pair, name, *options):
    arguments = ("src", "--record", name, *checking.TORCH, *options)
    checking.check(*arguments, command=["main.py"], status=0, cwd=pair.folder)
    return pair.folder / name


def against(output, recording, *options, status=0):
    return checking.check(output, "--against", recording, *options, command=["main.py"], status=status)


def compare(first, second, status):
    return checking.check("--compare", first, second, command=[], status=status)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return Pair(tmp_path_factory.mktemp("recordings"), PROGRAM)


@pytest.fixture(scope="module")
def small(pair):
    return record(pair, "small", "--budget", "4M", "--seed", "7")


def test_a_budget_is_kept_and_sampling_is_said(pair, small, tmp_path):
    case = against(pair.out, small, "--budget", "1M", "--record", tmp_path / "paddle")
    assert size_of(small) <= 4 * 2**20 and size_of(tmp_path / "paddle") <= 2**20
    assert (case["verdict"], case["compared"]["steps"]) == ("match", 30)
    assert 0 < case["compared"]["sampled_tensors"] < case["compared"]["tensors"]
    assert "were compared by a sample" in case["notes"][0]
    assert compare(small, tmp_path / "paddle", status=0)["compared"] == case["compared"]
    assert "recorded on paddle" in compare(tmp_path / "paddle", small, status=2)["summary"]


def test_one_nan_outside_the_sample_is_caught_though_the_trace_has_ended(pair, small, tmp_path):
    output = shutil.copytree(pair.out, tmp_path / "out")
    checking.replace(output / "main.py", "    y = layer", "    if step == 25: x[17, 3] = float('nan')\n    y = layer")
    case = against(output, small, status=1)
    assert case["verdict"] == "undecided" and "where the trace ends" in case["summary"]
    assert (case["finding"]["step"], case["finding"]["difference"]["kind"]) == (26, "nan")


def test_a_small_gradient_error_after_the_recorded_probes_is_not_put_down_to_rounding(pair, small, tmp_path):
    output = shutil.copytree(pair.out, tmp_path / "out")
    hook = "y = layer(x); y.register_hook(lambda grad: grad * (1.005 if step == 2 else 1))"
    checking.replace(output / "main.py", "y = layer(x)", hook)
    case = against(output, small, status=1)
    assert (case["verdict"], case["finding"]["step"]) == ("fault", 3)


def test_a_run_that_outlasts_the_budget_says_where_it_stopped(tmp_path):
    case = Pair(tmp_path, PROGRAM.replace("range(30)", "range(10**9)")).check("--budget", "256K")
    assert f"The budget ran out in step {case['compared']['steps'] + 1}" in " ".join(case["notes"])


def test_recordings_of_version_1_still_open():
    case = compare(STORED / "torch", STORED / "paddle", status=1)
    assert (case["verdict"], case["compared"]["steps"]) == ("undecided", 2)
    assert (case["finding"]["module"], case["finding"]["original"]["line"]) == ("Linear", 5)


def edit_description(**changes):
    return lambda data: json.dumps({**json.loads(data), **changes}).encode()


@pytest.mark.parametrize(
    ("name", "damage", "expected"),
    [
        ("events", lambda data: data[:-5], "events should have"),
        ("events", lambda data: data.replace(b"float32", b"object8"), "events is damaged"),
        ("events", lambda data: b"\xff" * len(data), "events is damaged"),
        ("recording.json", lambda data: data[:50], "recording.json cannot be read"),
        ("recording.json", edit_description(version=2), "has version 2"),
        ("recording.json", edit_description(steps="many"), "steps has the wrong type"),
        ("recording.json", edit_description(files={"a.py": 3}), "recording.json is damaged"),
    ],
)
def test_a_damaged_recording_is_named(tmp_path, name, damage, expected):
    path = shutil.copytree(STORED / "torch", tmp_path / "torch") / name
    path.write_bytes(damage(path.read_bytes()))
    assert expected in compare(tmp_path / "torch", STORED / "paddle", status=2)["summary"]

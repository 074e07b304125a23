"""Commands, verdicts, and what happens when a side goes wrong."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from harness import checking, tools
from harness.checking import Pair

# No optimizer, whose import takes torch longer than all the rest.
TRAINING = """
    import torch
    model = torch.nn.Linear(3, 2)
    while True:
        loss = model(torch.randn(4, 3)).square().mean()
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.1 * parameter.grad
        model.zero_grad()
        print("loss", loss.item())
"""
DAEMON = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
open("pids.tmp", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.tmp", "pids")
def stuck():
    time.sleep(600)
stuck()
"""


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def survivors(folder):
    return [pid for pid in (folder / "pids").read_text().split() if Path(f"/proc/{pid}").exists()]


def test_steps_stops_an_endless_run_and_neither_tree_changes(tmp_path):
    pair = Pair(tmp_path, {"main.py": "import training", "training.py": TRAINING})
    before = files_of(tmp_path)
    case = pair.check("--steps", "3", command=["python", "src/main.py"], cold=True)
    assert (case["verdict"], case["compared"]["steps"], case["compared"]["printed_numbers"]) == ("match", 3, 3)
    assert [step for step, _ in case["losses"]["converted"]["training.py:5"]] == [1, 2, 3]
    assert files_of(tmp_path) == before


def test_a_module_with_arguments_workers_and_a_bundled_runtime(tmp_path):
    program = """
        import random, sys
        import numpy, torch
        from torch.utils.data import DataLoader

        class Noise:
            def __len__(self):
                return 4
            def __getitem__(self, at):
                return torch.rand(3) + random.random() + float(numpy.random.rand())

        if __name__ == "__main__":
            layer = torch.nn.Linear(3, int(sys.argv[2]))
            for batch in DataLoader(Noise(), 2, shuffle=True, num_workers=2):
                print(layer(batch).shape[1], random.random(), hash("text"))
    """
    pair = Pair(tmp_path, {"tool/__init__.py": "", "tool/run.py": program}, "--bundle")
    case = pair.check(command=["-m", "tool.run", "--steps", "5"], cold=True)
    assert (case["verdict"], case["compared"]["module_calls"], case["compared"]["printed_numbers"]) == ("match", 2, 6)


def test_each_side_imports_its_own_tree_and_a_leftover_torch_is_said(tmp_path, monkeypatch):
    model = "import torch\ntorch.nn.Linear(2, 2)(torch.ones(2))"
    pair = Pair(tmp_path, {"main.py": "import model", "lib/model.py": model})
    monkeypatch.setenv("PYTHONPATH", str(pair.src / "lib"))
    (pair.out / "lib/torch.py").touch()
    pair.mutate("import model", "import model, torch")
    case = pair.check(cold=True)
    assert case["compared"]["module_calls"] == 1 and "imported torch" in case["notes"][0]


@pytest.mark.sweep
def test_the_noise_of_a_fitted_loss_and_of_a_cancelled_sum_is_no_fault(tmp_path):
    program = """
        import torch
        labels, spread = torch.arange(8), torch.nn.Linear(8, 1000, bias=False)
        torch.nn.init.zeros_(spread.weight).data[:8] = torch.eye(8) * 0.12
        for _ in range(3):
            logits = spread(torch.eye(8) * 100) + torch.randn(8, 1000)
            loss = torch.nn.functional.cross_entropy(logits, labels)
            (loss + torch.nn.CrossEntropyLoss()(logits + torch.eye(8, 1000), labels)).backward()
            rows = logits.detach().exp().softmax(0)
            error = rows.sum(0) - 1
            steps = error / 1e-6
    """
    assert Pair(tmp_path, program).check("--deep")["verdict"] == "drift"


@pytest.mark.sweep
def test_pytest_names_the_line_behind_a_test_that_fails_on_paddle(tmp_path):
    tests = """
        import torch
        from maths import spread
        def test_spread():
            assert spread(torch.tensor([1.0, 3.0])) == 2
        def test_loose():
            assert spread(torch.rand(3)) > 0
        def test_fails_everywhere():
            assert torch.nn.Linear(2, 2)(torch.ones(2)).sum() == 100
    """
    pair = Pair(tmp_path, {"maths.py": "def spread(x):\n    return x.var()\n", "test_maths.py": tests})
    case = pair.check(command=["pytest", "-q"])
    assert (case["verdict"], case["compared"]["tests"]) == ("match", 3)
    assert "Some tests fail on torch too." in case["notes"]
    pair.mutate("var()", "var() * 1.5", "maths.py")
    assert pair.check(command=["pytest", "-q", "-k", "loose or everywhere"], status=1)["verdict"] == "fault"
    pair.mutate("var() * 1.5", "var(unbiased=False)", "maths.py")
    finding = pair.check(command=["pytest", "-q"], status=1)["finding"]
    assert finding["original"] == {"path": "src/maths.py", "line": 2, "code": "    return x.var()"}
    assert (finding["difference"]["expected"], finding["difference"]["actual"]) == ("2.0", "1.0")


@pytest.mark.sweep
def test_draws_that_the_stream_cannot_match_are_replayed_and_said(tmp_path):
    program = """
        import torch
        layer, x = torch.nn.Linear(5, 5), torch.randn(4, 5, 6)
        for _ in range(2):
            permuted = x.transpose(1, 2).relu()
            kept = torch.nn.functional.dropout(permuted, 0.5)
            noise = torch.randn_like(permuted)
            layer(kept + noise + torch.rand(5)).sum().backward()
    """
    pair = Pair(tmp_path, program)
    case = pair.check()
    assert case["verdict"] == "match"
    assert "Replayed 4 random draws from torch, at main.py:5, main.py:6." in case["notes"][0]
    line = pair.mutate("0.5", "0.4")
    assert pair.check(status=1)["finding"]["converted"]["line"] == line


def test_magnified_rounding_is_drift_and_strict_fails_it(tmp_path):
    program = """
        import time, torch
        x, spare, started = torch.randn(200, 200), torch.empty(5000), time.time()
        for _ in range(40):
            x = torch.sin(x @ x.T)
        print(x[0, 0].item(), torch.tensor(time.time() - started))
    """
    case = Pair(tmp_path, program).check("--strict", status=1)
    assert (case["verdict"], case["passed"]) == ("drift", False)
    assert case["compared"]["statements"] > 40


def test_a_fault_inside_the_runtime_is_traced_to_the_call_and_its_rule(tmp_path):
    program = """
        import torch
        norm = torch.nn.BatchNorm1d(3)
        for _ in range(2):
            y = norm(torch.randn(4, 3))
    """
    pair = Pair(tmp_path, program, "--bundle")
    with open(pair.out / "_paddlify/paddlify_rt/nn/__init__.py", "a") as runtime:
        runtime.write(
            "_right = BatchNorm1d.forward\n"
            "def _biased(self, x):\n"
            "    y = _right(self, x)\n"
            "    self.running_var.sub_(0.1 * x.var(0) / len(x))\n"
            "    return y\n"
            "BatchNorm1d.forward = _biased\n"
        )
    finding = pair.check(status=1, cold=True)["finding"]
    assert (finding["module"], finding["original"]["line"]) == ("BatchNorm1d", 4)
    assert "running_var" in finding["what"] and finding["rules"] == ["torch.nn.BatchNorm1d"]
    assert not finding["edited"]


def test_an_original_that_does_not_repeat_itself(tmp_path):
    program = """
        import os, torch
        torch.manual_seed(int.from_bytes(os.urandom(4), "little"))
        torch.nn.Linear(3, 3)(torch.ones(3))
    """
    case = Pair(tmp_path, program).check(status=1)
    assert case["verdict"] == "unrepeatable"
    assert "the first run has" in case["finding"]["difference"]["text"]


@pytest.mark.parametrize("program", ["print(1, 2)", "import torch\nprint(1)"])
def test_a_run_that_compares_no_tensor_fails(tmp_path, program):
    assert Pair(tmp_path, program).check(status=1)["verdict"] == "empty"


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("{}['lost key']", "KeyError: 'lost key'"),
        ("__import__('ctypes').string_at(0)", "is killed by Segmentation fault"),
        pytest.param(
            "__import__('sys').exit('gave up')", "exits with code 1. Its last output:\ngave up", marks=pytest.mark.sweep
        ),
        ("__import__('os')._exit(0)", "exits with code 0"),
    ],
)
def test_a_crash_on_paddle_shows_its_own_error(tmp_path, fault, expected):
    pair = Pair(tmp_path, "import torch\nlayer = torch.nn.Linear(2, 2)\nx = torch.ones(2)\nlayer(x)\n")
    pair.mutate("rt.ones(2)", fault)
    case = pair.check(status=1)
    assert case["verdict"] == "crash" and expected in case["finding"]["difference"]["text"]
    assert "paddlify_check" not in case["finding"]["difference"]["text"]
    if "Key" in expected:
        assert case["finding"]["original"]["line"] == 3


def test_a_changed_original_is_said(tmp_path):
    pair = Pair(tmp_path, "import torch\nwidth = 2\ntorch.nn.Identity()(torch.ones(width))")
    checking.replace(pair.src / "main.py", "2", "3")
    case = pair.check(status=1)
    assert "is not the one that was converted: see main.py" in case["summary"]
    assert (case["finding"]["original"]["line"], case["finding"]["difference"]["kind"]) == (2, "shape")


def test_a_failing_original_is_an_error(tmp_path):
    case = Pair(tmp_path, "open('data.csv')").check("--junit", "junit.xml", status=2)
    assert case["summary"].startswith("on torch, the original raises") and "data.csv" in case["summary"]
    assert "<error" in (tmp_path / "junit.xml").read_text()


@pytest.mark.parametrize("side", ["src", "out"])
def test_a_hang_shows_where_and_leaves_no_process(tmp_path, side):
    pair = Pair(tmp_path, "pass")
    (tmp_path / side / "main.py").write_text(DAEMON)
    case = pair.check("--timeout", "3", status=2 if side == "src" else 1, cold=True)
    text = case["summary"] if side == "src" else case["finding"]["difference"]["text"]
    assert "does not finish within the timeout" in text and "line 7 in stuck" in text
    assert survivors(tmp_path / side) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_files(tmp_path, number):
    pair = Pair(tmp_path, DAEMON)
    (scratch := tmp_path / "scratch").mkdir()
    command = [tools.PADDLIFY, "check", pair.src, pair.out, "--", "main.py"]
    # A test run that was started in the background ignores interrupts, and would pass that on.
    with subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(scratch)}, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as driver:
        while not (pair.src / "pids").exists() and driver.poll() is None:
            time.sleep(0.05)
        driver.send_signal(number)
    assert driver.returncode == 128 + number
    assert survivors(pair.src) == [] and list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--torch-python", "nowhere/python"), "there is no interpreter nowhere/python; name one with --torch-python"),
        (("--torch-python", sys.executable), "cannot import torch; name an interpreter that can with --torch-python"),
        (("--paddle-python", tools.TORCH_PYTHON), "cannot import paddle; name an interpreter that can with --paddle"),
        (("--torch-python", "false"), "could not start the original"),
    ],
)
def test_a_wrong_interpreter(tmp_path, options, expected):
    assert expected in Pair(tmp_path, "import torch").check(*options, status=2)["summary"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("src out", "give the command after --"),
        ("src -- main.py", "give SRC and OUT"),
        ("out src -- main.py", "out should be the original"),
        ("src out -- absent.py", "has no script absent.py"),
        ("src out -- ../out/main.py", "has no script"),
        ("src out --rtol int8=1 -- main.py", "'int8' is not one of"),
        ("src out --atol nan -- main.py", "is not a number"),
        ("src out --budget 10 -- main.py", "is not a size"),
        ("src out --ignore-output ( -- main.py", "is not a regular expression"),
        ("src --record out -- main.py", "holds something other than a recording"),
        ("src out --reproducer src -- main.py", "holds something other than a reproducer"),
        ("out --against src -- main.py", "is not a recording"),
        ("--compare a b --steps 3", "--steps has no effect with --compare"),
    ],
)
def test_bad_usage(tmp_path, arguments, expected):
    Pair(tmp_path, "import torch")
    assert expected in tools.run([tools.PADDLIFY, "check", *arguments.split()], cwd=tmp_path, accept=(2,)).stderr


@pytest.mark.sweep
def test_tolerances_can_be_set(tmp_path):
    pair = Pair(tmp_path, "import torch\ny = torch.nn.Identity()(torch.arange(9.0) * 2.0)\nprint('run 1')")
    pair.mutate("* 2.0", "* 2.002")
    pair.mutate("run 1", "run 2")
    assert pair.check("--rtol", "float32=1e-2", "--ignore-output", r"run \d")["verdict"] == "match"
    assert pair.check("--rtol", "float64=1e-2", status=1)["finding"]["original"]["line"] == 2


def test_the_action_converts_and_checks(tmp_path):
    pair = Pair(tmp_path, {"my script.py": TRAINING})
    # The action installs the project's requirements, so it gets its own environment, which sees this one's packages.
    tools.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "home"])
    (packages,) = tmp_path.glob("home/lib/*/site-packages")
    (packages / "tests.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    (tmp_path / "home/bin/paddlify").symlink_to(tools.PADDLIFY)
    inputs = {"SOURCE": pair.src, "TORCH_PYTHON": checking.TORCH[1], "STEPS": 2, "COMMAND": "'my script.py' $(touch x)"}
    variables = [f"RUNNER_TEMP={tmp_path}", f"PADDLIFY_HOME={tmp_path}/home"]
    variables += [f"INPUT_{name}={value}" for name, value in inputs.items()]
    for step in ("convert", "check"):
        done = tools.run(["env", *variables, tools.ROOT / "scripts/github_action.sh", step], cwd=tmp_path)
    assert "MATCH" in done.stdout and "Compared 2 steps" in done.stdout
    assert sorted(os.listdir(tmp_path / "paddlify-reports")) == ["junit.xml", "report.html", "report.json"]
    assert not list(tmp_path.rglob("x"))


def test_export_compares_the_saved_graph_and_names_what_stops_it(tmp_path):
    source = """
        import torch

        class Net(torch.nn.Linear):
            def forward(self, x):
                y = super().forward(x.view(x.size(0), -1))
                return {"y": torch.dropout(y, 0.5, self.training), "sum": y.sum(1)}

        model = Net(6, 2)
        for _ in range(2):
            print(model(torch.randn(4, 2, 3))["y"].sum().item())
    """
    pair = Pair(tmp_path, source)
    assert pair.check("--export")["verdict"] == "match"
    pair.mutate("y.sum(1)", "y.sum(1) + rt.compiler.is_exporting()")
    case = pair.check("--export", status=1)
    assert (case["verdict"], case["finding"]["what"]) == (
        "fault",
        "the output 1 of Net as a saved graph under Paddle Inference",
    )
    pair.mutate("rt.compiler.is_exporting()", "0 * len(y.tolist())")
    assert "it cannot be exported" in pair.check("--export", status=1)["finding"]["difference"]["text"]

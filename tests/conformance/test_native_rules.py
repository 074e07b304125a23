"""The rules that emit Paddle's own functions, against what the sweep found."""

import json

import paddle
import pytest

import paddlify_rt as rt
from conformance import counterparts, evidence, names, native_rules
from harness import tools
from paddlify_rt._ops.native_calls import EMITTED


def test_each_function_that_paddle_does_exactly_has_a_native_case_or_a_reason():
    found = json.loads(evidence.FILE.read_text())["evidence"]
    compared = {name: entry["paddle"] for name, entry in found.items() if "faults" in (entry["paddle"] or ())}
    exact = {name for name, namesake in compared.items() if counterparts.is_exact(namesake["faults"])}
    native, held = (
        {names.public()[name] for name in each} for each in (native_rules.functions(), native_rules.held_back())
    )
    assert exact - native == held
    assert native & compared.keys() <= exact


def test_the_runtime_backs_up_every_emitted_function_of_tensors():
    backed = {f"{module}.{name}" for module, listed in EMITTED.items() for name in listed.split()}
    emitted = set().union(*native_rules.functions().values())
    assert emitted - {"paddle.enable_grad", "paddle.is_grad_enabled"} == backed


def test_a_file_with_only_native_calls_still_gets_the_runtime(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/lib.py").write_text("import torch\ndef f(x):\n    return torch.cos(x)\n")
    tools.convert(tmp_path / "in", tmp_path / "out")
    assert "paddle.cos(x)" in (tmp_path / "out/lib.py").read_text()
    program = "import lib, paddle; print(float(lib.f(paddle.to_tensor(False))))"
    assert tools.run([tools.PADDLE_PYTHON, "-c", program], cwd=tmp_path / "out").stdout.endswith("1.0\n")


def test_a_mistake_in_paddles_own_terms_gets_paddles_error():
    with pytest.raises(ValueError, match="axis"):
        paddle.nn.functional.glu(paddle.ones([2, 2]), axis=5, name="mine")


@pytest.mark.parametrize("full_graph", [True, False])
def test_emitted_functions_see_writes_in_a_graph(full_graph):
    def forward(x):
        alias = x
        x.mul_(2)
        total = paddle.zeros_like(alias)
        total[0] = paddle.floor(paddle.sigmoid(alias[1]) * 8)
        return total + paddle.neg(alias) + paddle.any(paddle.isnan(alias), axis=0) + paddle.ones_like(x)

    assert paddle.jit.to_static(forward, full_graph=full_graph)(rt.tensor([1.0, 0.0])).tolist() == [3.0, 1.0]

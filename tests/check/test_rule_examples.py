"""`check --rules` judges each example alone."""

import json

import pytest

from harness import checking, tools


def rule(match, emit, *examples):
    return {"match": match, "note": "A test.", "cases": [{"emit": emit}], "examples": list(examples)}


@pytest.mark.sweep
def test_a_users_rules_are_judged_beside_the_built_in_ones(tmp_path):
    leaks = "torch.set_default_dtype(torch.float64)\nimport builtins\nbuiltins.leaked = True\ntorch.sinh(x * 1.0)"
    sees_leak = "assert not hasattr(__import__('builtins'), 'leaked')\ntorch.sinh(torch.ones(2))"
    crashes = "if 'paddle' in __import__('sys').modules: __import__('os').abort()\ntorch.sinh(x)"
    rules = [
        rule("torch.sinh(input)", "paddle.sinh($input)", crashes, leaks, sees_leak, "x + 1", "torch.sinh(w)"),
        rule("torch.cosh(input)", "paddle.sinh($input)", "torch.cosh(x)"),
        rule("torch.exp(input)", "paddle.exp($input).detach()", "torch.exp(x) + y"),
    ]
    (tmp_path / "mine.json").write_text(json.dumps({"version": 1, "rules": rules}))
    command = [tools.PADDLIFY, "check", "--rules", "mine.json", *checking.TORCH, "--json", "report.json"]
    done = tools.run(command, cwd=tmp_path, accept=(1,))
    cases = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert [case["verdict"] for case in cases[:7]] == ["crash", "match", "match", "empty", "empty", "fault", "fault"]
    assert "does not use the rule" in cases[3]["summary"] and "NameError" in cases[4]["summary"]
    assert cases[5]["finding"]["converted"]["code"].strip() == "return paddle.sinh(x)"
    assert cases[6]["finding"]["what"].startswith("the gradient of x")
    assert len(cases) > 40 and all(case["passed"] and case["compared"]["tensors"] for case in cases[7:])
    assert f"FAULT: {len(cases) - 5} of {len(cases)} examples" in done.stdout


def test_a_bad_rule_file_gets_the_converters_message(tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps({"version": 1, "rules": [rule("torch.sinh(input)", "f($x)", "x")]}))
    summary = checking.check("--rules", tmp_path / "bad.json", command=[], status=2)["summary"]
    assert "bad.json" in summary and "$x" in summary

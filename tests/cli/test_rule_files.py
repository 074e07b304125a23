"""The built-in rule files, and --rules."""

import json
import re

import jsonschema
import pytest

CELU = {
    "match": "torch.nn.functional.celu(input, alpha=1.0, inplace=False)",
    "note": "A test rule.",
    "cases": [{"when": {"inplace": False}, "emit": "paddle.nn.functional.celu($input, alpha=$alpha)"}],
    "examples": ["F.celu(x)"],
}
SWAP = {
    "match": "torch.absent.swap(a, b)",
    "note": "A test rule.",
    "imports": ["my.ops"],
    "cases": [{"emit": "my.ops.f($b) - $a"}],
    "examples": ["torch.absent.swap(x, y)"],
}


@pytest.fixture
def rules(project):
    def write(**sections):
        path = project.root / "rules.json"
        path.write_text(json.dumps({"version": 1, **sections}))
        return path

    return write


def test_builtin_files_follow_the_schema(repository):
    schema = json.loads((repository / "mappings/schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    paths = [path for path in (repository / "mappings").rglob("*.json") if path.name != "schema.json"]
    paths = [path for path in paths if path.parent.name != "reference"]
    assert paths
    for path in paths:
        validator.validate(json.loads(path.read_text()))
    assert not validator.is_valid({"version": 1, "rules": [{"match": "torch.x"}]})


def test_every_example_triggers_its_rule(project, repository):
    examples = []
    for path in (repository / "mappings").glob("*.json"):
        content = json.loads(path.read_text())
        for entry in content.get("rules", []) + content.get("methods", []):
            name = entry["match"].partition("(")[0] if "match" in entry else f"torch.Tensor.{entry['name']}"
            examples += [(name, example) for example in entry["examples"]]
    header = "import importlib.metadata, torch, torch.nn.functional as F\n"
    project.convert({f"m{n}.py": f"{header}{example}\n" for n, (_, example) in enumerate(examples)})
    files = json.loads((project.out / "_paddlify/source_map.json").read_text())["files"]
    assert len(files) == len(examples) > 0
    for n, (name, example) in enumerate(examples):
        project.read(f"m{n}.py")
        assert name in {edit[-1] for edit in files[f"m{n}.py"]}, example


def test_every_code_is_documented(repository):
    pattern = r"\b[A-Z]{3}\d{3}\b"
    declared = set(re.findall(pattern, (repository / "converter/rules/outcome.h").read_text()))
    assert declared == set(re.findall(pattern, (repository / "docs/diagnostics.md").read_text()))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("F.celu(x)", "paddle.nn.functional.celu(x, alpha=1.0)"),
        ("F.celu(F.celu(f(), 2), g(), False)", "{0}({0}(f(), alpha=2), alpha=g())".format("paddle.nn.functional.celu")),
        ("F.celu(alpha=a, input=x)", "paddle.nn.functional.celu(x, alpha=a)"),
        ("F.celu(\n  x,  # c\n  alpha=a,\n)", "paddle.nn.functional.celu(\n  x,  # c\n  alpha=a,\n)"),
        ("F.celu(alpha=g(), input=f())", None),
        ("F.celu(x, inplace=flag)", None),
        ("F.celu(x, inplace=True)", None),
        ("F.celu(*args)", None),
        ("F.celu(x,  # c\n  a)", None),
    ],
)
def test_a_case_applies_only_when_it_is_exact(converted, rules, call, expected):
    text = converted(f"import torch.nn.functional as F\n{call}", "--rules", rules(rules=[CELU]))
    assert text.endswith("\n" + (expected or call))


def test_a_rule_can_serve_an_unsupported_name(converted, rules):
    source = "from torch.absent import swap\n2 * swap(-1, y)\nswap(f(), g())\n"
    lines = converted(source, "--rules", rules(rules=[SWAP]), status=1).splitlines()
    assert lines[-3:] == [
        "import my.ops as my_ops",
        "2 * (my_ops.f(y) - (-1))",
        "swap(f(), g())  # paddlify[API002] torch.absent.swap",
    ]


def test_a_user_redirect(converted, rules):
    text = converted("from thop.vision import count\nimport thop\n", "--rules", rules(redirects={"thop": "my.flops"}))
    assert text == "from my.flops.vision import count\nimport my.flops as thop\n"


def test_a_bad_file_stops_the_run(project, rules):
    path = rules(rules=[{**CELU, "cases": [{"emit": "paddle.celu($input, $alpha)"}]}])
    message = project.convert({"main.py": ""}, "--rules", path, status=2)
    assert f"{path}: rules: torch.nn.functional.celu(" in message
    assert "would drop 'inplace'" in message
    assert not project.out.exists()


def test_a_case_can_ask_for_a_with_statement(converted):
    source = "import torch\nwith torch.enable_grad(), f(torch.enable_grad()):\n    kept = torch.enable_grad()\n"
    assert converted(source).endswith("with paddle.enable_grad(), f(rt.enable_grad()):\n    kept = rt.enable_grad()\n")

"""An unsupported name is reported, and fails only when it is reached."""

import pytest

PROGRAM = """
    import os, torch.absent as absent, json
    import torch
    from torch import (  # kept
        nope,  # also kept
        zeros,
    )
    from torch.absent.deep import (
        first,
        second as renamed,
    )
    from torch.absent import *
    try:
        from torch import missing
    except ImportError:
        missing = None
    try:
        old = torch.too_new
    except AttributeError:
        old = "fallback"

    class Derived(torch.absent.Base):
        pass

    @torch.absent.plain
    def a(x: torch.absent.Type[int] | None = None): pass

    @torch.absent.factory(1)
    def b(): pass

    @renamed
    def c(): pass

    assert not isinstance(1, torch.absent.Type)
    failures = 0
    for call in (a, b, c, nope, first, absent.thing, lambda: f"{torch.nope()}"):
        try:
            call()
        except NotImplementedError:
            failures += 1
    print(json.dumps([failures, missing, old, hasattr(torch, "nope"), zeros(1).tolist()]))
"""


def test_a_program_full_of_them_runs(project):
    project.convert({"main.py": PROGRAM}, status=1)
    assert project.python("main.py") == '[7, null, "fallback", false, [0.0]]'
    assert project.read("main.py").count("kept\n") == 2


def test_the_diagnostic_and_the_comment(project):
    project.write({"main.py": "import torch\nx = torch.distributed.rpc.init_rpc(1)\nif x:\n  torch.nope()  # mine\n"})
    result = project.run("convert", project.src, "-o", project.out)
    assert result.returncode == 1
    assert "main.py:2:5: error[API001]: torch.distributed.rpc.init_rpc is not supported: port it" in result.stdout
    assert project.read("main.py").splitlines()[1:] == [
        'x = rt.unsupported("torch.distributed.rpc.init_rpc")(1)  # paddlify[API001] torch.distributed.rpc.init_rpc',
        "if x:",
        "  # paddlify[API001] torch.nope",
        '  rt.unsupported("torch.nope")()  # mine',
    ]


@pytest.mark.parametrize(
    ("source", "code", "status"),
    [
        ("torch.zeros(1).no_such_method()", "API003", 1),
        ("def f(cache: torch.Tensor): cache.get_seq_length()", "API006", 0),
        ("torch.nn.functional.relu(x, no_such_keyword=1)", "API002", 1),
        ("hasattr(torch, 'nope') and torch.nope.ready()", "API004", 0),
        ("torch.nope = f\ntorch.nope()", "API005", 0),
        ("try: from torch import nope\nexcept ImportError: raise SystemExit", "API001", 1),
        ("try: import timm\nexcept ImportError: pass", "DEP004", 0),
        ("x = torch.nope + \\\n  '''a\nb'''", "API001", 1),
        ("(torch  # why\n  .nope\n  .deeper)()", "API001", 1),
        ("f\"{f'{torch.nope}'}\"", "API001", 1),
        ("from torch import zeros, nope", "API001", 1),
        ("if x: from torch.nope import (a  # c\n)", "API001", 1),
    ],
)
def test_codes(project, source, code, status):
    report = project.convert({"main.py": f"import torch\n{source}\n"}, status=status)
    assert [each["code"] for each in report["diagnostics"]] == [code]
    assert ("# paddlify[" in project.read("main.py")) == (status == 1)


def test_outcomes_are_counted_apart(project):
    source = "import torch\ntorch.tanh(x); torch.zeros(1); torch.ones(1); torch.jit.ignore; torch.nope\n"
    report = project.convert({"main.py": source}, status=1)
    assert report["project"]["uses"] == {"native": 1, "runtime": 2, "inert": 1, "manual": 1}

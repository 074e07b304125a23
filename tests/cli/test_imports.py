"""Imports, scopes and name resolution."""

import pytest

RT = "import paddlify_rt as rt\n"
KEPT = "import paddlify_rt as torch\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import torch\ntorch.zeros(1)\n", RT + "rt.zeros(1)\n"),
        ("import torch as th\nth.zeros(1)\n", "import paddlify_rt as th\nth.zeros(1)\n"),
        ("import os, torch, json\n", "import os, paddlify_rt as rt, json\n"),
        ("from torch import nn, Tensor as T\n", "from paddlify_rt import nn, Tensor as T\n"),
        ("import torch.nn.functional as F\n", "import paddlify_rt.nn.functional as F\n"),
        ("import torch.utils.data\ntorch.utils\n", "import paddlify_rt.utils.data, paddlify_rt as rt\nrt.utils\n"),
        ("import torch\nimport torch.nn\n", RT + "import paddlify_rt.nn\n"),
        ("from torch.nn import *\n", "from paddlify_rt.nn import *\n"),
        ("import torch\ny = torch.tanh(x)\n", "import paddle\n" + RT + "y = paddle.tanh(x)\n"),
        ("import torch\nf = [torch.tanh, torch]\n", RT + "f = [rt.tanh, rt]\n"),
        ("import torch\nrt = 1\ntorch.zeros(rt)\n", "import paddlify_rt as rt_\nrt = 1\nrt_.zeros(rt)\n"),
        (
            "import torch\ndef f(paddle): return torch.long\n",
            "import paddle as paddle_\n" + RT + "def f(paddle): return paddle_.int64\n",
        ),
        (
            "def f(x):\n    import torch\n    return torch.tanh(x)\n",
            "def f(x):\n    import paddlify_rt as rt\n    return rt.tanh(x)\n",
        ),
        ("import torch\ndef f(torch): return torch.nope\n", RT + "def f(torch): return torch.nope\n"),
        ("import torch\n[torch.a for torch in torch.ones(2)]\n", RT + "[torch.a for torch in rt.ones(2)]\n"),
        ("import torch\nf = lambda torch=torch: torch\n", RT + "f = lambda torch=rt: torch\n"),
        ("import torch\nf(torch=1); self.torch\n", RT + "f(torch=1); self.torch\n"),
        ("import torch\nclass A(torch.nn.Module): pass\n", RT + "class A(rt.nn.Module): pass\n"),
        ("import torch\ndef f(x: A[B] | torch.Tensor): pass\n", RT + "def f(x: A[B] | rt.Tensor): pass\n"),
        ("import torch\ntype(x).y = torch.ones\n", RT + "type(x).y = rt.ones\n"),
        ('import torch\nprint("torch.zeros", f"{torch.pi}")\n', RT + 'print("torch.zeros", f"{rt.pi}")\n'),
        ("from einops.layers.torch import Reduce\n", "from paddlify_rt.third_party.einops_layers import Reduce\n"),
        ("from safetensors import torch as st\n", "from paddlify_rt.third_party import safetensors as st\n"),
        (
            "import safetensors.torch\nsafetensors.torch.load_file(p)\n",
            "import paddlify_rt.third_party.safetensors, safetensors\n"
            + RT
            + "rt.third_party.safetensors.load_file(p)\n",
        ),
    ],
)
def test_rewrites(converted, source, expected):
    assert converted(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "import blowtorch.nn\nfrom torch_utils import cat\nfrom .torch import x\nfrom . import torch\n",
        "def f(F): return F.relu(1)\n",
        "import paddle\ny = x.max(axis=1)\ny += 1\n",
        "",
        "# only a comment",
    ],
)
def test_leaves_alone(converted, source):
    assert converted(source) == source


@pytest.mark.parametrize(
    "rest",
    [
        "torch = None\n",
        "del torch\n",
        "eval(name)\n",
        "def f(x: Annotated[int, 'torch.Tensor']): pass\n",
        "Alias = Union['torch.Tensor', int]\n",
        "def f():\n    global torch\n",
        "class A:\n    torch = torch\n",
        "__all__ = ['torch']\n",
    ],
)
def test_keeps_the_name_torch_when_something_depends_on_it(converted, rest):
    assert converted("import torch\ntorch.zeros(1)\n" + rest) == KEPT + "torch.zeros(1)\n" + rest


@pytest.mark.parametrize(
    "user",
    [
        "from lib import torch\n",
        "from lib import *\ntorch.zeros(1)\n",
        "import lib as other\nother.torch.zeros(1)\n",
        "from middle import torch\n",
        "mock.patch('lib.torch.load')\n",
    ],
)
def test_keeps_the_name_torch_for_another_module(project, user):
    project.convert({"lib.py": "import torch\n", "middle.py": "from lib import *\n", "user.py": user})
    assert project.read("lib.py") == KEPT
    assert project.read("user.py") == user


def test_a_local_import_does_not_hide_the_runtime_from_other_paths(converted):
    body = "def f(x):\n    if x is None:\n        import {}\n    return {}\n"
    assert converted(body.format("torch", "x.max()")) == RT + body.format("paddlify_rt as torch", "rt.max(x)")


def test_a_star_import_cannot_overwrite_the_alias(project):
    project.convert({"lib.py": "rt = 5\n", "user.py": "import torch\nfrom lib import *\ntorch.zeros(1)\n"})
    assert project.read("user.py").endswith("rt_.zeros(1)\n")


def test_names_resolve_through_reexports_and_stars(project):
    files = {
        "pkg/__init__.py": "from .base import *\nfrom . import extra\nfrom .compiled import *\n",
        "pkg/base.py": "import torch.nn.functional as F\nfrom . import *\n",
        "pkg/extra.py": "from torch import nn\nlayers = nn\n",
        "tools/run.py": "import pkg\nfrom pkg import *\nF.nope(1)\npkg.extra.layers.Nope\nF.relu(1)\n",
    }
    report = project.convert(files, status=1)
    assert [(each["path"], each["line"]) for each in report["diagnostics"]] == [("tools/run.py", n) for n in (3, 4)]
    assert report["apis"]["torch.nn.functional.relu"]["runtime"] == 1


def test_many_star_imports_in_one_package_finish(project):
    """Resolving each star's source once searched all the other stars again, which took exponential time."""
    files = {f"pkg/m{n}.py": "import torch\nfrom . import *\nlen([])\n" for n in range(40)}
    files["pkg/__init__.py"] = "".join(f"from .m{n} import *\nfrom .absent{n} import *\n" for n in range(40))
    assert project.convert(files)["project"]["changed_files"] == 40


def test_local_packages_are_not_third_party(project):
    files = {"timm/__init__.py": "", "datasets/a.py": "", "main.py": "import timm, datasets.a, torchvision\n"}
    report = project.convert(files, status=1)
    assert [(each["code"], each["message"].split()[0]) for each in report["diagnostics"]] == [("DEP001", "torchvision")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('"""Doc."""\nx.max()\n', f'"""Doc."""\n{RT}rt.max(x)\n'),
        ("#!/bin/python\n# coding: utf-8\nx.max()\n", f"#!/bin/python\n# coding: utf-8\n{RT}rt.max(x)\n"),
        ("from __future__ import annotations  # c\nx.max()", f"from __future__ import annotations  # c\n{RT}rt.max(x)"),
        ('"Doc"; x.max()\n', '"Doc"; import paddlify_rt as rt; rt.max(x)\n'),
        ("*[a], b = x.max()\n", f"{RT}*[a], b = rt.max(x)\n"),
        ("pass; *[a], b = x.max()\n", "pass; import paddlify_rt as rt; *[a], b = rt.max(x)\n"),
        ("x.max()\nimport torch\n", f"{RT}rt.max(x)\n{RT}"),
    ],
)
def test_placement_of_an_added_import(converted, source, expected):
    assert converted(source) == expected


@pytest.mark.parametrize(
    ("probe", "changes"),
    [
        ('importlib.import_module("torch.nn")', True),
        ('importlib.import_module("torch.optim." + name)', True),
        ('importlib.import_module(f"torch.{name}")', True),
        ('importlib.util.find_spec("torch")', True),
        ('__import__("torch")', True),
        ('"torch" in sys.modules', True),
        ('sys.modules["torch"]', True),
        ('sys.modules.get("torch")', True),
        ('importlib.import_module("models." + name)', False),
        ('importlib.import_module("torchvision")', False),
        ('"torch" in names', False),
    ],
)
def test_module_probes(converted, probe, changes):
    source = f"import importlib.util, sys\n{probe}\n"
    assert converted(source) == (source.replace("torch", "paddlify_rt") if changes else source)


@pytest.mark.parametrize(
    "annotated",
    [
        "def f(x: '{0}.Tensor') -> Optional['list[{0}.nn.Module]']: pass\n",
        "class A:\n    x: dict[str, '{0}.Tensor | other.torch.X'] | None = None\n",
    ],
)
def test_string_annotations_follow_the_variable(converted, annotated):
    assert converted("import torch\n" + annotated.format("torch")) == RT + annotated.format("rt")


def test_a_literal_is_no_annotation(converted):
    assert "Literal['torch.compile']" in converted("import torch\ndef f(x: Literal['torch.compile']): pass\n")


def test_a_stub_converts(project):
    stub = "import {} as t\nfrom {} import nn\nclass A(nn.Module):\n    def f(self, x: t.Tensor = ...) -> int: ...\n"
    project.convert({"a.pyi": stub.format("torch", "torch")})
    assert project.read("a.pyi") == stub.format("paddlify_rt", "paddlify_rt")

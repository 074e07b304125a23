"""Call-site rewrites and the marker line."""

import io
import random
import sys
import tokenize
import types

import pytest

MARKER = "_paddlify_semantics = True\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x.max()", "rt.max(x)"),
        ("x.max(axis=1, keepdims=True)", "rt.max(x, axis=1, keepdims=True)"),
        ("a.b[0].split(2, dim=1)", "rt.split(a.b[0], 2, dim=1)"),
        ("(a + b).min(1)[0].sort()", "rt.sort(rt.min(a + b, 1)[0])"),
        ("x.where(c, y)", "rt.tensor_where(x, c, y)"),
        ("x.norm(2, (0, 1)), x.norm(*a)", "rt.norm(x, 2, (0, 1)), rt.norm(x, *a)"),
        ("f(*x.split(2), [*y.split(3)])", "f(*rt.split(x, 2), [*rt.split(y, 3)])"),
        ("not(a).max()", "not rt.max(a)"),
        ("async def f(): await x.max(); (await y).max()", "async def f(): await rt.max(x); rt.max(await y)"),
        ("def f(): (yield).max()", "def f(): rt.max((yield))"),
        ("(x  # one\n  .max(1)  # two\n  .values)", "(rt.max(x,  # one\n  1)  # two\n  .values)"),
        ('f"{x.max()=} {x.min() = :.2f}"', 'f"x.max()={rt.max(x)!r} x.min() = {rt.min(x) :.2f}"'),
        ("def f(n: int, x): return n + x.numel()", "def f(n: int, x): return n + rt.numel(x)"),
        ("x = []\nx = g()\nx.sort()", "x = []\nx = g()\nrt.sort(x)"),
        ("class T(base()):\n  def f(self): self.max(1)", "class T(base()):\n  def f(self): rt.max(self, 1)"),
    ],
)
def test_rewrites(converted, source, expected):
    assert converted(source) == "import paddlify_rt as rt\n" + expected


@pytest.mark.parametrize(
    "source",
    [
        's.split(","); s.split(); s.split(None, 1); s.rsplit(x); items.sort(key=f); x.norm(2); x.max(initial=0)',
        "x.max(i for i in y); callback = x.max; x.max = 1",
        "import numpy as np, os.path\nnp.max(x, 1); os.path.split(p); np.zeros(3).max(); np.ma.median(x)",
        "items = [1]\nitems.sort(); 'a b'.split(sep)",
        "def f(s: str, sep): s.split(sep)",
        "class A:\n  def f(self, x): self.max(x)",
        "def f():\n  n = 0\n  for i in range(3): n += i\n  s = ''\n  s += g()",
        "x.shape[0]; a, b = x.shape; a, b = x.shape[:2]; len(x.shape); f(*x.shape); x.shape[-1]",
    ],
)
def test_leaves_alone(converted, source):
    assert converted(source) == source


@pytest.mark.parametrize("header", ["from torch import Tensor as Base", "from somewhere import *"])
def test_self_may_be_a_tensor(converted, header):
    assert converted(f"{header}\nclass T(Base):\n  def f(self): self.max(1)").endswith("rt.max(self, 1)")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("type(x) is Tensor", "type(x) == Tensor"),
        ("x.__class__ is not Tensor", "x.__class__ != Tensor"),
        ("x is Tensor", "x is Tensor"),
    ],
)
def test_class_identity(converted, source, expected):
    assert converted(f"from torch import Tensor\n{source}").endswith("\n" + expected)


def test_bound_and_unbound_methods(converted):
    text = converted("import torch\ndef f(x: torch.Tensor): return f'{x.max}', torch.Tensor.split\n")
    assert text.endswith("return f'{rt.bound(x, \"max\")}', rt.split\n")


@pytest.mark.parametrize(
    "source",
    ["p -= lr * g", "total = 0\ntotal += f()", "x.numpy()", "x.shape == (1, 2)", "x.shape[:-1] + (2,)", "x[0] *= 2"],
)
def test_marker(converted, source):
    assert converted(source) == MARKER + source


@pytest.mark.parametrize("source", ["str(x.dtype)[6:]", "f'{x.dtype}'", "repr(out_dtype)", "print(1, x.dtype)"])
def test_marker_where_a_dtype_becomes_text(converted, source):
    assert converted(source) == MARKER + source


def test_no_marker_where_a_dtype_is_only_passed_on(converted):
    assert converted("x.to(y.dtype), f(dtype)") == "x.to(y.dtype), f(dtype)"


def test_marker_for_operator_functions(converted):
    assert converted("from operator import iadd\niadd(a, b)") == f"from operator import iadd\n{MARKER}iadd(a, b)"


def test_projects_without_torch_and_build_scripts_are_untouched(project):
    files = {"main.py": "x.max(1)\nx += y\n"}
    assert project.convert(files)["project"]["changed_files"] == 0
    project.convert({"model.py": "import torch\n", "setup.py": "import setuptools\nline.split(sep)\n"})
    assert "rt.max" in project.read("main.py")
    assert project.read("setup.py") == "import setuptools\nline.split(sep)\n"


class Traced:
    """Logs each method call, and whether it came through the runtime."""

    def __init__(self, log, label):
        self._log, self._label = log, label

    def __repr__(self):
        return self._label

    def __iter__(self):
        return iter([self])

    def call(self, via_runtime, name, *args, **kwargs):
        self._log.append((via_runtime, (self._label, name, repr(args), repr(kwargs))))
        return Traced(self._log, f"v{len(self._log)}")

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.call(False, name, *args, **kwargs)


def random_expression(rng, depth, quotes="'\""):
    def gap():
        return rng.choice(["", "", " ", "\n", "  # note (\n    ", " \\\n"] if len(quotes) == 2 else ["", " "])

    def inner():
        return random_expression(rng, depth - 1, quotes)

    if depth == 0:
        return rng.choice("ab")
    form = rng.randrange(7)
    if form == 0:
        return f"({gap()}{inner()}{gap()})"
    if form == 1 and quotes:
        field = random_expression(rng, depth - 1, quotes[1:]) + rng.choice(["", "=", "!r", " = !s:>9"])
        return f"a.plain(f{quotes[0]}{{{{ #{{{field}}}{quotes[0]})"
    if form == 2:
        return f"({inner()} if {inner()} else{gap()} {inner()})"
    name = rng.choice(["max", "min", "sort", "median", "plain"])
    arguments = rng.choice(["", inner(), f"dim={inner()},", f"*{inner()}", f"{inner()},{gap()}{inner()}"])
    return f"{inner()}{gap()}.{gap()}{name}{gap()}({gap()}{arguments}{gap()})"


def trace(source):
    log = []
    exec(source, {"a": Traced(log, "a"), "b": Traced(log, "b")})
    return log


def comments(source):
    return [
        each.string for each in tokenize.generate_tokens(io.StringIO(source).readline) if each.type == tokenize.COMMENT
    ]


def test_random_chains_keep_their_calls_order_and_comments(project, monkeypatch):
    runtime = types.ModuleType("paddlify_rt")
    runtime.__getattr__ = lambda name: lambda receiver, *args, **kwargs: receiver.call(True, name, *args, **kwargs)
    monkeypatch.setitem(sys.modules, "paddlify_rt", runtime)
    rng = random.Random(0)
    sources = {f"m{n}.py": f"result = [{random_expression(rng, 4)}]\n" for n in range(400)}
    project.convert({"model.py": "import torch\n", **{name: text.encode() for name, text in sources.items()}})
    rewritten = 0
    for name, source in sources.items():
        text = project.read(name)
        before, after = trace(source), trace(text)
        assert [call for _, call in after] == [call for _, call in before], source
        assert all(via_runtime == (call[1] != "plain") for via_runtime, call in after), text
        assert comments(text) == comments(source)
        rewritten += text != source
    assert rewritten > 300

"""Files as people save them, and broken ones."""

import io
import json
import random
import tokenize
from collections import Counter

import pytest

MODEL = {"model.py": "import torch\n"}


@pytest.mark.parametrize(
    "template",
    [
        b"\xef\xbb\xbfimport %s\n%s.ones(1)\n",
        b"import %s\r\nif x:\r\n\t%s.ones(1) \\\r\n\t+ 1\r\n",
        b"import %s\rif x:\r  %s.ones(1)\r",
        b"# coding: latin-1\nimport %s\ncaf\xe9 = '\xe9\xff' + %s.ones(1)  # \xe9\n",
        b"# coding: shift_jis\nimport %s\nx = '\x95\x5c', %s.ones(1)\n",
        b"import %s\n\x0c\nx = %s.ones(1)",
        b"import %s\ndef f(): return a, *([%s.pi] * 4)\n",
        b"import %s\ndef f(): return *[None] * 3, *%s.ones(1)\n",
        b"import %s\nx = a,\nb = %s.pi\nfor c in d: e,\nf = 1\n",
        b"import %s\nh, *r = %s.pi, *[]\n",
        b"import %s\nif x:\n    y = (%s.\n  pi +\n# comment\n 1)\n",
        b"import %s\ndef f[T: int = int](x=%s.pi): pass\n",
        b"import %s\ntype Alias[T = int] = %s.Tensor\n",
        b'import %s\nx = t"{%s.pi}" + f"{d["k"]!r:{w}}" + f"\\N{DASH}"\n',
        b"import %s\nmatch x:\n    case %s.Tensor(a=b) | [c, *d] as e: print >>f, match\n",
    ],
)
def test_only_the_edited_bytes_change(project, template):
    project.convert({"main.py": template % (b"torch", b"torch")})
    assert (project.out / "main.py").read_bytes() == template % (b"paddlify_rt as rt", b"rt")


def test_added_lines_use_the_files_line_ending(project):
    project.convert({**MODEL, "main.py": b"\xef\xbb\xbfx += x.max()\r\n"})
    expected = b"\xef\xbb\xbfimport paddlify_rt as rt\r\n_paddlify_semantics = True\r\nx += rt.max(x)\r\n"
    assert (project.out / "main.py").read_bytes() == expected


@pytest.mark.parametrize(
    ("broken", "line"),
    [
        (b"def f(:\n    pass\n", 3),
        (b"x = 1\ny = 'open\n", 4),
        (b"def f():\n    a = 1\n    b = = 2\n    return a\n", 5),
        (b"class A:\n    def f(self):\n        x = 1\n\n    def g(self)\n        return 2\n", 7),
        (b"if x:\npass\n", 4),
        (b"x = 1\n  y = 2\n", 4),
        (b'print "old"\n', 3),
        (b"f(a=1,\n  b)\n", 4),
        (b"x = 1\0\n", 3),
        (b"from torch import no.such as a\n", 3),
        (b"def f(*torch.no): pass\n", 3),
        (b"import\xc2\xa0os\n", 3),
        (b"from torch.no  # c\nimport a, b\n", 3),
        (b"f'{x.min()=ch:>1}'\n", 3),
        (b"x = " + b"(" * 100_000, 3),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_copied_and_stops_nothing(project, broken, line):
    source = b"import torch\n\n" + broken
    report = project.convert({**MODEL, "broken.py": source}, status=1)
    assert [(d["code"], d["path"], d["line"]) for d in report["diagnostics"]] == [("SRC001", "broken.py", line)]
    assert (project.out / "broken.py").read_bytes() == source
    assert project.read("model.py") == "import paddlify_rt as rt\n"


def test_deep_nesting_needs_no_stack(project):
    aliases = "".join(f"v{n + 1} = v{n}\n" for n in range(20_000))
    source = f"import torch\nx = ({'a + ' * 50_000}torch.pi).max()\ny = a{'.b()' * 20_000}\n{aliases}v20000.max()\n"
    project.convert({"main.py": source.encode()})
    text = (project.out / "main.py").read_text()
    assert "a + rt.pi)\n" in text
    assert text.endswith("rt.max(v20000)\n")


def comments_in(source):
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    return Counter(each.string for each in tokens if each.type == tokenize.COMMENT)


def test_damaged_sources_still_compile_keep_their_comments_and_settle(project):
    rng = random.Random(0)
    seed = b"import torch, torch.no as no\nfrom torch import (a,  # c\n nn)\n@torch.no\ndef f(x: torch.Tensor, *k):\n"
    seed += b"    x += (x\n  .max(1), f'{x.min()=:>{torch.nope}}')\n    return torch.tanh(input=x.split(*k)), x.max\n"
    files = {}
    for n in range(1500):
        text = bytearray(seed)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 3)] = rng.choice([b"", *(bytes([c]) for c in b"()[]{}'\"\\\n #:;,.*=@\xff")])
        files[f"m{n}.py"] = bytes(text)
    project.convert(files, status=1)
    first, still_valid = project.out, 0
    project.src, project.out = first, project.root / "twice"
    project.convert(status=1)
    for name, source in files.items():
        try:
            compile(source, name, "exec")
            comments = comments_in(source)
        except (SyntaxError, ValueError):
            continue
        text = (first / name).read_bytes()
        compile(text, name, "exec")
        assert text != source
        assert comments <= comments_in(text)
        assert (project.out / name).read_bytes() == text
        still_valid += 1
    assert still_valid > 50


CLEAN = """\
# coding: {encoding}
import torch  # {word}
from torch import nn


class {word}(nn.Module):
    def forward(self, x):
        {word}_ = "{word}", torch.nope  # {word}
        x += torch.tanh(x).max(1)
        return f"{word}{{x.min()}}", torch.absent
"""
# The second bytes of these are a backslash and a brace in GBK, Big5 and Shift JIS.
WORDS = {"utf-8": "模型é", "gbk": "模型乗倇", "big5": "功許", "shift_jis": "表能", "latin-1": "café"}
FORMS = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "mixed": lambda data: data.replace(b":\n", b":\r\n"),
    "tabs": lambda data: data.replace(b"    ", b"\t"),
    "form feed": lambda data: data.replace(b"\nclass", b"\n\x0cclass"),
    "no final newline": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("encoding", [*WORDS, "utf-8-sig"])
def test_each_form_converts_as_its_clean_twin_and_stays_that_form(project, encoding):
    declared = encoding.removesuffix("-sig")
    clean = CLEAN.format(encoding="utf-8", word=WORDS[declared])

    def saved(text, form):
        return FORMS[form](text.replace("utf-8", declared).encode(encoding))

    files = {f"目录 é/{form}.py": saved(clean, form) for form in FORMS}
    report = project.convert({"clean.py": clean, **files}, status=1)

    def findings(path):
        return [
            (each["line"], each["message"], each["end_column"] - each["column"])
            for each in report["diagnostics"]
            if each["path"] == path
        ]

    assert findings("clean.py") == [(8, "torch.nope is not supported", 10), (10, "torch.absent is not supported", 12)]
    for name, form in zip(files, FORMS):
        assert (project.out / name).read_bytes() == saved(project.read("clean.py"), form), form
        assert findings(name) == findings("clean.py"), form
    shown = project.run("scan", project.src / "目录 é/crlf.py").stdout
    assert shown.startswith(f"crlf.py:8:{17 + 2 * len(WORDS[declared])}: ")
    assert f'8 |         {WORDS[declared]}_ = "{WORDS[declared]}", torch.nope  # {WORDS[declared]}\n' in shown


NEWER_SYNTAX = {
    "3.8": "def f(a, /, b=(c := {0}.pi)): return f'{{a=}}'",
    "3.9": "@hooks[0].on({0}.pi)\ndef f():\n    with (open(a) as b, {0}.ones(1) as c): pass",
    "3.10": "match x:\n    case {{'a': {0}.float32, **r}} if r: pass\n    case _: pass",
    "3.11": "try: y = a[*b]\nexcept* ValueError: {0}.pi\ndef f(*a: *Ts): pass",
    "3.12": "class A[T: {0}.Tensor, *U, **P]: x = f'{{d['k'] +\n {0}.pi:{{w}}}}'",
    "3.13": "def f[T = {0}.Tensor, *U = *tuple[int]](): pass",
    "3.14": "try: t'{{{0}.pi!r}}'\nexcept ValueError, OSError: pass",
    "look-alikes": "print >> f, 1.5e-05, 00, 0_0, .05, 1.0.real; exec = {0}.pi\nprint if a else exec\nraise (A, B)",
}


def test_syntax_up_to_python_3_14(project):
    project.convert({f"{name}.py": "import torch\n" + text.format("torch") for name, text in NEWER_SYNTAX.items()})
    for name, text in NEWER_SYNTAX.items():
        assert project.text(f"{name}.py") == "import paddlify_rt as rt\n" + text.format("rt")


def test_python_2_is_named(project):
    lines = [
        'print "old"',
        "if x: print x,",
        "exec code in scope",
        "x = `y`",
        "x = a <> b",
        "x = 0777",
        "x = 10L",
        "x = ur'a'",
        "raise ValueError, 'why'",
        "def f((a, b)): pass",
        "try: pass\nexcept IOError, e: pass",
    ]
    files = {f"m{number:02}.py": f"import torch\n{line}\n" for number, line in enumerate(lines)}
    report = project.convert(files, status=1)
    assert project.places(report) == [("SRC001", name, text.count("\n")) for name, text in files.items()]
    assert all("is Python 2" in each["message"] for each in report["diagnostics"])
    assert all(project.text(name) == text for name, text in files.items())


def test_a_debug_field_over_two_lines_keeps_its_label(project):
    project.convert({"a.py": b"import torch\r\nf'{x.min(\r\n)=}'\r\n"})
    assert project.text("a.py").endswith("f'x.min({chr(10)})={rt.min(x\r\n)!r}'\r\n")


def test_half_a_character_is_named(project):
    report = project.convert({"a.py": b"# coding: gbk\nfrom torch import a\xdd# b\n"}, status=1)
    assert "not in the encoding that the file declares" in report["diagnostics"][0]["message"]


def test_python_in_utf_16_is_named(project):
    report = project.convert({"a.py": "import torch\n".encode("utf-16")}, status=1)
    assert "UTF-16" in report["diagnostics"][0]["message"]


DOCUMENT_FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf and tabs": lambda text: text.replace("\n", "\r\n\t").encode(),
    "gbk": lambda text: ("# coding: gbk\n" + text).encode("gbk"),
}


@pytest.mark.parametrize("form", DOCUMENT_FORMS)
def test_rule_and_settings_files_in_each_form(project, form):
    rules = json.dumps({"version": 1, "manual": {"torch.nope": "没有乗"}}, ensure_ascii=False, indent=1)
    settings = '[tool.paddlify]\nrules = ["规则.json"]\nexclude = ["旧"]'
    files = {"规则.json": DOCUMENT_FORMS[form](rules), "pyproject.toml": DOCUMENT_FORMS[form](settings)}
    report = project.convert({**files, "a.py": "import torch\ntorch.nope\n", "旧/b.py": "("}, status=1)
    assert [each["message"] for each in report["diagnostics"]] == ["torch.nope is not supported: 没有乗"]


def test_an_undeclared_encoding_is_not_guessed(project):
    project.write({"rules.json": '{"version": 1,\n"description": "café"}'.encode("latin-1")})
    assert "rules.json: line 2 is not UTF-8" in project.convert({}, "--rules", project.src / "rules.json", status=2)

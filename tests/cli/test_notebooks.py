"""Jupyter notebooks."""

import copy
import json
import random

import pytest

RT = "import paddlify_rt as rt"


def notebook(*sources):
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["import torch  # 说明 \\ \ud83d"]}]
    for source in sources:
        output = {"output_type": "stream", "name": "stdout", "text": ['torch.Size([2]) "]}\n']}
        cell = {"cell_type": "code", "execution_count": 1, "id": "a", "metadata": {"tags": ["torch"], "x": 1.50}}
        cells.append({**cell, "outputs": [output], "source": source.splitlines(keepends=True)})
    metadata = {"kernelspec": {"language": "python", "name": "torch"}, "widgets": float("nan")}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def saved(document, indent=1):
    return (json.dumps(document, indent=indent) + "\n").encode()


def sources(project, name="a.ipynb"):
    return ["".join(cell["source"]) for cell in json.loads((project.out / name).read_bytes())["cells"][1:]]


@pytest.fixture
def convert_cells(project):
    """Also checks that the file is, to the byte, what Jupyter would have saved."""

    def convert(*cells, status=0):
        report = project.convert({"a.ipynb": saved(notebook(*cells))}, status=status)
        assert (project.out / "a.ipynb").read_bytes() == saved(notebook(*sources(project)))
        return sources(project), report

    return convert


def test_names_resolve_across_cells(convert_cells):
    cells, _ = convert_cells(
        "import torch\nimport torch.nn.functional as F", "", "x += F.relu(torch.tanh(y))\n", "x.max(1)"
    )
    assert cells == [
        f"import paddle\n{RT}\nimport paddlify_rt.nn.functional as F\n_paddlify_semantics = True",
        "",
        "x += F.relu(paddle.tanh(y))\n",
        "rt.max(x, 1)",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%matplotlib inline\n!ls -l\ntorch.pi", "%matplotlib inline\n!ls -l\nrt.pi"),
        ("%time y = x.max(1)", "%time y = rt.max(x, 1)"),
        ("%timeit -n 10 -r3 for _ in a: torch.ones(1)", "%timeit -n 10 -r3 for _ in a: rt.ones(1)"),
        ("best = %timeit -o x.max()", "best = %timeit -o rt.max(x)"),
        (
            "for a in b:\n    !echo {a} \\\n 'x\n    %time torch.pi",
            "for a in b:\n    !echo {a} \\\n 'x\n    %time rt.pi",
        ),
        ("%%time\nx.max()", "%%time\nrt.max(x)"),
        ("%%capture out\nfiles = !ls\nx.max?\ntorch.pi", "%%capture out\nfiles = !ls\nx.max?\nrt.pi"),
        ("y = (a\n% torch.pi\n!= 1)\ns = '''\n%time torch\n'''", "y = (a\n% rt.pi\n!= 1)\ns = '''\n%time torch\n'''"),
        ("await f(torch.pi);", "await f(rt.pi);"),
        ("  if a:\n      torch.pi", "  if a:\n      rt.pi"),
        ("'é\U0001f600'; torch.pi", "'é\U0001f600'; rt.pi"),
        ("cd ../data", "cd ../data"),
        ("pip install torch", "pip install paddlepaddle==3.3.1"),
        ("%pip install -q 'torch >= 2' tqdm", "%pip install -q 'paddlepaddle==3.3.1' tqdm"),
        ("!torchrun --standalone a.py", "!python -m paddlify_rt.distributed.run --standalone a.py"),
        ("%%bash\ncd x\ntorchrun a.py", "%%bash\ncd x\npython -m paddlify_rt.distributed.run a.py"),
        (
            "%%writefile m.py\nfrom torch import nn\nx.max()",
            f"%%writefile m.py\nfrom paddlify_rt import nn\n{RT}\nrt.max(x)",
        ),
        ("%%html\n<b>(</b>", "%%html\n<b>(</b>"),
    ],
)
def test_ipython_syntax(convert_cells, before, after):
    cells, report = convert_cells("import torch", before)
    assert (cells, report["diagnostics"]) == ([RT, after], [])


@pytest.mark.parametrize("cell", ["torch.max?", "!echo {torch.__version__}", "%pdoc torch.max"])
def test_the_variable_keeps_its_name_for_a_magic_that_reads_it(convert_cells, cell):
    assert convert_cells("import torch", cell)[0] == ["import paddlify_rt as torch", cell]


def test_added_lines_respect_magics_and_indentation(project, convert_cells):
    project.write({"other.py": "import torch\n"})
    assert convert_cells("!pip install x", "%%time\nx.max()")[0] == [f"!pip install x\n{RT}", "%%time\nrt.max(x)"]
    assert convert_cells("%%time\n%time x.max()")[0] == [f"%%time\n{RT}\n%time rt.max(x)"]
    assert convert_cells("  import os\n\n  x.max()")[0] == [f"  import os\n  {RT}\n\n  rt.max(x)"]


def test_run_brings_the_names_of_another_file(project):
    project.convert(
        {
            "01-setup.ipynb": saved(notebook("import torch")),
            "a.ipynb": saved(notebook("%run ./01-setup.ipynb", "torch.nope")),
        },
        status=1,
    )
    assert sources(project, "01-setup.ipynb") == ["import paddlify_rt as torch"]
    assert 'rt.unsupported("torch.nope")' in sources(project)[1]


def test_findings_name_the_cell_and_the_line_of_the_file(project, convert_cells):
    cells, report = convert_cells(
        "import torch", "def broken(:", "%%cython\nimport torch", "é = 1\né, torch.nope", status=1
    )
    assert cells[1:] == [
        "def broken(:",
        "%%cython\nimport torch",
        'é = 1\né, rt.unsupported("torch.nope")  # paddlify[API001] torch.nope',
    ]
    found = [(each["code"], each["cell"], each["cell_line"]) for each in report["diagnostics"]]
    assert found == [("SRC001", 3, 1), ("SRC003", 4, 1), ("API001", 5, 2)]
    last = report["diagnostics"][-1]
    line = (project.src / "a.ipynb").read_text().splitlines()[last["line"] - 1]
    assert line[last["column"] - 1 : last["end_column"] - 1] == "torch.nope"
    assert "a.ipynb:cell 5:2:4: error[API001]" in project.run("scan", project.src).stdout


def test_other_layouts_keep_their_form(project):
    before, after = (
        notebook("import torch", "x += torch.pi"),
        notebook(RT + "\n_paddlify_semantics = True", "x += rt.pi"),
    )

    def as_strings(document):
        document = copy.deepcopy(document)
        for cell in document["cells"]:
            cell["source"] = "".join(cell["source"])
        return saved(document, None)

    forms = {
        "strings.ipynb": as_strings,
        "windows.ipynb": lambda document: b"\xef\xbb\xbf" + saved(document, "\t").replace(b"\n", b"\r\n"),
        "compact.ipynb": lambda document: json.dumps(document, separators=",:").encode(),
    }
    project.convert({name: form(before) for name, form in forms.items()})
    for name, form in forms.items():
        assert (project.out / name).read_bytes() == form(after)


def test_what_is_no_python_notebook_is_copied(project):
    other = notebook("import torch")
    other["metadata"]["kernelspec"]["language"] = "R"
    files = {
        "cut.ipynb": saved(notebook("import torch"))[:-40],
        "deep.ipynb": b'{"a":' + b"[" * 1_000_000,
        "r.ipynb": saved(other),
    }
    report = project.convert(files, status=1)
    assert [each[:2] for each in project.places(report)] == [
        ("SRC001", "cut.ipynb"),
        ("SRC001", "deep.ipynb"),
        ("SRC003", "r.ipynb"),
    ]
    assert project.snapshot(project.out).items() >= files.items()


def test_cells_convert_as_the_same_lines_do_in_a_script(project):
    statements = [
        "from torch import (nn,\n    absent)",
        "import torch.nn.functional as F",
        "x += torch.tanh(y)",
        "z = (x\n     .max(1))  # why",
        "def f(a):\n    return torch.nope(a)  # own",
        'print(f"{x.min()=}", "é\\t")',
        "torch.gone",
    ]
    rng, files = random.Random(0), {}
    for number in range(60):
        cells = ["import torch", *("\n".join(rng.sample(statements, rng.randint(1, 3))) for _ in range(3))]
        files |= {f"n{number}.ipynb": saved(notebook(*cells)), f"n{number}.py": "\n".join(cells).encode() + b"\n"}
    project.convert(files, status=1)
    for number in range(60):
        assert "\n".join(sources(project, f"n{number}.ipynb")) + "\n" == project.read(f"n{number}.py")


def test_a_converted_notebook_runs(project):
    cells = (
        "import torch\ntorch.manual_seed(0)",
        "x = torch.arange(4.0).view(2, 2)\ny = x[0]\ny += 5",
        "print(x.max(1).values.tolist())",
    )
    project.convert({"notes/a.ipynb": saved(notebook(*cells))}, "--bundle")
    runner = "import json\nfor cell in json.load(open('a.ipynb'))['cells'][1:]: exec(''.join(cell['source']))"
    assert project.python("-c", runner, cwd=project.out / "notes") == "[6.0, 3.0]"

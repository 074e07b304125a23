"""Requirements, in each kind of file that lists them."""

import subprocess
import sys

import pytest
import tomllib
import yaml

PADDLE = "paddlepaddle==3.3.1"
MODEL = {"model.py": "import torch\n"}


def wheel_of(project):
    return str(next(project.out.glob("_paddlify/*.whl")).relative_to(project.out))


def test_a_requirements_file_alone_is_converted(project):
    lines = "--index-url https://example.org/pytorch/whl/cu121\n./w/torch-2.1.0-cp311-linux.whl\n"
    lines += "torch==2.1+cu121 ; os_name == 'posix' \\\n --hash=sha256:0\n"
    report = project.convert({"requirements/gpu.txt": lines})
    assert project.text("requirements/gpu.txt").splitlines() == [
        "# has no Paddle: " + lines.splitlines()[0],
        PADDLE,
        f"{PADDLE}; os_name == 'posix'",
        f"./{wheel_of(project)}",
    ]
    assert [(each["line"], "CUDA" in each["message"]) for each in report["diagnostics"]] == [
        (1, True),
        (3, True),
        (3, False),
    ]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "gbk"])
def test_requirements_keep_their_encoding(project, encoding):
    project.convert({**MODEL, "requirements.txt": "torch  # 框架\r\nnumpy\r\n".encode(encoding)}, "--bundle")
    assert (project.out / "requirements.txt").read_bytes() == f"{PADDLE}  # 框架\r\nnumpy\r\n".encode(encoding)


def test_scan_and_diff_cover_requirements(project):
    project.write({"requirements.txt": "torch\ntorchvision\n"})
    assert "requirements.txt:2:1: warning[DEP003]" in project.run("scan", project.src).stdout
    assert f"-torch\n+{PADDLE}\n torchvision\n" in project.run("convert", project.src, "--diff").stdout


PYPROJECT = """\
[build-system]
requires = ["setuptools", '{0}']

[project]  # 模型 torch
keywords = ["torch"]
dependencies = ["é", "{0}; os_name == 'posix'", "torchvision",  # ["torch"]
  \"\"\"{0}\"\"\", "torch-fidelity"]
optional-dependencies.gpu = ["{0}"]

[dependency-groups]
dev = [{{include-group = "torch"}}, "{0}"]

[tool.poetry.dependencies]
{1}

[tool.poetry.group.dev.dependencies]
{2}

[tool.poetry.extras]
all = ["{3}"]

[tool.mypy]
overrides = [{{module = ["torch", "torch.*"]}}]
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_pyproject(project, newline):
    before = PYPROJECT.format(
        "Torch[opt]>=2,<3", 'torch = "^2.1"', '"torch" = {version = "2", source = "x", optional = true}', "torch"
    )
    after = PYPROJECT.format(
        PADDLE, 'paddlepaddle = "==3.3.1"', 'paddlepaddle = { version = "==3.3.1", optional = true }', "paddlepaddle"
    )
    report = project.convert({"pyproject.toml": before.replace("\n", newline).encode()})
    assert project.text("pyproject.toml") == after.replace("\n", newline)
    assert tomllib.loads(after)["project"]["keywords"] == ["torch"]
    assert project.places(report) == [("DEP006", "pyproject.toml", 2), ("DEP003", "pyproject.toml", 6)]


def test_other_packaging_files(project):
    templates = {
        "Pipfile": ("[packages]\n{}\n", 'torch = "*"', 'paddlepaddle = "==3.3.1"'),
        "setup.cfg": (
            "[options]\npackages =\n  torch\ninstall_requires = numpy; {0}\n[options.extras_require]\n"
            "a =\n\t{0}  # c\n",
            "torch>1",
            PADDLE,
        ),
        "tox.ini": ("[testenv]\ndeps =\n    {}\n", "torch", PADDLE),
    }
    files = {name: text.format(before) for name, (text, before, _) in templates.items()}
    report = project.convert(
        {**files, "uv.lock": 'name = "torch"', "sub/pyproject.toml": "[a]\nb = ['torch'"}, "--bundle", status=1
    )
    for name, (text, _, after) in templates.items():
        assert project.text(name) == text.format(after)
    assert project.places(report) == [("SRC001", "sub/pyproject.toml", 2), ("DEP003", "uv.lock", None)]


def test_requirements_written_out_in_setup_py(project):
    script = "from setuptools import setup\nBASE = ['{0}', 'numpy']\nsetup(keywords=['torch'], "
    script += "install_requires=BASE + ['a'], extras_require={{'torch': ('{0}',)}})\n"
    report = project.convert({**MODEL, "setup.py": script.format("torch>=2")})
    assert project.read("setup.py") == script.format(PADDLE)
    assert [each["code"] for each in report["diagnostics"]] == ["DEP006"]


def built_requirements(project):
    build = "import setuptools.build_meta as b; b.prepare_metadata_for_build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=project.out, check=True, capture_output=True)
    lines = next(project.out.glob("*.dist-info/METADATA")).read_text().splitlines()
    return [line.removeprefix("Requires-Dist: ") for line in lines if line.startswith("Requires-Dist")]


def test_a_setup_py_that_computes_its_requirements_still_builds(project):
    script = "import setuptools\nsetuptools.setup(name='a', py_modules=[], "
    script += "install_requires=open('requirements.txt').readlines())\n"
    project.convert({**MODEL, "setup.py": script, "requirements.txt": "torch\ntqdm\n"})
    assert built_requirements(project) == ["paddlepaddle", "tqdm"]


def test_a_pyproject_that_reads_the_requirements_still_builds(project):
    settings = '[project]\nname = "a"\nversion = "1"\ndynamic = ["dependencies"]\n[tool.setuptools]\npy-modules = []\n'
    settings += 'dynamic.dependencies.file = [\n  "requirements.txt",\n]\n'
    report = project.convert({**MODEL, "pyproject.toml": settings, "requirements.txt": "torch\ntqdm\n"})
    assert built_requirements(project) == [PADDLE, "tqdm"]
    assert wheel_of(project) in report["diagnostics"][0]["message"]


def test_conda_environments(project):
    files = {
        "environment.yml": "name: torch\ndependencies:\n  - python=3.11\n  - pytorch::pytorch=2.1  # c\n"
        "  - pytorch-cuda=12.1\n  - torchvision",
        "envs/b.yaml": "channels:\r\n- pytorch\r\ndependencies:\r\n- pip\r\n- pip:\r\n"
        "  - 'torch>=2'\r\n  - tqdm\r\n- numpy\r\nprefix: /x\r\n",
        "flow.yml": "dependencies: [pytorch]\n",
        "chart.yaml": "apiVersion: v2\ndependencies:\n  - pytorch\n",
    }
    report = project.convert({name: text.encode() for name, text in files.items()})
    assert yaml.safe_load(project.text("environment.yml")) == {
        "name": "torch",
        "dependencies": ["python=3.11", "torchvision", "pip", {"pip": [PADDLE, f"./{wheel_of(project)}"]}],
    }
    added = f"tqdm\r\n  - ../{wheel_of(project)}"
    assert project.text("envs/b.yaml") == files["envs/b.yaml"].replace("torch>=2", PADDLE).replace("tqdm", added)
    assert project.text("chart.yaml") == files["chart.yaml"]
    assert project.places(report) == [
        ("DEP003", "environment.yml", 5),
        ("DEP003", "environment.yml", 6),
        ("DEP003", "flow.yml", 1),
    ]

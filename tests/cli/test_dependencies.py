"""--with, --bundle, the runtime wheel and requirements files."""

import base64
import hashlib
import json
import subprocess
import sys
import zipfile

import pytest

from harness import tools
from paddlify_rt._probes import REDIRECTS

SCRIPT = """
    import multiprocessing
    from importlib import metadata

    import helper.layers
    import single

    def describe(_=None):
        return helper.layers.backend(), single.backend(), metadata.version("Helper-Kit")

    if __name__ == "__main__":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.map(describe, [0]) == [describe()]
        print(*describe())
"""
BACKEND = "def backend():\n    import torch\n    return torch.__name__\n"


@pytest.fixture
def environment(project, monkeypatch):
    """A Python environment with packages that use torch, and a runtime that needs no Paddle."""
    folder = project.root / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    files = {
        "helper/__init__.py": "open(__file__ + '.ran', 'w').close()\n",
        "helper/layers.py": f"import helper\n{BACKEND}def rare():\n    import torch.absent\n",
        "helper/_C.so": b"\x7fELF\0libtorch_cpu.so\0",
        "helper/_plain.so": b"\x7fELF\0libc.so.6\0",
        "helper_kit-1.2.dist-info/METADATA": "Name: Helper-Kit\nVersion: 1.2\nRequires-Dist: torch\n"
        "Requires-Dist: pyyaml>=5\nRequires-Dist: pytest; extra == 'test'\n",
        "helper_kit-1.2.dist-info/RECORD": "helper/__init__.py,,\nhelper_kit-1.2.dist-info/METADATA,,\n",
        "single.py": BACKEND,
        "spread/part.py": BACKEND,
    }
    project.write(files, under=next(folder.glob("lib/*/site-packages")))
    project.write({"paddlify_rt/__init__.py": ""}, under=project.root)
    monkeypatch.setenv("PADDLIFY_RUNTIME", str(project.root / "paddlify_rt"))
    return folder


@pytest.mark.parametrize("name", ["helper", "helper-kit"])
def test_every_way_to_start_finds_the_converted_packages(project, environment, name):
    python = environment / "bin/python"
    files = {"train.py": SCRIPT, "tools/deep/run.py": SCRIPT, "pkg/__init__.py": "", "pkg/run.py": SCRIPT}
    project.convert(files, "--with", f"{name},single", "--python", python, "--bundle")
    assert not list(environment.rglob("*.ran"))
    moved = project.out.rename(project.root / "moved")
    # This interpreter has the originals installed, and no runtime.
    for arguments, cwd in [
        (["train.py"], moved),
        ([moved / "tools/deep/run.py"], project.root),
        (["pkg/run.py"], moved),
        (["-m", "pkg.run"], moved),
        (["-c", "from train import describe; print(*describe())"], moved),
    ]:
        result = subprocess.run([python, *arguments], cwd=cwd, capture_output=True, text=True, timeout=120)
        assert result.stdout == "paddlify_rt paddlify_rt 1.2\n", result.stderr


def test_a_namespace_package_does_not_forward_to_itself(project, environment):
    files = {"main.py": "from spread import part\nprint(part.backend())\n"}
    project.convert(files, "--with", "spread", "--python", environment / "bin/python", "--bundle")
    assert project.python("main.py") == "paddlify_rt"


def test_converting_in_place_again_leaves_the_packages_converted(project, environment):
    project.write({"train.py": "import helper\n"})
    for _ in range(2):
        project.commit()
        result = project.run(
            "convert", project.src, "--in-place", "--with", "helper", "--python", environment / "bin/python"
        )
        assert result.returncode == 0, result.stderr
    assert project.git("status", "--porcelain") == ""


def test_packages_are_reported_apart(project, environment):
    options = ["--with", "helper", "--python", environment / "bin/python"]
    report = project.convert({"train.py": "import helper\n", "requirements.txt": "helper_kit>=1\n"}, *options)
    assert report["packages"]["helper"]["uses"]["manual"] == 1
    assert report["project"]["uses"]["manual"] == 0
    assert sorted(path.name for path in project.out.rglob("*.so")) == ["_plain.so"]
    lines = (project.out / "requirements.txt").read_text().splitlines()
    assert lines[:2] + lines[3:] == ["# converted into _paddlify/: helper_kit>=1", "paddlepaddle==3.3.1", "pyyaml>=5"]
    text = project.run("scan", project.src, *options).stdout
    assert "_C.so: warning[DEP002]" in text
    assert "API001" not in text
    assert "API001" in project.run("scan", project.src, "-v", *options).stdout


def test_the_bundled_runtime_is_the_one_that_runs(project):
    source = "import torch\nx = torch.tensor([[1.0, 3.0]])\nprint(x.max(1)[1].item(), torch.__file__)\n"
    project.convert({"tools/main.py": source}, "--bundle")
    assert project.python("tools/main.py") == f"1 {project.out}/_paddlify/paddlify_rt/__init__.py"


def test_safetensors_opens_torch_files_with_no_import_of_its_back_end(project):
    source = """
        import numpy, safetensors.numpy
        safetensors.numpy.save_file({"a": numpy.ones(1)}, "w.safetensors")
        print(safetensors.safe_open("w.safetensors", "pt").get_tensor("a").add_(1).tolist())
    """
    project.convert({"main.py": source, "model.py": "import torch\n"})
    assert project.python("main.py") == "[2.0]"


def test_the_runtime_wheel_is_valid_and_named_in_the_requirements(project):
    project.convert({"main.py": "import torch\n"})
    paddle, wheel = (project.out / "requirements.txt").read_text().splitlines()
    assert paddle == "paddlepaddle==3.3.1"
    with zipfile.ZipFile(project.out / wheel) as archive:
        *rows, last = archive.read(archive.namelist()[-1]).decode().splitlines()
        assert last.endswith(".dist-info/RECORD,,")
        assert len(rows) == len(archive.namelist()) - 1
        assert any(name.endswith(".so") for name in archive.namelist())
        for name, digest, size in (row.split(",") for row in rows):
            content = archive.read(name)
            expected = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            assert (digest, int(size)) == (f"sha256={expected}", len(content))


def test_requirements_change_only_in_torchs_lines(project):
    kept = b"# torch\r\n-r more.txt\r\nblowtorch==1\r\ntorch-tb-profiler\r\ntorch/local\r\ntorchvision>=0.9\r\n"
    before = b"Torch[x] >= 1.0, <3 ; python_version > '3'  # why\r\ntorch==2.0 \\\r\n  --hash=sha256:0\r\nnumpy"
    after = b"paddlepaddle==3.3.1; python_version > '3'  # why\r\npaddlepaddle==3.3.1\r\nnumpy"
    files = {"main.py": "import torch\n", "requirements.txt": kept + before, "docs/requirements.txt": "sphinx"}
    report = project.convert(files, "--bundle")
    assert (project.out / "requirements.txt").read_bytes() == kept + after
    assert (project.out / "docs/requirements.txt").read_text() == "sphinx"
    assert [(each["code"], each["line"]) for each in report["diagnostics"]] == [("DEP003", 6), ("DEP003", 8)]


def test_files_that_are_only_copied_are_named(project):
    report = project.convert({"demo.ipynb": '{"source": "import torch"}', "other.ipynb": "{}"})
    assert [(each["code"], each["path"]) for each in report["diagnostics"]] == [("SRC003", "demo.ipynb")]


def test_a_missing_runtime_is_an_error(project, monkeypatch):
    monkeypatch.setenv("PADDLIFY_RUNTIME", str(project.root / "absent"))
    assert "cannot find the runtime" in project.convert({"main.py": "import torch\n"}, status=2)
    assert not project.out.exists()


def install(project, environment, files):
    project.write(files, under=next(environment.glob("lib/*/site-packages")))
    return "--python", environment / "bin/python"


def distribution(name, *requirements):
    lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {each}" for each in requirements)]
    return {f"{name}-1.dist-info/METADATA": "\n".join(lines), f"{name}/__init__.py": ""}


def test_auto_finds_what_needs_torch_and_nothing_else(project, environment):
    files = {
        **distribution("indirect", "helper-kit>=1"),
        **distribution("backends", "torch; extra == 'torch'"),
        **distribution("einops", "torch"),
        **distribution("own", "torch"),
        **distribution("unused", "torch"),
        "backends/_torch.py": "import torch\n",
        "undeclared.py": "from torch import nn\n",
    }
    source = "import json, indirect, backends, einops, own, undeclared, absent\n"
    python = install(project, environment, files)
    report = project.convert({"main.py": source, "own/__init__.py": ""}, "--with", "auto", *python)
    assert sorted(report["packages"]) == ["helper", "indirect", "undeclared"]


def test_a_part_of_a_package_brings_what_it_imports(project, environment):
    files = {
        "zoo/__init__.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from .models.other import *\n",
        "zoo/core.py": "import torch\n",
        "zoo/models/__init__.py": "",
        "zoo/models/one/__init__.py": "from ..shared import layer\n",
        "zoo/models/shared.py": "def layer():\n    import zoo.models.deep.inner\n",
        **{f"zoo/models/{name}/__init__.py": "" for name in ("deep", "other", "mine")},
    }
    python = install(project, environment, files)
    project.convert({"main.py": "from zoo.models import mine\n"}, "--with", "zoo.models.one", *python)
    kept = sorted(path.name for path in (project.out / "_paddlify/zoo/models").iterdir())
    assert kept == ["__init__.py", "deep", "mine", "one", "shared.py"]
    assert (project.out / "_paddlify/zoo/core.py").exists()
    assert "zoo has no such module" in project.convert({}, "--with", "zoo.models.two", *python, status=2)


def test_a_rule_pack_adds_packages_and_replaces_text(project, environment):
    replacements = [
        {"file": "layers.py", "old": old, "new": new, "note": "Why."}
        for old, new in (("torch.__name__", "'replaced'"), ("not there", "other"))
    ]
    pack = {"note": "Why.", "with": ["single"], "optional": ["spread"], "replacements": replacements}
    (rules := project.root / "pack.json").write_text(json.dumps({"version": 1, "packages": {"helper": pack}}))
    options = ("--with", "helper", "--python", environment / "bin/python", "--rules", rules, "--bundle")
    report = project.convert({"main.py": "import helper.layers\nprint(helper.layers.backend())\n"}, *options)
    assert sorted(report["packages"]) == ["helper", "single"]
    assert [each["code"] for each in report["diagnostics"]].count("DEP005") == 1
    assert project.python("main.py") == "replaced"


def test_probes_for_a_computed_name_find_the_runtime(project):
    source = """
        import importlib, importlib.metadata, importlib.util

        def probe(name):
            return importlib.util.find_spec(name) is not None and importlib.metadata.version(name)

        target = "torch.optim.Adam".rsplit(".", 1)
        print(probe("torch"), probe("torch_absent"), importlib.metadata.metadata("torch")["Name"])
        print(getattr(importlib.import_module(target[0]), target[1]).__name__,
              importlib.import_module(f"json.{'tool'}").__name__)
    """
    project.convert({"main.py": source})
    assert project.python("main.py") == "2.16.0 False torch\nAdam json.tool"
    assert 'import_module(f"json.' in (project.out / "main.py").read_text()


def test_a_probe_is_seen_through_a_fallback_to_the_backport(project):
    source = """
        import sys, torch

        if sys.version_info < (3, 8):
            import importlib_metadata
        else:
            import importlib.metadata as importlib_metadata
        try:
            from importlib.metadata import version
        except ImportError:
            from importlib_metadata import version

        print([probe for name in ["torch"] for probe in (importlib_metadata.version(name), version(name))])
        print(importlib_metadata.version("torch"), version("torch"))
    """
    project.convert({"main.py": source})
    assert project.python("main.py") == "['2.16.0', '2.16.0']\n2.16.0 2.16.0"


def test_the_runtime_redirects_what_the_rules_do():
    tables = [json.loads(path.read_text()).get("redirects", {}) for path in (tools.ROOT / "mappings").glob("*.json")]
    redirects = {source: target for table in tables for source, target in table.items()}
    assert redirects == {**REDIRECTS, "safetensors.safe_open": redirects["safetensors.safe_open"]}


def test_an_unsupported_object_made_while_a_package_loads_raises_when_used(project, environment):
    module = "from torch.distributed.tensor import Shard\nPLAN = Shard(0) or None\ndef use():\n    return Shard(1)\n"
    source = """
        import sharding

        for use in (lambda: int(sharding.PLAN.dim), sharding.use):
            try:
                use()
            except NotImplementedError as error:
                print(str(error).split()[0])
    """
    python = install(project, environment, {"sharding.py": module})
    project.convert({"main.py": source}, "--with", "sharding", *python)
    assert project.python("main.py").split() == [f"torch.distributed.tensor.Shard{end}" for end in ("(...).dim", "")]


def test_the_cached_wheel_follows_the_runtime(project, monkeypatch):
    project.write({"paddlify_rt/__init__.py": "first"}, under=project.root)
    monkeypatch.setenv("PADDLIFY_RUNTIME", str(project.root / "paddlify_rt"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.root / "cache"))

    def packed():
        project.convert({"main.py": "import torch\n"})
        with zipfile.ZipFile(next(project.out.glob("_paddlify/*.whl"))) as wheel:
            return wheel.read("paddlify_rt/__init__.py")

    assert packed() == packed() == b"first"
    (stored,) = (project.root / "cache/paddlify").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert packed() == b"first"
    project.write({"paddlify_rt/__init__.py": "other"}, under=project.root)
    assert packed() == b"other"
    monkeypatch.setenv("XDG_CACHE_HOME", str(stored))
    assert packed() == b"other"

"""Source packages from PyPI: converted with one command, installed with pip where there is no torch, and compared."""

import hashlib
import shutil
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import extensions, tools, twins

pytestmark = [pytest.mark.sweep, pytest.mark.xdist_group("packages")]
CASES = Path(__file__).parent / "cases"


class Package(NamedTuple):
    requirement: str
    sha256: str
    own_tests: tuple = ()  # Arguments for pytest.
    reference_edit: tuple = ()  # For the build against torch only: a file, a text in it, and what replaces that.


PACKAGES = {
    "torch_discounted_cumsum": Package(
        "torch-discounted-cumsum==1.1.0",
        "34e6a7e10f416a7aa84e5fb4e00d6a84a0cfbb0a68bcf22a3434488360f0ea37",
        own_tests=("tests/test.py",),
    ),
    "chamferdist": Package(
        "chamferdist==1.0.3",
        "ac9d3a723329d230bcdd5ee8a01f13632ebae31b2ae221116579637ed57a4567",
        reference_edit=("setup.py", "-std=c++17", "-std=c++20"),  # This torch needs C++20.
    ),
    "torchlpc": Package(
        "torchlpc==0.7.2", "260a765645cdf0112d3fcfcebc41d11855ac52264b3185f24068ad873b1b0be3", own_tests=("tests",)
    ),
    "torch_scatter": Package(
        "torch-scatter==2.1.2", "69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47"
    ),
}


def unpacked(name):
    package, folder = PACKAGES[name], extensions.BUILDS / "packages" / name
    if not (folder / "source").is_dir():
        options = ["--no-deps", "--no-build-isolation", "--no-binary", ":all:", "-d", folder]
        tools.run([tools.TORCH_PYTHON, "-m", "pip", "download", *options, package.requirement])
        (archive,) = folder.glob("*.tar.gz")
        assert hashlib.sha256(archive.read_bytes()).hexdigest() == package.sha256
        with tarfile.open(archive) as members:
            members.extractall(folder)
        (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "source")
    return folder / "source"


def built_against_torch(name):
    source, target = unpacked(name), extensions.BUILDS / "packages" / name / "installed"
    if not target.is_dir():
        work = shutil.copytree(source, source.with_name("reference"), dirs_exist_ok=True)
        if PACKAGES[name].reference_edit:
            file, old, new = PACKAGES[name].reference_edit
            (work / file).write_text((work / file).read_text().replace(old, new))
        options = ["--no-deps", "--no-build-isolation", "--target", target]
        tools.run([tools.TORCH_PYTHON, "-m", "pip", "install", *options, work], timeout=3600)
    return target


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment with neither framework."""
    folder = tmp_path_factory.mktemp("environment")
    tools.run([sys.executable, "-m", "venv", "--without-pip", folder])
    tools.run([sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "pip", "pytest", "tqdm"])
    return folder / "bin/python"


@pytest.fixture(scope="module", params=PACKAGES)
def installed(request, tmp_path_factory, python):
    name, output = request.param, tmp_path_factory.mktemp(request.param) / "out"
    extensions.convert(unpacked(name), output)
    with extensions.build_variables(output.parent):
        # The runtime has the same version from one run to the next.
        tools.run([python, "-m", "pip", "uninstall", "-y", "paddlify-rt"])
        tools.run([python, "-m", "pip", "install", "-r", "requirements.txt", "."], cwd=output, timeout=3600)
        tools.run([python, "-c", "import torch"], accept=(1,))
        yield name, output


def test_values_and_gradients_are_those_of_the_original(installed, python, tmp_path):
    name, source = installed[0], tmp_path / "cases"
    source.mkdir()
    shutil.copy(twins.SUPPORT, source)
    cases = Path(shutil.copy(CASES / f"{name}.py", source / f"cases_{name}.py"))
    tools.convert(source, tmp_path / "converted", accept=(0, 1))
    # Beside the cases, so that only this side finds it.
    for entry in built_against_torch(name).iterdir():
        (source / entry.name).symlink_to(entry)
    sides = extensions.Sides(cases, tmp_path / "converted" / cases.name, python)
    for case in twins.case_names(cases):
        sides.check(case)


def test_own_tests_pass(installed, python, tmp_path):
    name, output = installed
    if not PACKAGES[name].own_tests:
        pytest.skip("the source package holds no tests")
    # Away from the sources, which have no compiled module beside them.
    shutil.copytree(output / "tests", tmp_path / "tests")
    done = tools.run([python, "-m", "pytest", "-q", *PACKAGES[name].own_tests], cwd=tmp_path, timeout=3600)
    print(name, done.stdout.splitlines()[-1])


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_cuda_files_compile(installed, tmp_path):
    from paddlify_rt._extensions import toolchain

    sources = [str(path) for path in installed[1].rglob("*.cu") if "build" not in path.relative_to(installed[1]).parts]
    flags = toolchain.Flags(
        "module", ["-DWITH_CUDA", *(f"-I{each}" for each in toolchain.include_folders(True))], [], []
    )
    objects = toolchain.compile_sources(sources, flags, tmp_path, verbose=False)
    assert sources and all(b".nv_fatbin" in Path(each).read_bytes() for each in objects)

"""The test suites that source packages ship, run on torch and, converted, on Paddle."""

import hashlib
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from harness import tools, twins

KEPT = tools.ROOT / "build/ecosystem/suites"
UNLIMITED = 24 * 3600


class Suite(NamedTuple):
    name: str
    version: str
    sha256: str
    tests: tuple  # Arguments for pytest.
    packages: str  # For --with.


SUITES = {
    "timm_tests": Suite(
        "timm",
        "1.0.32",
        "f9d2e6f7132250779967ffbe79bfd9502aa45f10ea69eb1b4c73e9840cfd2041",
        tuple(
            f"tests/test_{name}.py"
            for name in ("layers", "layers_drop", "layers_pool", "layers_pos_embed", "optim", "scheduler")
        ),
        "auto",
    ),
    "sb3_tests": Suite(
        "stable_baselines3",
        "2.9.2",
        "8af267e9513343f481b3f0680b7740ad79a746873db24f18a9fb2edcbd9a2df7",
        ("tests", "-m", "not expensive"),
        "auto",
    ),
}


def _unpacked(suite):
    source, archive = KEPT / f"{suite.name}-{suite.version}", KEPT / f"{suite.name}-{suite.version}.tar.gz"
    if not archive.exists():
        options = ["--no-deps", "--no-binary", suite.name, "-d", KEPT]
        tools.run([tools.PADDLE_PYTHON, "-m", "pip", "download", *options, f"{suite.name}=={suite.version}"])
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == suite.sha256, f"{archive.name} is not the pinned file"
    if not source.is_dir():
        with tarfile.open(archive) as files:
            files.extractall(KEPT)
    return source


def _run(python, project, tests, report, jobs):
    options = ["-q", "-p", "no:cacheprovider", "--timeout=600", "-n", jobs, "--continue-on-collection-errors"]
    # A configuration of its own keeps ours, in a folder above, out of it.
    options += ["-c", "pyproject.toml", "--rootdir=.", "--tb=short", f"--junitxml={report}"]
    tools.run([python, "-m", "pytest", *options, *tests], project, accept=(0, 1), timeout=UNLIMITED)


def _outcomes(report):
    """{test: why it did not pass, or None}. Objects in a test's parameters print their framework and address."""
    outcomes = {}
    for test in ElementTree.parse(report).iter("testcase"):
        name = f"{test.get('classname').removeprefix('tests.')}::{test.get('name')}"
        fault = next((child for child in test if child.tag in ("failure", "error", "skipped")), None)
        outcomes[name] = None if fault is None else f"{fault.tag}: {fault.text or fault.get('message')}"
    return outcomes


def on_torch(suite, jobs):
    """The tests that pass on torch."""
    key = hashlib.sha256(repr((suite, twins.torch_packages())).encode()).hexdigest()[:16]
    report = KEPT / f"{suite.name}-{key}.xml"
    if not report.exists():
        # In a copy, since tests leave files behind.
        copy = shutil.copytree(_unpacked(suite), KEPT / f"{suite.name}-running", dirs_exist_ok=True)
        _run(tools.TORCH_PYTHON, copy, suite.tests, report, jobs)
        shutil.rmtree(copy)
    return [name for name, fault in _outcomes(report).items() if fault is None]


def problems(suite, folder: Path, jobs):
    """{test: {"test": why it fails on Paddle, or None}}, for the tests that pass on torch."""
    passing = on_torch(suite, jobs)
    output, report = folder / "converted", folder / "report.xml"
    shutil.rmtree(output, ignore_errors=True)
    tools.convert(_unpacked(suite), output, "--with", suite.packages, "--python", tools.TORCH_PYTHON, accept=(0, 1))
    _run(tools.PADDLE_PYTHON, output, suite.tests, report, jobs)
    outcomes = _outcomes(report)
    return {name: {"test": outcomes.get(name, "not collected")} for name in passing}

"""One extension, from its sources to its gradients."""

import shutil
import sys
import zipfile

import pytest

from harness import extensions, tools, twins

pytestmark = pytest.mark.xdist_group("small_extension")
CASES = tools.ROOT / "tests/extensions/cases"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    source, output = extensions.staged("small", folder), folder / "out"
    shutil.copy(CASES / "small.py", source / "cases.py")
    report = extensions.convert(source, output).stdout
    assert "2 C++ files" in report and "warning" not in report, report
    tools.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, output])
    (wheel,) = folder.glob("smooth-*.whl")
    zipfile.ZipFile(wheel).extractall(output)

    reference = folder / "reference"
    reference.mkdir()
    for path, name in (
        (source / "cases.py", "cases.py"),
        (twins.SUPPORT, "support.py"),
        (CASES / "small_in_python.py", "smooth.py"),
    ):
        shutil.copy(path, reference / name)
    return output, extensions.Sides(reference / "cases.py", output / "cases.py")


@pytest.mark.parametrize("name", twins.case_names(CASES / "small.py"))
def test_gives_the_numbers_of_torch(built, name):
    built[1].check(name)


def test_the_wheel_asks_for_paddle(built):
    metadata = (built[0] / "smooth-1.0.dist-info/METADATA").read_text()
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist")] == [
        "Requires-Dist: paddlepaddle"
    ]

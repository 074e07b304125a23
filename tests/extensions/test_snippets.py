"""The same C++ snippets, built against libtorch and against the runtime's headers."""

import pytest

from harness import extensions, tools, twins

pytestmark = [pytest.mark.sweep, pytest.mark.xdist_group("snippets")]


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    source, output = (
        extensions.staged("snippets", extensions.BUILDS / "sources"),
        tmp_path_factory.mktemp("snippets") / "out",
    )
    report = extensions.convert(source, output).stdout
    assert "warning" not in report, report
    with extensions.build_variables(extensions.BUILDS):
        # Importing builds, which takes longer than a case may.
        tools.run([tools.TORCH_PYTHON, source / "cases.py"])
        tools.run([tools.PADDLE_PYTHON, output / "cases.py"])
        return extensions.Sides(source / "cases.py", output / "cases.py")


@pytest.mark.parametrize("name", twins.case_names(extensions.FIXTURES / "snippets/cases.py"))
def test_gives_the_results_of_libtorch(sides, name):
    sides.check(name)

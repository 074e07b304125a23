"""Each case under cases/ is a torch program whose conversion must give what real torch gives."""

from pathlib import Path

import pytest

from harness import twins

FAMILIES = sorted(path for path in (Path(__file__).parent / "cases").glob("*.py") if path.name != "support.py")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    families = {}

    def of(path):
        if path not in families:
            families[path] = twins.Twins(path, tmp_path_factory.mktemp(path.stem))
        return families[path]

    return of


@pytest.mark.parametrize(
    ("path", "case"),
    [
        pytest.param(path, case, id=f"{path.stem}-{case[5:]}", marks=pytest.mark.xdist_group(path.stem))
        for path in FAMILIES
        for case in twins.case_names(path)
    ],
)
def test_matches_torch(results, path, case):
    results(path).check(case)

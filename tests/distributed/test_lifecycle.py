from pathlib import Path

import pytest

from harness import twins
from harness.ranks import Ranks

pytestmark = pytest.mark.sweep
CASES = Path(__file__).parent / "cases/lifecycle.py"


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return Ranks(CASES, tmp_path_factory.mktemp("lifecycle"))


@pytest.mark.parametrize("name", twins.case_names(CASES))
def test_two_ranks_match_torch(ranks, name):
    ranks.check(name)

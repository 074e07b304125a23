import pytest

from harness import tools


@pytest.fixture(autouse=True, scope="session")
def _front_end():
    if not tools.PADDLIFY.with_name("paddlify-cpp").exists():
        pytest.skip("paddlify was built without LLVM")

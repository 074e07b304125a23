"""The converter's layers depend on each other in one direction."""

import re

LAYERS = ["text", "system", "rules", "python", "formats", "report", "output", "cpp", "project", "docs", "cli"]


def test_no_layer_includes_a_later_one(repository):
    root = repository / "converter"
    assert {path.name for path in root.iterdir() if path.is_dir()} == set(LAYERS)
    for path in [*root.rglob("*.cpp"), *root.rglob("*.h")]:
        included = re.findall(r'#include "(\w+)/', path.read_text())
        assert max(map(LAYERS.index, included), default=0) <= LAYERS.index(path.relative_to(root).parts[0]), path

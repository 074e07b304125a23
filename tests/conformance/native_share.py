"""How many of a package's calls of torch's functions become calls of Paddle's."""

import ast
import re
import tempfile
from collections import Counter
from pathlib import Path

from harness import tools


def _called(folder):
    for path in sorted(folder.rglob("*.py")):
        source = path.read_text()
        # Elsewhere `F` is torchvision's.
        has_functional = re.search(r"torch\.nn\.functional as F\b|from torch\.nn import functional as F\b", source)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call):
                name = ast.unparse(node.func)
                yield f"nn.functional{name[1:]}" if has_functional and name.startswith("F.") else name


def count(package):
    """({torch function: its calls}, how many of all these became Paddle's)"""
    (source,) = tools.TORCH_PYTHON.parents[1].glob(f"lib/*/site-packages/{package}")
    with tempfile.TemporaryDirectory() as folder:
        tools.convert(source, Path(folder) / package, accept=(0, 1))
        native = sum(bool(re.fullmatch(r"paddle\.(nn\.functional\.)?\w+", name)) for name in _called(Path(folder)))
    wanted = (name for name in _called(source) if re.fullmatch(r"torch\.\w+|(torch\.)?nn\.functional\.\w+", name))
    return Counter(name.removeprefix("torch.") for name in wanted), native

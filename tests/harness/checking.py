"""Drive `paddlify check` as a user would."""

import functools
import json
import textwrap

from harness import tools, warm_python
from paddlify_check.run.sides import environment

MODELS = tools.ROOT / "tests/check/models"
TORCH = ("--torch-python", tools.TORCH_PYTHON)


@functools.cache
def _warm_interpreters():
    torch = warm_python.interpreter(tools.TORCH_PYTHON, "torch", environment("torch"), environment("torch", True))
    return torch, warm_python.interpreter(tools.PADDLE_PYTHON, "paddlify_rt", environment("paddle"))


def check(*arguments, command, status, cwd=None, cold=False):
    """The one case of the JSON report. Unless `cold`, both sides find their framework imported already."""
    if not cold:
        torch, paddle = _warm_interpreters()
        arguments = ("--paddle-python", paddle, *(torch if word == tools.TORCH_PYTHON else word for word in arguments))
    words = [tools.PADDLIFY, "check", *arguments, "--output-format", "json", *(["--", *command] if command else [])]
    done = tools.run(words, cwd=cwd, accept=None)
    assert done.stdout, done.stderr
    (case,) = json.loads(done.stdout)["cases"]
    assert done.returncode == status, (case["summary"], case["finding"], case["notes"])
    return case


def line_of(path, text):
    """The number of the line on which the first `text` starts."""
    content = path.read_text()
    return content.count("\n", 0, content.index(text)) + 1


def replace(path, old, new):
    line = line_of(path, old)
    path.write_text(path.read_text().replace(old, new, 1))
    return line


class Pair:
    """A small project and its conversion."""

    def __init__(self, folder, files, *options):
        self.folder, self.src, self.out = folder, folder / "src", folder / "out"
        for name, text in ({"main.py": files} if isinstance(files, str) else files).items():
            (self.src / name).parent.mkdir(parents=True, exist_ok=True)
            (self.src / name).write_text(textwrap.dedent(text).lstrip("\n"))
        tools.convert(self.src, self.out, *options, accept=(0, 1))

    def mutate(self, old, new, name="main.py"):
        return replace(self.out / name, old, new)

    def check(self, *options, command=("main.py",), status=0, cold=False):
        return check("src", "out", *TORCH, *options, command=command, status=status, cwd=self.folder, cold=cold)

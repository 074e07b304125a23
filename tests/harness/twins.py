"""Run a file of torch cases on torch, and its conversion on Paddle."""

import ast
import hashlib
import pickle
import shutil
import tempfile
from pathlib import Path

from harness import compare, tools, warm_python

HERE = Path(__file__).parent
SUPPORT = tools.ROOT / "tests/parity/cases/support.py"
CACHE = tools.ROOT / "build/torch-results"
LARGEST_CACHED = 50 * 2**20


def case_names(path):
    tree = ast.parse(path.read_text())
    return [node.name for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("case_")]


def records(path):
    with open(path, "rb") as stream:
        while stream.peek(1):
            yield pickle.load(stream)


def record(python, framework, path, names):
    """Return {case: [(label, result)]}, starting the interpreter again after a crash."""
    results = {}
    while pending := [name for name in names if name not in results]:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "results"
            log.touch()
            status, output = warm_python.run(python, framework, [HERE / "record.py", path, log, *pending], folder)
            last = None
            for name, last, result in records(log):
                results.setdefault(name, [])
                if last == "result":
                    results[name].append(result)
        death = ("crash", ("error", f"exit {status}\n{output.partition('Extension modules')[0][-3000:]}"))
        if last is None:
            results.update({name: [death] for name in pending})
        elif last != "end":
            results[name].append(death)
    return results


def torch_packages():
    return sorted(entry.name for entry in tools.TORCH_PYTHON.parents[1].glob("lib/*/site-packages/*.dist-info"))


def _torch_results(source, names):
    """Results of real torch, kept for as long as the cases and the installed packages stay the same."""
    texts = [path.read_text() for path in (source, SUPPORT, HERE / "record.py")]
    stored = CACHE / hashlib.sha256(repr((texts, torch_packages(), names)).encode()).hexdigest()
    if stored.exists():
        return pickle.loads(stored.read_bytes())
    results = record(tools.TORCH_PYTHON, "torch", source, names)
    data = pickle.dumps(results)
    if len(data) < LARGEST_CACHED and all(result[0] != "error" for rows in results.values() for _, result in rows):
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as partial:
            partial.write(data)
        Path(partial.name).replace(stored)
    return results


class Twins:
    """Both sides' results for the named cases of one file."""

    def __init__(self, path, folder, names=None, options=()):
        names = names or case_names(path)
        source, output = folder / "source", folder / "converted"
        source.mkdir()
        # A prefix keeps a family called `random` or `fft` from hiding a real module.
        copy = source / f"cases_{path.name}"
        shutil.copy(path, copy)
        shutil.copy(SUPPORT, source)
        shutil.copy(HERE / "inference.py", source)
        self.expected = _torch_results(copy, names)
        tools.convert(source, output, *options, accept=(0, 1))
        self.actual = record(tools.PADDLE_PYTHON, "paddlify_rt", output / copy.name, names)

    def check(self, name, tolerances=compare.TOLERANCES):
        expected, actual = self.expected[name], self.actual[name]
        assert expected, f"{name} compared nothing"
        problems = []
        for (label, wanted), (found_label, found) in zip(expected, actual):
            problems += list(compare.differences(wanted, found, found_label or "result", tolerances))[:3]
            # A label may hold a dtype, which prints with the name of its framework.
            if label != found_label.replace("paddle.", "torch."):
                problems.append(f"ran {found_label!r} where torch ran {label!r}")
                break
        if len(expected) != len(actual):
            problems.append(f"{len(actual)} results, torch has {len(expected)}")
        if problems:
            raise AssertionError(f"{len(problems)} differences\n" + "\n".join(problems[:25]))

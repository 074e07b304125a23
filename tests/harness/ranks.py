"""Run a file of torch cases on several loopback ranks, and its conversion on as many ranks of Paddle.

    ranks = Ranks(Path("cases/collectives.py"), folder, world_size=2)
    ranks.check("case_all_reduce")

The file is written like one of tests/parity/cases. Every rank runs every case, in a default gloo group that is
already initialised, and in a working folder that the ranks share. Each rank's results are compared with those of the
same rank on torch.
"""

import hashlib
import pickle
import shutil
import tempfile
from pathlib import Path

from harness import compare, tools, twins, warm_python

RECORDER = twins.HERE / "record_ranks.py"


def record(python, framework, path, names, world_size):
    """Return {case: [(label, result)]} for each rank."""
    with tempfile.TemporaryDirectory() as folder:
        status, output = warm_python.run(python, framework, [RECORDER, framework, world_size, path, *names], folder)
        death = ("crash", ("error", f"exit {status}\n{output[-3000:]}"))
        ranks = []
        for rank in range(world_size):
            log = Path(folder) / f"results-{rank}"
            rows = list(twins.records(log)) if log.exists() else []
            results = {name: [row[2] for row in rows if row[:2] == (name, "result")] for name in names}
            for name in set(names) - {row[0] for row in rows if row[1] == "end"}:
                results[name].append(death)
            ranks.append(results)
    return ranks


def cached(sources, compute, is_sound=lambda results: True):
    """What `compute` gets from real torch, kept while the sources and the installed packages stay the same."""
    installed = sorted(entry.name for entry in tools.TORCH_PYTHON.parents[1].glob("lib/*/site-packages/*.dist-info"))
    texts = [source.read_text() if isinstance(source, Path) else source for source in sources]
    stored = twins.CACHE / hashlib.sha256(repr((texts, installed)).encode()).hexdigest()
    if stored.exists():
        return pickle.loads(stored.read_bytes())
    results = compute()
    if is_sound(results):
        twins.CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=twins.CACHE, delete=False) as partial:
            pickle.dump(results, partial)
        Path(partial.name).replace(stored)
    return results


def _has_no_error(ranks):
    return all(result[0] != "error" for rank in ranks for rows in rank.values() for _, result in rows)


class _Rank(twins.Twins):
    def __init__(self, expected, actual):
        self.expected, self.actual = expected, actual


class Ranks:
    """Both sides' results for the named cases of one file, as lists by rank."""

    def __init__(self, path, folder, world_size=2, names=None, options=()):
        names = names or twins.case_names(path)
        source, output = folder / "source", folder / "converted"
        source.mkdir()
        copy = source / f"cases_{path.name}"
        shutil.copy(path, copy)
        shutil.copy(twins.SUPPORT, source)
        self.expected = cached(
            [copy, twins.SUPPORT, RECORDER, twins.HERE / "record.py", names, world_size],
            lambda: record(tools.TORCH_PYTHON, "torch", copy, names, world_size),
            _has_no_error,
        )
        tools.convert(source, output, *options, accept=(0, 1))
        self.actual = record(tools.PADDLE_PYTHON, "paddlify_rt", output / copy.name, names, world_size)

    def check(self, name, tolerances=compare.TOLERANCES):
        for rank, sides in enumerate(zip(self.expected, self.actual)):
            try:
                _Rank(*sides).check(name, tolerances)
            except AssertionError as error:
                raise AssertionError(f"on rank {rank}: {error}") from None

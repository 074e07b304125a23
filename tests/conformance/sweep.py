"""Take entries through torch, the converter and Paddle."""

import fnmatch
import hashlib
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from conformance import trials, undefined
from harness import tools

HERE = Path(__file__).parent
CACHE = tools.ROOT / "build/conformance"


@dataclass
class Outcome:
    """Each trial of an entry with its fault or None, and the samples that torch itself would not run."""

    results: list
    lost: list

    def faults(self, tier=None):
        return [(trial, fault) for trial, fault in self.results if fault and tier in (None, trial.tier)]


def run_side(python, module, argument_lists):
    def run(arguments):
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": str(HERE.parent), "GLOG_minloglevel": "2"}
        command = [str(part) for part in (python, "-m", f"conformance.{module}", *arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, f"{module} exited {done.returncode}\n{done.stderr[-6000:]}"

    with ThreadPoolExecutor(len(argument_lists)) as pool:
        list(pool.map(run, argument_lists))


class Corpus:
    """Torch's side of the trials, kept for as long as torch and the code that makes them stay the same."""

    def __init__(self, limit=None):
        sources = [*HERE.glob("generate/*.py"), *HERE.glob("driver/*.py"), HERE / "torch_side.py", HERE / "judge.py"]
        installed = [path.name for path in tools.TORCH_PYTHON.parents[1].glob("lib/*/site-packages/torch-*")]
        key = repr(([path.read_text() for path in sorted(sources)], installed, limit))
        self.folder, self.limit = CACHE / hashlib.sha256(key.encode()).hexdigest()[:16], limit
        self.folder.mkdir(parents=True, exist_ok=True)

    def _generate(self, batches):
        run_side(tools.TORCH_PYTHON, "torch_side", [(self.folder, self.limit or 0, *batch) for batch in batches])

    def index(self):
        if not (self.folder / "index").exists():
            self._generate([[]])
        return trials.load(self.folder / "index")

    def matching(self, patterns):
        """The entries that a pattern names, with their variants."""
        entries, names = list(self.index()["entries"]), {}
        for pattern in patterns or ["*"]:
            found = [name for name in entries if any(fnmatch.fnmatchcase(name, pattern + end) for end in ("", ".*"))]
            if pattern.startswith(trials.STRESS):
                found = [trials.STRESS + name for name in self.matching([pattern.removeprefix(trials.STRESS)])]
            if not found:
                raise LookupError(f"no entry matches {pattern!r}")
            names.update(dict.fromkeys(found))
        return list(names)

    def prepare(self, names, jobs=1):
        if missing := [name for name in names if not (self.folder / f"{name}.trials").exists()]:
            self._generate([missing[part::jobs] for part in range(min(jobs, len(missing)))])

    def load(self, name):
        """{trials, lost: the samples that torch refuses, undefined: why others were left out}"""
        stored = trials.load(self.folder / f"{name}.trials")
        reasons = [undefined.reason(name, trial) for trial in stored["trials"]]
        kept = [trial for trial, why in zip(stored["trials"], reasons) if why is None]
        return {**stored, "trials": kept, "undefined": list(filter(None, reasons))}


def replay(corpus, names, choose=lambda name, found: found, jobs=1, python=tools.PADDLE_PYTHON):
    """Return {entry: Outcome} for the trials that `choose` keeps or rewrites."""
    corpus.prepare(names, jobs)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        source, converted = work / "source", work / "converted"
        shutil.copytree(HERE / "driver", source, ignore=shutil.ignore_patterns("__pycache__"))
        described = {}
        for number, name in enumerate(names):
            stored = corpus.load(name)
            chosen = choose(name, stored["trials"])
            imports = ["paddle"] * any("paddle." in trial.code for trial in chosen)
            (source / f"calls_{number}.py").write_text(trials.program(chosen, imports))
            trials.store(work / f"{number}.trials", chosen)
            described[name] = (
                [replace(trial, expected=dict.fromkeys(trial.expected)) for trial in chosen],
                stored["lost"],
            )
        tools.convert(source, converted, accept=(0, 1))
        run_side(python, "paddle_side", [(converted, work, part, jobs) for part in range(jobs)])
        return {
            name: Outcome(list(zip(chosen, trials.load(work / f"{number}.faults"))), lost)
            for number, (name, (chosen, lost)) in enumerate(described.items())
        }

"""Runs a program of cases/ on torch, and converted on Paddle, and compares each stage of each case."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import compare, tools, twins

CASES = Path(__file__).parent / "cases"
SHARED = (
    twins.SUPPORT,
    twins.HERE / "record.py",
    twins.HERE / "inference.py",
    CASES / "digests.py",
    CASES / "runner.py",
)
REFERENCES = tools.ROOT / "build/ecosystem/torch"
# Digests are NumPy arrays scaled to a largest cell of 1.
TOLERANCES = {**compare.TOLERANCES, "float32": (1e-3, 1e-4), "float64": (0, 1e-3)}
TRAINING = ("output", "gradients")
UNLIMITED = 24 * 3600


@dataclass
class Comparison:
    """One program, with the packages that it is converted with. `folder` takes what the run writes."""

    program: str
    packages: str
    folder: Path
    jobs: int = 1

    def __post_init__(self):
        self.source, self.output = self.folder / "source", self.folder / "converted"
        self.source.mkdir(parents=True, exist_ok=True)
        files = [CASES / f"{self.program}.py", *SHARED]
        for file in files:
            shutil.copy(file, self.source)
        # What torch gave is kept for as long as the program and the installed packages stay the same.
        texts = [file.read_text() for file in files if file.name != "inference.py"]
        key = hashlib.sha256(repr((texts, twins.torch_packages())).encode()).hexdigest()[:16]
        self.references = REFERENCES / f"{self.program}-{key}"
        self.references.mkdir(parents=True, exist_ok=True)

    def plan(self):
        path = self.references / "plan.json"
        if not path.exists():
            tools.run([tools.TORCH_PYTHON, "runner.py", self.program, path], self.source, timeout=UNLIMITED)
        return json.loads(path.read_text())

    def _run(self, python, project, cases, results):
        results.mkdir(exist_ok=True)
        plan = self.folder / "pending.json"
        plan.write_text(json.dumps(cases))
        if cases:
            tools.run([python, "runner.py", self.program, plan, results, self.jobs], project, timeout=UNLIMITED)

    def on_torch(self, cases):
        """The results of those cases that run on torch."""
        pending = {case: each for case, each in cases.items() if not (self.references / f"{case}.pickle").exists()}
        self._run(tools.TORCH_PYTHON, self.source, pending, self.references)
        return {case: dict(twins.records(self.references / f"{case}.pickle")) for case in cases}

    def _problems(self, cases):
        expected = self.on_torch(cases)
        runnable = {case: cases[case] for case in cases if all(kind != "error" for kind, *_ in expected[case].values())}
        self._run(tools.PADDLE_PYTHON, self.output, runnable, self.folder / "paddle")
        problems = {}
        for case in runnable:
            actual = dict(twins.records(self.folder / f"paddle/{case}.pickle"))
            stop = actual.get("set-up") or actual.get("crash")
            problems[case] = {
                stage: next(compare.differences(wanted, actual.get(stage, stop), stage, TOLERANCES), None)
                for stage, wanted in expected[case].items()
            }
        return problems

    def problems(self, cases):
        """{case: {stage: the first difference from torch, or None}}, for the cases that run on torch."""
        options = ("--with", self.packages, "--python", tools.TORCH_PYTHON)
        tools.convert(self.source, self.output, *options, accept=(0, 1))
        problems = self._problems(cases)
        # In float32, rounding flips a few ReLUs and ties, and BatchNorm over a few cells magnifies it. Float64 decides.
        rounded = {
            f"{case}+float64": {**cases[case], "dtype": "float64"}
            for case, stages in problems.items()
            if any("cells differ" in (stages.get(stage) or "") for stage in TRAINING)
        }
        for name, stages in self._problems(rounded).items():
            own = problems[name.removesuffix("+float64")]
            own.update({f"{stage} in float64": None for stage in TRAINING if own[stage]})
            own.update({stage: stages[stage] for stage in TRAINING})
        return problems

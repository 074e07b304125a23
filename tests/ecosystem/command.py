"""Runs the ecosystem sweeps, and writes their tables into docs/ecosystem.md."""

import argparse
import fnmatch
import json
import os
import pickle
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ecosystem import comparisons, suites
from ecosystem.comparisons import TRAINING
from harness import tools

WORK = tools.ROOT / "build/ecosystem"
PAGE = tools.ROOT / "docs/ecosystem.md"
# {sweep: [{"cases": patterns of "case stage", "cause": why}]}
EXCEPTIONS = json.loads((Path(__file__).parent / "exceptions.json").read_text())
START, END = "<!-- The sweep writes from here. -->", "<!-- The sweep writes up to here. -->"


class Row(NamedTuple):
    sweep: str
    title: str
    goal: float  # A share of the cases if it is at most 1, else a count.
    stages: tuple = ()  # By default all.


ROWS = (
    Row("timm_models", "timm: each architecture file's smallest model, output and gradients", 0.97, TRAINING),
    Row("timm_models", "The same models, also exported with a dynamic batch and run under Paddle Inference", 0.9),
    Row("torchvision_tasks", "torchvision: detection, segmentation, video and optical-flow models", 1),
    Row("torchvision_data", "torchvision: datasets, `transforms`, `transforms.v2` and its tensor types, in groups", 1),
    Row("transformers_pretrained", "transformers: distilgpt2, distilbert, ViT and whisper-tiny, from their weights", 1),
    Row("transformers_families", "transformers: families with a tiny random configuration, output and gradients", 100),
    Row("trainers", "Training scripts on pytorch-lightning, accelerate and transformers' `Trainer`", 1),
    Row("timm_tests", "timm's own tests of layers, optimizers and schedulers", 0.95),
    Row("sb3_tests", "stable-baselines3's own tests", 0.95),
)  # fmt: skip
SWEEPS = list(dict.fromkeys(row.sweep for row in ROWS))


def run(sweep, patterns, jobs):
    folder = WORK / sweep
    folder.mkdir(parents=True, exist_ok=True)
    if sweep in suites.SUITES:
        return suites.problems(suites.SUITES[sweep], folder, jobs)
    comparison = comparisons.Comparison(sweep, "auto", folder, jobs)
    return comparison.problems({case: each for case, each in comparison.plan().items() if matches(case, patterns)})


def matches(name, patterns):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def cause_of(sweep, case, stage):
    listed = (entry["cause"] for entry in EXCEPTIONS.get(sweep, ()) if matches(f"{case} {stage}", entry["cases"]))
    return next(listed, None)


def failures(results):
    return [
        (sweep, case, stage, problem)
        for sweep, cases in results.items()
        for case, stages in cases.items()
        for stage, problem in stages.items()
        if problem
    ]


def tally(row, cases):
    passed = sum(not any(stages[stage] for stage in row.stages or stages) for stages in cases.values())
    return passed, passed >= (row.goal if row.goal > 1 else row.goal * len(cases))


def tables(results):
    lines = ["| What | Agree with torch | Of | Decided in float64 | Goal |", "|---|---|---|---|---|"]
    for row in ROWS:
        cases = results[row.sweep]
        goal = "All" if row.goal == 1 else f"{row.goal:.0%}" if row.goal < 1 else row.goal
        passed, met = tally(row, cases)
        outputs, gradients = (sum(f"{stage} in float64" in each for each in cases.values()) for stage in TRAINING)
        wide = f"{outputs} outputs, {gradients} gradients" if outputs or gradients else ""
        lines.append(f"| {row.title} | {passed:,} | {len(cases):,} | {wide} | {goal}{'' if met else ': missed'} |")
    by_cause = {}
    for sweep, case, stage, _ in failures(results):
        by_cause.setdefault((sweep, cause_of(sweep, case, stage) or "Not explained"), {})[case] = None
    lines += ["", "| Sweep | Failing | Cases | Cause |", "|---|---|---|---|"]
    for (sweep, cause), cases in by_cause.items():
        names = dict.fromkeys(re.sub(r".*::|\[.*", "", case) for case in cases)
        lines.append(f"| {sweep} | {len(cases)} | {', '.join(f'`{name}`' for name in names)} | {cause} |")
    return "\n".join(lines)


def stored(sweep):
    path = WORK / f"{sweep}.pickle"
    return pickle.loads(path.read_bytes()) if path.exists() else {}


def main():
    parser = argparse.ArgumentParser("sweep_ecosystem.sh", description=__doc__)
    parser.add_argument("sweeps", nargs="*", metavar="SWEEP", help=f"by default all of {', '.join(SWEEPS)}")
    parser.add_argument(
        "-k", dest="cases", action="append", metavar="PATTERN", help="rerun only these cases of a program"
    )
    parser.add_argument("-j", dest="jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--report", action="store_true", help="run nothing, and report the kept results")
    options = parser.parse_args()
    if unknown := set(options.sweeps) - set(SWEEPS):
        parser.error(f"there is no sweep {', '.join(sorted(unknown))}")
    for sweep in () if options.report else options.sweeps or SWEEPS:
        print(f"Running {sweep}", flush=True)
        found = run(sweep, options.cases or ["*"], options.jobs)
        (WORK / f"{sweep}.pickle").write_bytes(pickle.dumps({**stored(sweep), **found} if options.cases else found))
    results = {sweep: cases for sweep in SWEEPS if (cases := stored(sweep))}
    unexplained = [failure for failure in failures(results) if cause_of(*failure[:3]) is None]
    for sweep, case, stage, problem in unexplained:
        print(f"\n== {sweep}: {case} {stage}\n{problem[-1500:]}")
    if len(results) == len(SWEEPS):
        before, rest = PAGE.read_text().split(START)
        PAGE.write_text(f"{before}{START}\n\n{tables(results)}\n\n{END}{rest.split(END)[1]}")
        print(tables(results))
    missed = [row for row in ROWS if row.sweep in results and not tally(row, results[row.sweep])[1]]
    return int(bool(unexplained or missed))


if __name__ == "__main__":
    sys.exit(main())

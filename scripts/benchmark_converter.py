"""Times the converter on two cores: against parsing alone, against PaConvert, on growing input and on one small file.

    .envs/torch/bin/python scripts/benchmark_converter.py

PaConvert is installed from PyPI into a temporary environment with uv, and runs with its default options.
Exits 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PACONVERT = "paconvert==3.3.1"
RUNS = 5


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"{name} is not installed for {sys.executable}")
    return Path(spec.origin).parent


def measure(command: list[str | Path], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure_converter(command: list[str | Path], source: Path, folder: Path) -> Cost:
    """Converts into a new folder, and makes sure that every Python file was written."""
    output = Path(tempfile.mkdtemp(dir=folder))
    cost = measure([*command, source, "-o", output], folder)
    if missing := [path for path in source.rglob("*.py") if not (output / path.relative_to(source)).is_file()]:
        sys.exit(f"{command[0]} left out {len(missing)} files")
    return cost


def report(label: str, runs: list[Cost]) -> Cost:
    cost = Cost(*map(statistics.median, zip(*runs)))
    print(f"{label:34} {cost.wall:8.3f} s wall {cost.cpu:8.3f} s CPU {cost.peak_mb:6.0f} MB, median of {len(runs)}")
    return cost


def copies_of(package: Path, count: int, folder: Path) -> Path:
    project = folder / f"{count} copies"
    for number in range(count):
        shutil.copytree(package, project / str(number) / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    return project


def install_paconvert(environment: Path) -> Path:
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, environment], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", environment, PACONVERT], check=True)
    return environment / "bin" / "paconvert"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--paddlify", default=os.environ.get("PADDLIFY", ROOT / "build/bin/paddlify"), type=Path)
    paddlify = parser.parse_args().paddlify.resolve()
    timm, transformers = package_folder("timm"), package_folder("transformers")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def convert(source: Path) -> Cost:
            return measure_converter([paddlify, "convert", "--isolated"], source, folder)

        one_file = ROOT / "examples/shapes_classifier/model.py"
        convert(one_file)  # Fills the cache with the runtime's wheel.
        small = report("one file, into a folder", [convert(one_file) for _ in range(4 * RUNS)])
        printing: list[str | Path] = [paddlify, "convert", one_file, "-o", "-"]
        report("one file, printed", [measure(printing, folder) for _ in range(4 * RUNS)])

        parsing: list[str | Path] = [paddlify.with_name("paddlify_parse_only"), transformers, "2"]
        pairs = [(convert(transformers), measure(parsing, folder)) for _ in range(RUNS)]
        large = report("transformers", [pair[0] for pair in pairs])
        parsed = report("transformers, parsing alone", [pair[1] for pair in pairs])

        lines = sum(path.read_bytes().count(b"\n") for path in timm.rglob("*.py"))
        per_line = []
        for count in (1, 3, 11):
            project = copies_of(timm, count, folder)
            per_line.append(report(f"{count * lines:,} lines", [convert(project) for _ in range(3)]).wall / count)

        paconvert: list[str | Path] = [install_paconvert(folder / "environment"), "--exclude_packages", "timm", "-i"]
        ours = report("timm", [convert(timm) for _ in range(RUNS)])
        theirs = report(f"timm, {PACONVERT}", [measure_converter(paconvert, timm, folder)])

    goals = [
        ("transformers, over parsing alone", large.wall / parsed.wall, "<=", 2),
        ("timm, PaConvert's time over ours", theirs.wall / ours.wall, ">=", 150),
        ("time for a line, 11 copies over 1", per_line[-1] / per_line[0], "<=", 1.2),
        ("one file, in ms", small.wall * 1000, "<=", 30),
        ("transformers, peak MB", large.peak_mb, "<=", 1000),
    ]
    missed = [label for label, value, sign, goal in goals if (value > goal if sign == "<=" else value < goal)]
    for label, value, sign, goal in goals:
        print(f"{label:34} {value:8.2f}   goal {sign} {goal}{'   MISSED' * (label in missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

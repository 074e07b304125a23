"""Converts timm with paddlify and with PaConvert on the same two cores, and measures peak memory on transformers.

    .envs/torch/bin/python scripts/benchmark_converter.py

PaConvert is installed from PyPI into a temporary environment with uv, and runs with its default options.
Exits 1 if paddlify is less than 100 times as fast, or needs 1 GB.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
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
MIN_RATIO = 100
MAX_PEAK_MB = 1000


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"{name} is not installed for {sys.executable}")
    return Path(spec.origin).parent


def measure(command: list[str | Path], source: Path, output: Path) -> Cost:
    """Runs a converter, and makes sure that it wrote every Python file."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=output.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    missing = [path for path in source.rglob("*.py") if not (output / path.relative_to(source)).is_file()]
    if process.returncode not in (0, 1) or missing:
        sys.exit(f"{command[0]} exited with {process.returncode} and left out {len(missing)} files")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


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

        def convert(source: Path, label: str) -> Cost:
            return measure([paddlify, "convert", source, "-o", folder / label], source, folder / label)

        paconvert = install_paconvert(folder / "environment")
        runs = [convert(timm, f"timm{run}") for run in range(RUNS)]
        ours = Cost(*map(statistics.median, zip(*runs)))
        output = folder / "paconvert"
        theirs = measure([paconvert, "-i", timm, "-o", output, "--exclude_packages", "timm"], timm, output)
        large = convert(transformers, "transformers")

    rows = {f"timm, paddlify (median of {RUNS})": ours, f"timm, {PACONVERT}": theirs, "transformers, paddlify": large}
    for label, cost in rows.items():
        print(f"{label:32} {cost.wall:8.2f} s wall {cost.cpu:8.2f} s CPU {cost.peak_mb:6.0f} MB")
    ratio = theirs.wall / ours.wall
    print(f"paddlify is {ratio:.0f} times as fast by the clock, and {theirs.cpu / ours.cpu:.0f} times by CPU time")
    return 0 if ratio >= MIN_RATIO and large.peak_mb < MAX_PEAK_MB else 1


if __name__ == "__main__":
    sys.exit(main())

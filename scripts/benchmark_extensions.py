"""Times the conversion of torch-scatter beside g++, and calls of a converted extension beside libtorch.

    .envs/torch/bin/python scripts/benchmark_extensions.py

It uses the sources and the tools that scripts/sweep_extensions.sh fetches. Exits 1 unless the whole package converts
in less time than g++ takes to check the syntax of three of its files.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PADDLIFY = ROOT / "build/bin/paddlify"
BUILDS = ROOT / "build/extensions"
SOURCE = BUILDS / "packages/torch_scatter/source"
CHECKED = ("scatter_cpu.cpp", "segment_coo_cpu.cpp", "segment_csr_cpu.cpp")


def run(*command: str | Path) -> tuple[float, str]:
    path = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
    variables = {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", "TORCH_EXTENSIONS_DIR": str(BUILDS)}
    start = time.perf_counter()
    done = subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout


def converts_sooner(folder: Path) -> bool:
    include = Path(sysconfig.get_path("purelib"), "torch/include")
    flags = [f"-I{each}" for each in (include, include / "torch/csrc/api/include")]
    compiler = sum(run("g++", "-std=c++20", "-fsyntax-only", *flags, SOURCE / "csrc/cpu" / name)[0] for name in CHECKED)
    print(f"g++ -fsyntax-only, three files one after the other: {compiler:.1f} s")
    ratios = []
    for jobs in ("1", "2"):
        seconds = run(PADDLIFY, "convert", SOURCE, "-o", folder / jobs, "--python", sys.executable, "-j", jobs)[0]
        ratios.append(seconds / compiler)
        print(f"paddlify convert -j{jobs}, the whole package: {seconds:.1f} s, {ratios[-1]:.2f} of that")
    return max(ratios) < 1


def time_calls(folder: Path) -> None:
    script = ROOT / "benchmarks/extension_calls.py"
    run(PADDLIFY, "convert", script, "-o", folder / "calls")
    sides = (sys.executable, script), (ROOT / ".envs/paddle/bin/python", folder / "calls" / script.name)
    original, converted = (json.loads(run(*side)[1].splitlines()[-1]) for side in sides)
    for name, seconds in converted.items():
        print(f"{name}: {seconds * 1e6:.0f} us, {seconds / original[name]:.1f} times libtorch's")


def main() -> int:
    if not SOURCE.is_dir():
        sys.exit("torch-scatter's sources are missing; run scripts/sweep_extensions.sh -k torch_scatter")
    with tempfile.TemporaryDirectory() as folder:
        is_sooner = converts_sooner(Path(folder))
        time_calls(Path(folder))
    return 0 if is_sooner else 1


if __name__ == "__main__":
    sys.exit(main())

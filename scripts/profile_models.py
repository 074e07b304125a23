"""Profiles training steps of real models on the CPU, converted and on torch, and prints the time of each operation.

The models are in profiled_steps.py. The operations that lose the most time come first.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(__file__).with_name("profiled_steps.py")
SMALLEST_SHARE = 0.005


def python_of(environment: str) -> Path:
    return ROOT / ".envs" / environment / "bin/python"


def convert(folder: Path) -> Path:
    source, converted = folder / "source", folder / "converted"
    source.mkdir()
    shutil.copy(PROGRAM, source)
    libraries = ["--with", "timm,torchvision", "--python", str(python_of("torch"))]
    command = [str(ROOT / "build/bin/paddlify"), "convert", str(source), "-o", str(converted), *libraries]
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode > 1:
        sys.exit("the models could not be converted")
    return converted / PROGRAM.name


def profiles(environment: str, program: Path, arguments: list[str]) -> list[dict[str, Any]]:
    done = subprocess.run([python_of(environment), program, *arguments], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"the profile failed on {environment}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def row(name: str, theirs: list[float], ours: list[float], step: float) -> str:
    times = " | ".join(f"{seconds * 1e3:.1f}" for seconds in (*theirs, *ours))
    return f"| {name} | {times} | {sum(ours) / sum(theirs):.2f} | {sum(ours) / step:.0%} |"


def report(theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    step = sum(ours["step"])
    print(f"\n## {ours['model']}\n")
    print("| Milliseconds | torch forward | backward and update | Converted forward | backward and update ", end="")
    print("| Times torch's | Share |\n|---|---|---|---|---|---|---|")
    print(row("Whole step", theirs["step"], ours["step"], step))
    pairs = [(name, theirs["operations"].get(name), own) for name, own in ours["operations"].items()]
    shown = [pair for pair in pairs if pair[1] and sum(pair[2]) >= SMALLEST_SHARE * step]
    for name, peer, own in sorted(shown, key=lambda pair: sum(pair[1]) - sum(pair[2])):
        print(row(name, peer, own, step))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"names in {PROGRAM.name}; all of them by default")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    arguments = [str(options.threads), *options.models]
    on_torch = profiles("torch", PROGRAM, arguments)
    with tempfile.TemporaryDirectory() as folder:
        on_paddle = profiles("paddle", convert(Path(folder)), arguments)
    for pair in zip(on_torch, on_paddle):
        report(*pair)


if __name__ == "__main__":
    main()

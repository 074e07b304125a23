"""Times the CPU kernels beside torch's, both called from Python, with the same threads, in turns.

Each `bench_` function under benchmarks/ is torch code that yields (size, call). It runs on torch, and converted on
Paddle. Exits 1 if the geometric mean of the ratios is below 1.5, or any ratio is below 0.9.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LOWEST_MEAN, LOWEST_RATIO = 1.5, 0.9


class Side:
    """One framework's process. It is stopped between its turns, because idle OpenMP threads spin."""

    def __init__(self, environment: str, script: Path, arguments: list[str]) -> None:
        command = [str(ROOT / ".envs" / environment / "bin/python"), str(script), *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, request: str) -> Any:
        assert self.process.stdin is not None and self.process.stdout is not None
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"{self.process.args!r} ended early")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)


def compare(peer: Side, ours: Side, rounds: int) -> dict[str, float]:
    print("| Kernel | Size | Peer, ms | Converted, ms | Ratio |\n|---|---|---|---|---|")
    ratios = {}
    while (case := peer.ask("next")) is not None:
        if ours.ask("next") != case:
            sys.exit(f"the two sides disagree on the case after {case}")
        pairs = [(peer.ask("time"), ours.ask("time")) for _ in range(rounds)]
        theirs, own = (statistics.median(times) * 1e3 for times in zip(*pairs))
        ratio = ratios[", ".join(case)] = statistics.median(a / b for a, b in pairs)
        print(f"| {case[0]} | {case[1]} | {theirs:.3f} | {own:.3f} | {ratio:.2f} |", flush=True)
    return ratios


def main() -> int:
    families = sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py") if path.stem != "timing")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=families, help=f"some of {', '.join(families)}")
    parser.add_argument("-k", dest="part", default="", help="only the kernels whose name has this in it")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    arguments = [str(options.threads), options.part, *options.families]
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder) / "converted"
        convert: list[str | Path] = [ROOT / "build/bin/paddlify", "convert", ROOT / "benchmarks", "-o", converted]
        if subprocess.run(convert, stdout=subprocess.DEVNULL, check=False).returncode > 1:
            return 2
        sides = (
            Side("torch", ROOT / "benchmarks/timing.py", arguments),
            Side("paddle", converted / "timing.py", arguments),
        )
        try:
            ratios = compare(*sides, options.rounds)
        finally:
            for side in sides:
                side.process.kill()
    if not ratios:
        sys.exit(f"no kernel has {options.part!r} in its name")
    mean = statistics.geometric_mean(ratios.values())
    slow = {case: ratio for case, ratio in ratios.items() if ratio < LOWEST_RATIO}
    print(f"\n{len(ratios)} cases on {options.threads} threads: geometric mean {mean:.2f}")
    print(f"{len(slow)} below {LOWEST_RATIO}")
    for case, ratio in slow.items():
        print(f"  {ratio:.2f}  {case}")
    return int(mean < LOWEST_MEAN or bool(slow))


if __name__ == "__main__":
    sys.exit(main())

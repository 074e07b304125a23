"""Times training steps of converted models beside the same models written in Paddle, and beside torch, in turns.

All three get the same threads, and both Paddle sides the same MKL setting. Then it times the runtime's import.
Exits 1 if a converted step takes over 1.05 times the hand-written one, or the import adds 10% to Paddle's.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark_kernels import ROOT, Side

MODELS = ROOT / "benchmarks/models"
SLOWEST_STEP, SLOWEST_IMPORT = 1.05, 0.10
IMPORTS = """
import json, time
times = [time.perf_counter()]
for line in ("import paddle", "import paddlify_rt", "import paddlify_rt.nn, paddlify_rt.optim, paddlify_rt.utils.data"):
    exec(line)
    times.append(time.perf_counter())
print(json.dumps([(each - times[1]) / (times[1] - times[0]) for each in times[2:]]))
"""


def compare_steps(sides: list[Side], rounds: int) -> list[float]:
    print("| Model | Input | torch, ms | By hand, ms | Converted, ms | To by hand | To torch |\n|" + "---|" * 7)
    ratios = []
    while (case := [side.ask("next") for side in sides][0]) is not None:
        turns = [[side.ask("time") for side in sides] for _ in range(rounds)]
        times = " | ".join(f"{statistics.median(each) * 1e3:.1f}" for each in zip(*turns))
        to_torch, to_hand = (statistics.median(turn[2] / turn[peer] for turn in turns) for peer in (0, 1))
        print(f"| {case[0]} | {case[1:]} | {times} | {to_hand:.2f} | {to_torch:.2f} |", flush=True)
        ratios.append(to_hand)
    return ratios


def import_shares(rounds: int) -> list[float]:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [str(ROOT / ".envs/paddle/bin/python"), "-c", IMPORTS]
    runs = [json.loads(subprocess.check_output(command, env=variables)) for _ in range(rounds + 1)]
    return [statistics.median(shares) for shares in zip(*runs[1:])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS=str(options.threads), MKL_NUM_THREADS=str(options.threads))
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder) / "converted"
        packages: list[str | Path] = ["--with", "torchvision", "--python", ROOT / ".envs/torch/bin/python"]
        convert: list[str | Path] = [ROOT / "build/bin/paddlify", "convert", MODELS, "-o", converted, *packages]
        subprocess.run(convert, stdout=subprocess.DEVNULL, check=True)
        sides = [Side("torch", MODELS / "steps.py", ["in_torch"])]
        if "AuthenticAMD" in Path("/proc/cpuinfo").read_text():  # As the runtime sets it.
            os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")
        sides += [
            Side("paddle", MODELS / "steps.py", ["in_paddle"]),
            Side("paddle", converted / "steps.py", ["in_torch"]),
        ]
        try:
            ratios = compare_steps(sides, options.rounds)
        finally:
            for side in sides:
                side.process.kill()
    alone, with_layers = import_shares(options.rounds)
    print(f"\nThe runtime adds {alone:.1%} to Paddle's import; with nn, optim and utils.data, {with_layers:.1%}.")
    return int(max(ratios) > SLOWEST_STEP or alone >= SLOWEST_IMPORT)


if __name__ == "__main__":
    sys.exit(main())

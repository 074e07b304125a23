"""Times a ResNet-18 training step with and without `paddlify check`, on each side, and watches memory.

Usage, after scripts/test.sh and on an idle machine: .envs/paddle/bin/python scripts/benchmark_check.py
"""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PADDLIFY, MODELS = f"{ROOT}/build/bin/paddlify", f"{ROOT}/tests/check/models"
PYTHONS = {"torch": f"{ROOT}/.envs/torch/bin/python", "paddle": sys.executable}
STEPS, ROUNDS = 8, 2
SHAPES = ((16, 224), (64, 32))
# The default samples tensors once half of it is spent. The large one keeps every tensor whole.
BUDGETS = ("1G", "24G")


def step_times(output: str) -> list[float]:
    return [float(seconds) for seconds in re.findall(r"^loss \S+ in (\S+) s$", output, re.MULTILINE)]


def unchecked(side: str, output: str, command: list[str]) -> list[float]:
    folder = MODELS if side == "torch" else output
    done = subprocess.run([PYTHONS[side], "-B", *command], cwd=folder, capture_output=True, text=True, check=True)
    return step_times(done.stdout)


def peak_of(process: Path) -> int:
    match = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return int(match[1]) // 1024 if match else 0


def checked(output: str, command: list[str], budget: str, log: Path, whole: bool) -> dict[str, int]:
    """Runs the check, and returns peak megabytes by process. Unless `whole`, it ends once both sides have run."""
    words = [PADDLIFY, "check", MODELS, output, "--torch-python", PYTHONS["torch"], "--budget", budget, "-v", "--"]
    peaks: dict[str, int] = {}
    with open(log, "w") as stream, subprocess.Popen([*words, *command], stdout=stream, stderr=stream) as driver:
        while driver.poll() is None:
            own = Path(f"/proc/{driver.pid}")
            try:
                peaks["comparer"] = max(peaks.get("comparer", 0), peak_of(own))
                for child in (own / f"task/{driver.pid}/children").read_text().split():
                    if run := re.search(r"(\d)-(torch|paddle)\.plan", Path(f"/proc/{child}/cmdline").read_text()):
                        name = run[2] if int(run[1]) <= 2 else f"{run[2]} rerun"
                        peaks[name] = max(peaks.get(name, 0), peak_of(Path(f"/proc/{child}")))
            except OSError:
                pass
            if not whole and "\nComparing" in log.read_text():
                driver.terminate()
                break
            time.sleep(0.1)
    if whole and driver.returncode != 0:
        sys.exit(log.read_text())
    return peaks


def report_speed(output: str, log: Path) -> None:
    print("| Batch | Budget | torch, unchecked | Checked | Ratio | Paddle, unchecked | Checked | Ratio |")
    for batch, size in SHAPES:
        command = ["resnet.py", str(STEPS), str(batch), str(size)]
        times: dict[tuple[str, str], list[float]] = {}
        for _ in range(ROUNDS):
            # The first step of each run warms up, and is left out.
            for side in PYTHONS:
                times.setdefault((side, ""), []).extend(unchecked(side, output, command)[1:])
            for budget in BUDGETS:
                checked(output, command, budget, log, whole=False)
                both = step_times(log.read_text())
                times.setdefault(("torch", budget), []).extend(both[1:STEPS])
                times.setdefault(("paddle", budget), []).extend(both[STEPS + 1 : 2 * STEPS])
        for budget in BUDGETS:
            pairs = [[statistics.mean(times[side, each]) for each in ("", budget)] for side in PYTHONS]
            cells = [f"{plain:.2f} s | {watched:.2f} s | {watched / plain:.2f}" for plain, watched in pairs]
            print(f"| {batch} x {size} x {size} | {budget} | {' | '.join(cells)} |", flush=True)


def report_memory(output: str, log: Path) -> None:
    for steps in (5, 40):
        peaks = checked(output, ["resnet.py", str(steps), "8", "64"], BUDGETS[0], log, whole=True)
        print(f"Peak MB over {steps} steps:", ", ".join(f"{name} {peak}" for name, peak in peaks.items()), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output, log = f"{folder}/out", Path(folder, "log")
        convert = [PADDLIFY, "convert", MODELS, "-o", output, "--with", "torchvision", "--python", PYTHONS["torch"]]
        subprocess.run(convert, check=True, stdout=subprocess.DEVNULL)
        report_speed(output, log)
        report_memory(output, log)


if __name__ == "__main__":
    main()

"""One side of scripts/benchmark_kernels.py. Usage: timing.py THREADS PART FAMILY..."""

import importlib
import json
import statistics
import sys
import time

import torch

SECONDS_A_TURN, FEWEST_CALLS = 0.05, 3


def cases(part, families):
    for family in families:
        for name, function in list(vars(importlib.import_module(family)).items()):
            if name.startswith("bench_") and part in name:
                torch.manual_seed(0)
                for size, call in function():
                    yield [name.removeprefix("bench_"), size], call


def median_seconds(call):
    call()
    times = []
    while len(times) < FEWEST_CALLS or sum(times) < SECONDS_A_TURN:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main(threads, part, *families):
    answers, sys.stdout = sys.stdout, sys.stderr
    torch.set_num_threads(int(threads))
    remaining, call = cases(part, families), None
    for request in sys.stdin:
        if request.strip() == "next":
            answer, call = next(remaining, (None, None))
        else:
            answer = median_seconds(call)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

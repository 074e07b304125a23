"""One side of scripts/benchmark_models.py. Usage: steps.py MODULE. It answers each input line with a line of JSON."""

import importlib
import json
import sys
import time

import numpy as np

# The batch, and the side of an image; the batch, the length and the width.
CASES = [("resnet18", 8, 224), ("resnet18", 16, 32), ("gpt", 8, 128, 256), ("gpt", 4, 32, 64)]
VOCABULARY, LAYERS, HEADS = 512, 4, 4
SECONDS_A_TURN = 0.3


def training_step(module, name, batch, size, *width):
    draw = np.random.default_rng(0)
    if name == "resnet18":
        return module.resnet18(
            draw.normal(size=(batch, 3, size, size)).astype("float32"), draw.integers(10, size=batch)
        )
    return module.gpt(draw.integers(VOCABULARY, size=(batch, size + 1)), VOCABULARY, *width, LAYERS, HEADS)


def seconds(step):
    times = []
    while sum(times) < SECONDS_A_TURN:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def main(name):
    answers, sys.stdout = sys.stdout, sys.stderr
    module, remaining, step = importlib.import_module(name), iter(CASES), None
    for request in sys.stdin:
        if request.strip() != "next":
            answer = seconds(step)
        elif (answer := next(remaining, None)) is not None:
            step = training_step(module, *answer)
            step(), step()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

"""What the two sides exchange. Nothing here needs either framework."""

import pickle
import random
from dataclasses import dataclass, field

import numpy as np

TIERS = ("core", "half", "complex", "second", "views", "stress")
# The entry `stress.NAME` holds the trials that decide whether a function may become Paddle's own.
STRESS = "stress."
TIER_OF_DTYPE = {
    "float32": "core",
    "float64": "core",
    "int64": "core",
    "bool": "core",
    "float16": "half",
    "bfloat16": "half",
    "complex64": "complex",
}


@dataclass(frozen=True)
class Input:
    """A tensor argument. `layout` says how it lies in memory, and `parts` holds what that layout needs."""

    array: np.ndarray
    dtype: str
    requires_grad: bool = False
    layout: str = "dense"
    parts: tuple = ()

    def __str__(self):
        marks = ["grad"] * self.requires_grad + [self.layout] * (self.layout != "dense")
        return " ".join([f"{self.dtype}{list(self.array.shape)}", *marks])


@dataclass(frozen=True)
class Trial:
    """One expression over the inputs `v`, and what torch made of it."""

    name: str
    code: str
    inputs: tuple
    dtype: str
    tier: str
    form: str = "plain"
    variation: str = "sample"
    written: tuple = ()
    frozen_parameter: int = -1
    canonical: str = ""
    expected: dict = field(default_factory=dict)
    rounding: dict = field(default_factory=dict)

    def __str__(self):
        frozen = f"; parameter {self.frozen_parameter} frozen" * (self.frozen_parameter >= 0)
        inputs = ", ".join(map(str, self.inputs))
        return f"{self.code}   [{self.form}, {self.variation}, {self.dtype}] v = {inputs}{frozen}"


def program(trials, imports=()):
    """The source of a module whose CALLS[i] evaluates trials[i]."""
    numbers = {}
    for trial in trials:
        numbers.setdefault(trial.code, len(numbers))
    lines = [f"import {name}" for name in ("operator", "torch", *imports)]
    lines += [f"\n\ndef call_{number}(v):\n    return {code}" for code, number in numbers.items()]
    lines.append(f"\n\nCALLS = [{', '.join(f'call_{numbers[trial.code]}' for trial in trials)}]\n")
    return "\n".join(lines)


def seeded_slice(items, limit, seed):
    """At most `limit` items, in their order."""
    if limit is None or len(items) <= limit:
        return list(items)
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), limit))]


def store(path, value):
    partial = path.with_name(f"{path.name}.{random.SystemRandom().getrandbits(32)}")
    partial.write_bytes(pickle.dumps(value))
    partial.replace(path)


def load(path):
    return pickle.loads(path.read_bytes())

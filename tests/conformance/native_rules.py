"""The functions that a built-in rule turns into Paddle's own."""

import json
import re

from conformance import trials
from harness import tools

# Paddle's function of the same name passes every trial, and differs in something that no trial shows.
HELD_BACK = {
    "Paddle creates on the GPU if it has one, where torch creates on the CPU": "empty eye full linspace ones zeros",
    "the result is a view, which the runtime must know of to pass writes on": "imag positive view_as_real",
    "Paddle leaves stale memory, where the runtime's zeros keep a run repeatable": "empty_like",
    "Paddle rounds an integer above 2^53": "full_like",
    "Paddle's float32 mean of 20 million numbers is 1% off": "mean",
    "Paddle ignores an index that is out of range": "index_put",
    "Paddle refuses a second backward pass through it, which torch allows": "clone",
    "it is `expm1`, whose second derivative Paddle gets wrong": "special.expm1",
}


def held_back():
    """{torch name: why it has no native case}"""
    return {f"torch.{name}": why for why, names in HELD_BACK.items() for name in names.split()}


def functions():
    """{torch name: the Paddle functions that its cases call}"""
    found = {}
    for path in sorted((tools.ROOT / "mappings").glob("*.json")):
        for rule in json.loads(path.read_text()).get("rules", ()):
            called = {name for case in rule["cases"] for name in re.findall(r"(paddle[\w.]+)\(", case["emit"])}
            if called:
                found.setdefault(rule["match"].partition("(")[0], set()).update(called)
    return found


def entries(corpus):
    """Aliases belong to the entry of the function that they stand for."""
    native = functions()
    return [name for name, spellings in corpus.index()["spellings"].items() if not native.keys().isdisjoint(spellings)]


def stress_entries(corpus):
    return [trials.STRESS + name for name in entries(corpus)]

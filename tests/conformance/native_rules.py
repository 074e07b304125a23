"""The functions that a built-in rule turns into Paddle's own."""

import json
import re

from conformance import trials
from harness import tools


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

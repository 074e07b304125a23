"""The entries that are known not to agree, by tier and kind of fault. The full report writes them; CI reads them."""

import json
import re

from conformance import sweep

FILE = sweep.HERE / "exceptions.json"


def of(outcome):
    """{"tier kind": its first message}"""
    found = {}
    for trial, (kind, message) in outcome.faults():
        found.setdefault(f"{trial.tier} {kind}", " ".join(re.sub(r" at \w+\.py:\d+$", "", message).split())[:200])
    return found


def known():
    return json.loads(FILE.read_text())


def write(outcomes):
    found = {name: of(outcome) for name, outcome in sorted(outcomes.items()) if outcome.faults()}
    FILE.write_text(json.dumps(found, indent=2) + "\n")
    return found

"""What the harness found for each name, in the form that `paddlify docs` and `paddlify explain` read."""

import importlib
import json

from conformance import counterparts, names
from harness import tools

FILE = tools.ROOT / "mappings/reference/evidence.json"
FORMS = ("plain", "positional", "keyword", "reordered", "defaults", "out", "method", "inplace", "alias")


def _of_trials(results):
    passed = [trial for trial, fault in results if fault is None]
    # A dtype or a derivative counts as verified only if no trial of it failed.
    failed = [trial for trial, fault in results if fault is not None]
    dtypes = {trial.dtype for trial in passed} - {trial.dtype for trial in failed if trial.tier != "second"}
    second = any(trial.tier == "second" for trial in passed) and all(trial.tier != "second" for trial in failed)
    refusals = [fault[1] for _, fault in results if fault and fault[0] == "refused"]
    return {
        "trials": len(passed),
        "forms": [form for form in FORMS if any(trial.form == form for trial in passed)],
        "dtypes": sorted(dtypes),
        "gradients": 2 if second else int(any("gradient" in trial.expected for trial in passed)),
        "refused": list(dict.fromkeys(refusals))[:3],
    }


def gather(outcomes, parity, paddle_faults):
    listed, results = names.public(), {}
    for outcome in outcomes.values():
        for trial, fault in outcome.results:
            results.setdefault(listed.get(trial.name), []).append((trial, fault))
    compared = {listed.get(name): kinds for name, kinds in paddle_faults.items()}
    evidence = {}
    for name in sorted(set(listed.values())):
        entry = _of_trials(results[name]) if name in results else {}
        entry = {key: value for key, value in {**entry, "parity": parity.get(name)}.items() if value}
        namesake = counterparts.lookup(name)
        entry["paddle"] = {**namesake, "faults": compared[name]} if namesake and name in compared else namesake
        evidence[name] = entry
    return evidence


def write(evidence, torch_version):
    head = {"version": 1, "torch": torch_version, "paddle": importlib.import_module("paddle").__version__}
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in evidence.items())
    FILE.write_text(f'{json.dumps(head)[:-1]}, "evidence": {{\n{rows}\n}}}}\n')

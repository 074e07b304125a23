"""What Paddle's own function of the same name does with torch's arguments."""

import functools
import importlib
import inspect
import re
from dataclasses import replace

from conformance import sweep, trials

TRIALS_PER_ENTRY = 60


def paddle_name(name):
    return "paddle" + name.removeprefix("torch")


@functools.cache
def lookup(name):
    """{name, signature} of Paddle's namesake, or None."""
    paddle = importlib.import_module("paddle")
    value = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split(".")[1:], paddle)
    if not callable(value):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return {"name": paddle_name(name)}
    bare = inspect.Signature([parameter.replace(annotation=inspect.Parameter.empty) for parameter in parameters])
    return {"name": paddle_name(name), "signature": re.sub(r" at 0x\w+", "", str(bare))}


def _on_paddle(entry, found):
    usable = [
        trial
        for trial in found
        if trial.form in ("plain", "alias") and f"{trial.name}(" in trial.code and lookup(trial.name)
        # Complex gradients never reach an emitted function: `native_calls` sends them to the runtime.
        if trial.variation != "twice"
    ]
    many = [trial for trial in usable if trial.tier == "core" and trial.variation in ("sample", "frozen")]
    few = [trial for trial in usable if trial.tier != "core" or trial.variation not in ("sample", "frozen")]
    return [
        # The converter leaves the name alone, and `v.unaided` takes off what the runtime adds to it.
        replace(trial, code=trial.code.replace(f"{trial.name}(", f"v.unaided({paddle_name(trial.name)})("))
        for trial in trials.seeded_slice(many, TRIALS_PER_ENTRY, entry) + few
    ]


def _collect(outcomes, found):
    for outcome in outcomes.values():
        for trial, fault in outcome.results:
            kinds = found.setdefault(trial.name, {})
            if fault:
                kind = "gradient" if fault[1].startswith("in backward") else fault[0].replace("refused", "error")
                kinds[kind] = sorted({*kinds.get(kind, ()), trial.dtype})


def is_exact(kinds):
    """Whether Paddle's function gives torch's result in the common dtypes, and in the others at worst raises."""
    return kinds.keys() <= {"error"} and {"float32", "float64", "int64"}.isdisjoint(kinds.get("error", ()))


def faults(corpus, entries, jobs):
    """{torch name: {kind of fault: dtypes}}, for each function that Paddle has too."""
    found, outcomes = {}, sweep.replay(corpus, entries, _on_paddle, jobs)
    _collect(outcomes, found)
    hopeful = [
        trials.STRESS + entry
        for entry, outcome in outcomes.items()
        if any(is_exact(found[trial.name]) for trial, _ in outcome.results)
    ]
    _collect(sweep.replay(corpus, hopeful, _on_paddle, jobs), found)
    return found

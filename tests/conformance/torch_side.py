"""Write each entry's trials, with torch's results, to the cache. Runs where torch is installed.

Usage: python -m conformance.torch_side FOLDER LIMIT [ENTRY ...]. The index of entries is always written.
"""

import operator
import sys
import traceback
import warnings
from dataclasses import replace
from pathlib import Path

import torch

from conformance import judge, trials
from conformance.generate import calls, modules, operators, optimizers, stress, variations
from conformance.isolation import Death, isolated

sys.path.insert(0, str(Path(__file__).parent / "driver"))
from observe import observe


def _observed(trial, gradients=True):
    return observe(trial, eval(f"lambda v: {trial.code}", {"torch": torch, "operator": operator}), gradients)


def _attempts(trial):
    """The trial as written, then without what torch may lack: the derivative, or any input that requires grad."""
    yield trial, True
    if trial.tier != "second":
        yield trial, False
        yield variations.without_grad(trial), False


def _expect(trial):
    """Return (inputs' requires_grad, expected, rounding), or why torch refuses the trial."""
    for attempt, gradients in _attempts(trial):
        try:
            seen = _observed(attempt, gradients)
        except Exception as error:
            refusal = f"{type(error).__name__}: {error}"
            continue
        try:
            wide = variations.widened(attempt)
            rounding = judge.rounding(seen, _observed(wide, gradients)) if wide.dtype != attempt.dtype else {}
        except Exception:
            rounding = {}
        return attempt is trial, seen, rounding
    return refusal


def _write(folder, limit, name, generate):
    made = trials.seeded_slice(list(generate()), limit, name)
    kept, lost = [], []
    for trial, outcome in zip(made, isolated(_expect, made)):
        if not isinstance(outcome, str):
            as_written, expected, rounding = outcome
            attempt = trial if as_written else variations.without_grad(trial)
            kept.append(replace(attempt, expected=expected, rounding=rounding))
        elif trial.tier == "core" and trial.form == "plain" and trial.variation in ("sample", "extra"):
            lost.append(f"{trial}: {'died of ' * isinstance(outcome, Death)}{outcome[:200]}")
    trials.store(folder / f"{name}.trials", {"trials": kept, "lost": lost})


def main():
    folder, limit, wanted = Path(sys.argv[1]), int(sys.argv[2]) or None, sys.argv[3:]
    warnings.simplefilter("ignore")
    for kind in ("PairwiseDistance", "TransformerEncoderLayer", "TransformerDecoderLayer", "LinearCrossEntropyOptions"):
        calls.remember_construction(getattr(torch.nn, kind))
    functions = operators.entries()
    tables = {"op_db": functions, "module_db": modules.entries(), "optim_db": optimizers.entries()}
    index = {name: table for table, entries in tables.items() for name in entries}
    facts = {"private": operators.private_entries(), "spellings": operators.spellings()}
    trials.store(folder / "index", {"entries": index, "torch": torch.__version__.split("+")[0], **facts})
    makers = {name: make for entries in tables.values() for name, make in entries.items()}
    makers.update({trials.STRESS + name: lambda make=make: stress.trials(make()) for name, make in functions.items()})
    failed = False
    for name in wanted:
        # Another run may share the cache.
        if (folder / f"{name}.trials").exists():
            continue
        try:
            _write(folder, limit, name, makers[name])
        except Exception:
            failed = True
            print(f"{name}: no trials could be made:\n{traceback.format_exc(limit=-2)}", file=sys.stderr)
    sys.exit(failed)


if __name__ == "__main__":
    main()

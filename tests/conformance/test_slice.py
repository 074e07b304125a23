"""A seeded slice of the sweep, and proof that the sweep can fail."""

from dataclasses import replace

import pytest

from conformance import exceptions, judge, native_rules, sweep, trials

pytestmark = pytest.mark.xdist_group("conformance")

ENTRIES = {"op_db": 28, "module_db": 6, "optim_db": 2}
TRIALS_PER_ENTRY = 40
# What stands in for `torch.exp(v[0])`, and the fault that it must be found to have.
PLANTED = {
    "torch.exp(v[0])": None,
    "torch.exp(v[0]) * 1.01": "value",
    "torch.exp(v[0]).float()": "dtype",
    "torch.exp(v[0])[None]": "shape",
    "torch.exp(v[0]).detach()": "requires_grad",
    "torch.exp(v[0]).detach() + (v[0] - v[0].detach())": "gradient",
    "(torch.exp(v[0]), v[0].detach().zero_())[0]": "write",
    "(torch.exp(v[0]),)": "structure",
    "torch.exp(v[99])": "error",
    "torch.no_such_function(v[0])": "refused",
    "__import__('os').abort()": "crash",
    "torch.exp(input=v[0])": None,
}


@pytest.fixture(scope="module")
def corpus():
    return sweep.Corpus(TRIALS_PER_ENTRY)


def test_the_slice_has_only_known_faults(corpus):
    tables = corpus.index()["entries"]
    chosen = ["exp", *native_rules.stress_entries(corpus)]
    for table, count in ENTRIES.items():
        chosen += trials.seeded_slice([name for name in tables if tables[name] == table], count, table)
    outcomes, known = sweep.replay(corpus, list(dict.fromkeys(chosen))), exceptions.known()
    assert sum(len(outcome.results) for outcome in outcomes.values()) > 2000
    assert [
        f"{name}: {label}: {message}"
        for name, outcome in outcomes.items()
        for label, message in exceptions.of(outcome).items()
        if label not in known.get(name, ())
    ] == []


def test_planted_faults_are_found(corpus):
    def plant(_, found):
        sample = next(
            trial
            for trial in found
            if (trial.dtype, trial.tier, trial.written) == ("float64", "core", ())
            and trial.inputs[0].array.size > 1
            and "gradient" in trial.expected
        )
        return [replace(sample, code=code) for code in PLANTED]

    results = sweep.replay(corpus, ["exp"], plant)["exp"].results
    assert {trial.code: fault and fault[0] for trial, fault in results} == PLANTED


def test_no_known_exception_of_the_core_tier_is_silent_or_a_crash():
    kinds = {label for faults in exceptions.known().values() for label in faults}
    assert {label for label in kinds if label.startswith("core ")} <= {f"core {kind}" for kind in judge.LOUD}

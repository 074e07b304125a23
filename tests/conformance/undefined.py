"""Trials whose result torch does not define. They are left out, and the figures count them."""

import fnmatch

# (entries, which of their trials, why)
UNDEFINED = [
    (
        "nn.*multi*margin*loss",
        lambda trial: trial.variation == "empty" and "'none'" not in trial.code,
        "torch returns uninitialised memory for the mean or sum of an empty batch",
    ),
    (
        "nn.functional.linear_cross_entropy.chunked*",
        lambda trial: trial.tier == "second",
        "torch has no second derivative on the chunked path, and drops terms without a word",
    ),
]


def reason(entry, trial):
    return next(
        (why for pattern, applies, why in UNDEFINED if fnmatch.fnmatchcase(entry.lower(), pattern) and applies(trial)),
        None,
    )

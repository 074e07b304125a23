"""Trials whose result torch does not define, or plainly gets wrong. They are left out, and the figures count them."""

import fnmatch

# (entries, which of their trials, why)
UNDEFINED = [
    (
        "nn.*multi*margin*loss",
        lambda trial: trial.variation == "empty" and "'none'" not in trial.code,
        "torch returns uninitialised memory for the mean or sum of an empty batch",
    ),
    (
        "*_lowrank",
        lambda trial: trial.form == "defaults" and "gradient" in trial.expected,
        "the default rank exceeds the sample's, and the gradient is then rounding noise divided by rounding noise",
    ),
    (
        "nn.lazyconv?d",
        lambda trial: trial.variation == "empty" and trial.inputs[0].array.ndim == int(trial.name[-2]) + 1,
        "torch leaves the bias uninitialised when the input has no channels",
    ),
    (
        "norm.nuc",
        lambda trial: trial.variation == "ties",
        "the matrix is singular, where the nuclear norm has no single gradient",
    ),
    (
        "nn.ctcloss",
        lambda trial: any(spec.layout == "stepped" and spec.array.ndim == 1 for spec in trial.inputs[1:2]),
        "torch misreads concatenated targets that are not contiguous, and gives another loss than for a copy of them",
    ),
    (
        "cov",
        lambda trial: trial.variation == "0-d" and trial.expected["write"][1][0][0] == "tensor",
        "torch overwrites a 0-d input",
    ),
    (
        "unique_consecutive",
        lambda trial: "(v[0], True, False" in trial.code or "(v[0], False, True" in trial.code,
        "given by position, torch takes `return_inverse` and `return_counts` for each other",
    ),
    (
        "fft.ihfftn",
        lambda trial: trial.form == "out" and not trial.expected["result"][3].any(),
        "over a single dimension torch leaves `out` unwritten",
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

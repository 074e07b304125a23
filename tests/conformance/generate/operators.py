"""Trials from op_db, torch's table of functions and methods."""

import contextlib
import fnmatch
from dataclasses import replace

import torch
from torch.overrides import TorchFunctionMode
from torch.testing._internal.common_methods_invocations import op_db

from conformance.generate import extras, forms, variations
from conformance.generate.calls import Call, resolve
from conformance.trials import TIER_OF_DTYPE

# How many samples of a dtype are also written in the other forms, and how many the outer tiers take.
REWRITTEN = {"float32": 5, "int64": 2, "float64": 1, "bool": 1, "float16": 1}
OUTER_SAMPLES = 8

CANONICAL = {
    "*empty*": "uninitialised",
    "svd": "svd",
    "linalg.svd": "linalg.svd",
    "*_lowrank": "low rank",
    "linalg.eig": "eigen",
    "linalg.eigh": "eigen",
}
# Tied values would make these matrices singular, where rounding decides the result.
NEEDS_FULL_RANK = [
    "linalg.*",
    "*svd*",
    "pca_*",
    "cholesky*",
    "lu*",
    "geqrf",
    "ormqr",
    "pinverse",
    "logdet",
    "triangular_solve",
    "corrcoef",
]
# Entries whose samples are written for a wrapper: (sample's arguments) -> the public call.
UNWRAPPED = {
    "svd_lowrank": lambda a, b, **kwargs: Call("torch.svd_lowrank", (a @ b.mT,), kwargs),
    "pca_lowrank": lambda a, b, **kwargs: Call("torch.pca_lowrank", (a @ b.mT,), kwargs),
}


class _Calls(TorchFunctionMode):
    """Finds the public call inside the wrapper that some entries have."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append((func, args, dict(kwargs or {})))
        return func(*args, **(kwargs or {}))


def _names(info):
    names = (f"torch.{info.name}", f"torch.Tensor.{info.name}", f"torch.Tensor.{info.name}_")
    return [name for name in names if resolve(name) is not None and not isinstance(resolve(name), torch.dtype)]


def _is_public(info):
    private = any(part.startswith("_") and not part.endswith("__") for part in info.name.split("."))
    return not private and bool(_names(info))


def _call(info, sample):
    args, names = (sample.input, *sample.args), _names(info)
    if info.name in UNWRAPPED:
        return UNWRAPPED[info.name](*args, **sample.kwargs)
    if resolve(names[0]) is not info.op and callable(resolve(names[0])):
        # A leaf cannot be written, but the call has been seen by then.
        with _Calls() as calls, contextlib.suppress(RuntimeError):
            info.op(*args, **sample.kwargs)
        for function, seen_args, kwargs in reversed(calls.seen):
            for name in names:
                if function is resolve(name) or getattr(function, "__name__", "") == name.split("Tensor.")[-1]:
                    # A Python function hands on its defaults, which the sample did not pass.
                    given = {
                        key: value
                        for key, value in kwargs.items()
                        if key in sample.kwargs or len(seen_args) < len(args)
                    }
                    return Call(name, seen_args, given, writes_first=name.endswith("_") and "__" not in name)
    return Call(names[0], args, dict(sample.kwargs), writes_first=names[0].endswith("_") and "__" not in names[0])


def _calls(info, dtype):
    kind = getattr(torch, dtype)
    if kind not in info.supported_dtypes("cpu"):
        return []
    torch.manual_seed(0)
    graded = kind.is_floating_point or kind.is_complex
    try:
        samples = list(info.sample_inputs("cpu", kind, requires_grad=graded))
    except (RuntimeError, AssertionError):
        samples = list(info.sample_inputs("cpu", kind))
    if TIER_OF_DTYPE[dtype] != "core":
        samples = variations.spread(samples, OUTER_SAMPLES)
    return [_call(info, sample) for sample in samples]


def _trials(info):
    canonical = next((kind for pattern, kind in CANONICAL.items() if fnmatch.fnmatchcase(info.name, pattern)), "")
    ties = not any(fnmatch.fnmatchcase(info.name, pattern) for pattern in NEEDS_FULL_RANK)
    for dtype in TIER_OF_DTYPE:
        calls = _calls(info, dtype)
        samples = [call.trial(dtype, canonical=canonical) for call in calls]
        yield from samples
        yield from variations.of_samples(samples, ties)
        for call in variations.spread(calls, REWRITTEN.get(dtype, 0)):
            written = {call.trial(dtype).code}
            for other in forms.other_forms(call, info):
                trial = other.trial(dtype, canonical=canonical)
                if trial.code not in written or other.form == "out":
                    written.add(trial.code)
                    yield trial
                    if other.form == "inplace" and dtype == "float32" and other.args == call.args[:1]:
                        yield from variations.non_contiguous(trial)
    if not info.variant_test_name or info is next(each for each in op_db if each.name == info.name):
        yield from (replace(trial, canonical=canonical) for trial in extras.trials(info.name))


_NAMED = {".".join(filter(None, (info.name, info.variant_test_name))): info for info in op_db}


def entries():
    """{entry: a function that yields its trials}"""
    return {name: lambda info=info: _trials(info) for name, info in _NAMED.items() if _is_public(info)}


def private_entries():
    return sorted(name for name, info in _NAMED.items() if not _is_public(info))


def spellings():
    """{entry: the names of its function}"""
    return {name: [f"torch.{each.name}" for each in (_NAMED[name], *_NAMED[name].aliases)] for name in entries()}

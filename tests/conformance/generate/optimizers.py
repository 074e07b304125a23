"""Trials from optim_db, torch's table of optimizers and their options."""

import inspect
from dataclasses import replace

import torch
from torch.testing._internal.common_optimizers import _get_optim_inputs_including_global_cliquey_kwargs, optim_db

from conformance.generate import forms, variations
from conformance.generate.calls import Writer
from conformance.trials import TIER_OF_DTYPE, Trial

DTYPES = ("float32", "float64", "bfloat16", "complex64")


def _trial(info, dtype, args, kwargs, form="plain"):
    writer, name = Writer(), f"torch.optim.{info.optim_cls.__name__}"
    optimizer = f"{name}({writer.arguments(args, kwargs)})"
    code, written = f"v.minimise({optimizer}, {info.only_supports_sparse_grads})", ()
    if kwargs.get("differentiable"):
        code = f"v.unroll({optimizer})"
        written = tuple(index for index, spec in enumerate(writer.inputs) if spec.requires_grad)
    return Trial(name, code, tuple(writer.inputs), dtype, TIER_OF_DTYPE[dtype], form, written=written)


def _trials(info):
    for dtype in DTYPES:
        kind = getattr(torch, dtype)
        torch.manual_seed(0)
        weights = [torch.randn(shape, dtype=kind, requires_grad=True) for shape in ((4, 3), (3, 5))]
        options = [sample.kwargs for sample in _get_optim_inputs_including_global_cliquey_kwargs("cpu", kind, info)]
        for kwargs in options if TIER_OF_DTYPE[dtype] == "core" else variations.spread(options, 4):
            yield _trial(info, dtype, (weights,), kwargs)
        if dtype != "float32":
            continue
        for kwargs in variations.spread(options, 4):
            yield from variations.frozen(_trial(info, dtype, (weights,), kwargs))
            groups = [{"params": weights[:1]}, {"params": weights[1:], "lr": 0.05}]
            yield replace(_trial(info, dtype, (groups,), kwargs), variation="groups")
            for form, *reworded in forms.rewordings([inspect.signature(info.optim_cls)], (weights,), kwargs):
                yield _trial(info, dtype, *reworded, form)


def entries():
    return {f"optim.{info.optim_cls.__name__}": lambda info=info: _trials(info) for info in optim_db}

"""Trials from module_db, torch's table of layers."""

import inspect
from dataclasses import replace

import torch
from torch.testing._internal.common_modules import module_db

from conformance.generate import forms, variations
from conformance.generate.calls import Writer
from conformance.trials import TIER_OF_DTYPE, Trial

DTYPES = ("float32", "float64", "float16", "bfloat16")
OUTER_SAMPLES = 4


def _trial(kind, dtype, training, construction, forward, form="plain"):
    writer, name = Writer(), f"torch.nn.{kind.__name__}"
    # The forward's inputs come first, since variations go by the first input.
    arguments = writer.arguments(*forward)
    code = f"v.adopt({name}({writer.arguments(*construction)}), {training})({arguments})"
    writes = construction[1].get("inplace") is True
    return Trial(name, code, tuple(writer.inputs), dtype, TIER_OF_DTYPE[dtype], form, written=(0,) * writes)


def _samples(info, dtype, training):
    torch.manual_seed(0)
    samples = info.module_inputs_func(
        info, device="cpu", dtype=getattr(torch, dtype), requires_grad=True, training=training
    )
    return [
        tuple((part.args, part.kwargs) for part in (sample.constructor_input, sample.forward_input))
        for sample in samples
        if sample.forward_input is not None
    ]


def _other_forms(kind, construction, forward):
    for form, *reworded in forms.rewordings([inspect.signature(kind)], *construction):
        yield reworded, forward, form
    for form, args, kwargs in forms.rewordings([inspect.signature(kind.forward)], (None, *forward[0]), forward[1], 1):
        yield construction, (args[1:], kwargs), form


def _trials(info):
    kind = info.module_cls
    for dtype in DTYPES:
        for training in (True, False) if info.train_and_eval_differ else (True,):
            samples = _samples(info, dtype, training)
            if TIER_OF_DTYPE[dtype] != "core":
                samples = variations.spread(samples, OUTER_SAMPLES)
            plain = [_trial(kind, dtype, training, *sample) for sample in samples]
            yield from plain
            yield from variations.of_samples(plain)
            if dtype != "float32":
                continue
            for sample, trial in variations.spread(list(zip(samples, plain)), 3):
                count = len(list(kind(*sample[0][0], **sample[0][1]).parameters()))
                for index in variations.spread(range(count), 12):
                    yield replace(trial, frozen_parameter=index, variation="frozen")
                others = [_trial(kind, dtype, training, *other) for other in _other_forms(kind, *sample)]
                yield from {other.code: other for other in others if other.code != trial.code}.values()


def entries():
    return {f"nn.{info.module_cls.__name__}": lambda info=info: _trials(info) for info in module_db}

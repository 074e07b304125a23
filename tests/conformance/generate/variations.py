"""Other inputs for a trial's expression."""

from dataclasses import replace

import numpy as np


def _is_float(spec):
    return spec.array.dtype.kind in "fc"


def _mapped(trial, variation, change):
    inputs = tuple(spec if spec.layout.startswith(("sparse", "window")) else change(spec) for spec in trial.inputs)
    if any(new is not old for new, old in zip(inputs, trial.inputs)):
        yield replace(trial, inputs=inputs, variation=variation)


def _holding(spec, array):
    return replace(spec, array=np.array(array), layout="dense", parts=())


def frozen(trial):
    """Each input that requires grad frozen in turn."""
    wanted = [index for index, spec in enumerate(trial.inputs) if spec.requires_grad]
    for index in wanted if len(wanted) > 1 else ():
        inputs = (*trial.inputs[:index], replace(trial.inputs[index], requires_grad=False), *trial.inputs[index + 1 :])
        yield replace(trial, inputs=inputs, variation="frozen")


def without_grad(trial):
    return replace(trial, inputs=tuple(replace(spec, requires_grad=False) for spec in trial.inputs))


def non_contiguous(trial):
    def permuted(spec):
        order = tuple(reversed(range(spec.array.ndim)))
        return replace(spec, layout="permuted", parts=order) if len(order) > 1 else spec

    yield from _mapped(trial, "non-contiguous", permuted)
    yield from _mapped(trial, "non-contiguous", lambda s: replace(s, layout="stepped", parts=()) if s.array.ndim else s)


def edge_shapes(trial):
    """No dimensions, and no rows, in the inputs that are shaped like the first."""
    if not trial.inputs or not trial.inputs[0].array.ndim or not trial.inputs[0].array.size:
        return
    shape = trial.inputs[0].array.shape
    yield from _mapped(trial, "0-d", lambda s: _holding(s, s.array.flat[0]) if s.array.shape == shape else s)
    yield from _mapped(trial, "empty", lambda s: _holding(s, s.array[:0]) if s.array.shape[:1] == shape[:1] else s)


def repeated_values(trial):
    """Ties within and between the float inputs, and zeros, where many functions have a kink."""
    if not trial.inputs or not _is_float(trial.inputs[0]) or trial.inputs[0].array.size < 2:
        return
    first, random = trial.inputs[0], np.random.RandomState(0)

    def alike(spec):
        return spec.dtype == first.dtype and spec.array.shape == first.array.shape

    def tied(spec):
        return replace(spec, array=random.choice(first.array.flat[:2], spec.array.shape)) if alike(spec) else spec

    def zeroed(spec):
        kept = random.rand(*spec.array.shape) < 0.6
        return replace(spec, array=np.where(kept, spec.array, 0).astype(spec.array.dtype)) if alike(spec) else spec

    yield from _mapped(trial, "ties", tied)
    yield from _mapped(trial, "zeros", zeroed)


def widened(trial):
    """The same values in double precision."""
    wide = {"float16": "float64", "bfloat16": "float64", "float32": "float64", "complex64": "complex128"}
    inputs = tuple(replace(spec, dtype=wide.get(spec.dtype, spec.dtype)) for spec in trial.inputs)
    code = trial.code.replace(f"torch.{trial.dtype}", f"torch.{wide.get(trial.dtype, trial.dtype)}")
    return replace(trial, inputs=inputs, code=code, dtype=wide.get(trial.dtype, trial.dtype))


def spread(items, count):
    """At most `count` items, evenly spaced."""
    if len(items) <= count:
        return list(items)
    return [items[round((index + 0.5) * len(items) / count - 0.5)] for index in range(count)]


def of_samples(samples, ties=True):
    """Every trial that is derived from the plain trials of one dtype."""
    filled = [trial for trial in samples if trial.inputs and trial.inputs[0].array.size > 1] or samples
    if not samples or samples[0].tier != "core":
        return
    dtype = samples[0].dtype
    for trial in samples if dtype == "float32" else spread(filled, 4):
        yield from frozen(trial)
    for trial in spread(filled, 6 if dtype == "float32" else 2):
        yield from non_contiguous(trial)
        yield from edge_shapes(trial)
        yield from repeated_values(trial) if ties else ()
        if any(spec.requires_grad for spec in trial.inputs):
            yield replace(without_grad(trial), variation="frozen")
    for trial in spread(filled, 4):
        if dtype == "float64" and any(spec.requires_grad for spec in trial.inputs):
            yield replace(trial, tier="second")
            yield from spread(list(frozen(replace(trial, tier="second"))), 3)
        if dtype == "float32" and trial.inputs and not trial.canonical and not trial.written:
            yield replace(without_grad(trial), tier="views")

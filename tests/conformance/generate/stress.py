"""All that a rule cannot see in its arguments. Paddle's own function must come through these to be emitted."""

from dataclasses import replace

import numpy as np

from conformance.generate import variations

DTYPES = ["uint8", "int8", "int16", "int32", "float16", "bfloat16", "complex64", "complex128"]
MIXTURES = [
    pair.split("+")
    for pair in [
        "float32+float64",
        "float16+float32",
        "bfloat16+float16",
        "float32+int64",
        "int64+float32",
        "bool+float32",
        "int32+int64",
        "uint8+int8",
        "bool+int64",
        "float32+complex64",
    ]
]
SCALARS = ("3", "2.5", "True", "1e-10", "2**60 + 1")
EXTREMES = [0.0, -0.0, 1e-30, -1e-6, 1.0, -1.0, 20.0, -200.0, -1000.0, 123456.0, 1e30, np.inf, -np.inf, np.nan]


def _as(spec, dtype, array=None):
    array = spec.array if array is None else array
    graded = "float" in dtype or "complex" in dtype
    if not graded:
        # Large enough for sums to leave the narrow types.
        array = (array * 13).astype("int64") % 2 if dtype == "bool" else (array * 13).astype("int64")
    elif "complex" in dtype:
        array = array * (1 + 0.5j)
    stored = np.array(array).astype("float32" if dtype == "bfloat16" else dtype)
    return replace(spec, array=stored, dtype=dtype, requires_grad=graded and spec.requires_grad)


def _each(trial, variation, change, **details):
    """`change(input, its place among the operands)`, for the inputs of the trial's own dtype."""
    places = iter(range(len(trial.inputs)))
    inputs = tuple(change(spec, next(places)) if spec.dtype == trial.dtype else spec for spec in trial.inputs)
    return replace(trial, inputs=inputs, variation=variation, dtype=inputs[0].dtype, **details)


def _extreme(spec, place, dtype):
    values = np.random.RandomState(place).permutation(np.resize(EXTREMES, max(spec.array.size, len(EXTREMES))))
    return _as(spec, dtype, values[: spec.array.size].reshape(spec.array.shape))


def _mixed(trial):
    for pair in MIXTURES:
        yield _each(trial, "mixed", lambda spec, place: _as(spec, pair[min(place, 1)]))
        yield _each(trial, "mixed", lambda s, at: _as(s, pair[1], s.array.flat[0]) if at else _as(s, pair[0]))
    for dtype in ("float32", "float64", "int32", "int64", "bool") if trial.code.endswith("(v[0], v[1])") else ():
        for scalar in SCALARS:
            for arguments in (f"(v[0], {scalar})", f"({scalar}, v[0])"):
                inputs = (_as(trial.inputs[0], dtype),)
                yield replace(trial, code=trial.name + arguments, inputs=inputs, dtype=dtype, variation="scalar")


def _of_sample(trial):
    for dtype in DTYPES:
        yield _each(trial, "dtype", lambda spec, _: _as(spec, dtype))
    if sum(spec.dtype == trial.dtype for spec in trial.inputs) > 1:
        yield from _mixed(trial)
    for dtype in ("float32", "float64") if trial.dtype == "float32" else ():
        yield _each(trial, "extremes", lambda spec, place: _extreme(spec, place, dtype), canonical="zeros")
        yield _each(trial, "tiny", lambda spec, _: _as(spec, dtype, spec.array * 1e-10), canonical="zeros")
    yield _each(trial, "huge", lambda spec, _: replace(s := _as(spec, "int64"), array=np.array(s.array + 2**60)))
    for rank in (7, 9):
        yield _each(
            trial, "rank", lambda s, _: replace(s, array=s.array.reshape((1,) * (rank - s.array.ndim) + s.array.shape))
        )
    for empty in variations.edge_shapes(trial):
        yield from (empty, *variations.frozen(empty))
    yield replace(trial, code=f"v.autocast(lambda: {trial.code})", variation="autocast")
    if trial.inputs[0].requires_grad:
        yield replace(trial, code=f"v.write_to({trial.code})", written=(0,), variation="written")
        yield _each(trial, "twice", lambda spec, _: _as(spec, "complex128"))


def trials(regular):
    """`regular` are the other trials of the entry."""
    regular = [trial for trial in regular if trial.variation == "sample" and not trial.canonical and trial.inputs]
    for name in dict.fromkeys(trial.name for trial in regular if trial.form in ("plain", "alias")):
        usable = [
            trial
            for trial in regular
            if trial.name == name
            and trial.form in ("plain", "alias")
            and trial.tier == "core"
            and all(spec.layout == "dense" and 0 < spec.array.size < 5000 for spec in trial.inputs)
            and trial.inputs[0].array.size > 1
        ]
        usable = [trial for trial in usable if trial.dtype == usable[0].dtype and trial.dtype != "bool"]
        largest = sorted(usable, key=lambda trial: (-trial.inputs[0].array.size, len(trial.code)))[:1]
        for sample in largest + [
            trial for trial in variations.spread(usable, 1) if all(trial is not t for t in largest)
        ]:
            with np.errstate(all="ignore"):
                yield from (replace(trial, tier="stress") for trial in list(_of_sample(sample)))

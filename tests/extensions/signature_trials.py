"""Calls each ATen operation as C++ would, with seeded arguments of its parameters' types.

`signature_trials.py torch FILE` searches for arguments that torch takes, and stores them with its results.
`signature_trials.py paddle FILE RESULTS` replays them through the signatures in the generated headers.
"""

import pickle
import random
import sys
import warnings
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "scripts")]
from harness.record import attempt  # noqa: E402

ATTEMPTS, KEPT = 300, 4
SHAPES = [(4, 4), (4,), (2, 4, 4), (2, 4, 4, 4), (4, 4, 2, 2), (2, 4, 4, 4, 4), (2, 4), (2, 4, 4, 2), ()]
NUMBERS = {"int": [0, 1, 2, -1, 3, 4], "float": [0.25, 0.5, 2.0], "bool": [False, True], "Scalar": [0.5, 2, 1]}
LISTS = [[0], [1], [2], [0, 1], [2, 2], [1, 1], [4, 4], [4], [2, 8], [1, 0], [2, 2, 2], [1, 1, 1], [0, 0], [1, 2, 1, 0]]
WORDS = ["floor", "trunc", "sum", "mean", "amax", "tanh", "ortho", "reflect", "constant", "ij", "nearest", "right"]
WORDS += ["complete", "U", "fro", "same", "ij->j", "reflect"]
# Whole numbers and flags, by the parameter's name.
INDICES = {"index", "indices", "target", "repeats", "offsets", "sorter", "pivots", "LU_pivots", "lengths"}
MASKS = {"mask", "condition"}


def make_tensor(rng, name, shape, kind):
    numbers = np.random.default_rng(rng.randrange(2**32))
    kind = "bool" if name in MASKS else "int64" if name in INDICES and rng.random() < 0.8 else kind
    if kind in ("bool", "int64"):
        return "tensor", np.asarray(
            numbers.integers(0 if name in INDICES | MASKS else 1, 2 if kind == "bool" else 4, shape), kind
        )
    values = numbers.uniform(0.1, 0.9, shape)
    if len(shape) > 1 and shape[-1] == shape[-2] and kind == "definite":
        values = values @ values.swapaxes(-1, -2) / 4 + np.eye(shape[-1]) / 4
    return "tensor", np.asarray(values + 1j * numbers.uniform(size=shape) if kind == "complex" else values)


def make_value(rng, name, kind, shape, dtype):
    if kind.endswith("?"):
        return None if rng.random() < 0.4 or kind == "Generator?" else make_value(rng, name, kind[:-1], shape, dtype)
    kind = kind.replace("SymInt", "int")
    if kind == "Tensor":
        return make_tensor(rng, name, shape if rng.random() < 0.7 else rng.choice(SHAPES), dtype)
    if kind.startswith("Tensor"):
        return [make_tensor(rng, name, shape, dtype) for _ in range(2)]
    if kind.startswith("int["):
        return rng.choice(LISTS)
    if kind.endswith("]"):
        item, _, count = kind[:-1].partition("[")
        return [rng.choice(NUMBERS[item]) for _ in range(int(count or 2))]
    if kind in NUMBERS:
        return rng.choice(NUMBERS[kind][:3] if name == "reduction" or name.endswith("mode") else NUMBERS[kind])
    names = {"ScalarType": "float64", "MemoryFormat": "contiguous_format", "Layout": "strided"}
    return ("constant", names[kind]) if kind in names else "cpu" if kind == "Device" else rng.choice(WORDS)


def realized(framework, value):
    if isinstance(value, list):
        return [realized(framework, each) for each in value]
    if isinstance(value, tuple):
        return framework.tensor(value[1]) if value[0] == "tensor" else getattr(framework, value[1])
    return value


def listed(value):
    return [listed(each) for each in value] if isinstance(value, (tuple, list)) else value


def outcome(framework, function, values):
    """The result, and the arguments afterwards, in plain lists."""

    def run():
        framework.manual_seed(0)
        given = [realized(framework, each) for each in values]
        result = function(given)
        return listed(result), [each for each in given if framework.is_tensor(each)]

    return attempt(run)


def on_torch(path, served):
    import generate_aten_headers as generator
    import torch

    rows = []
    for function in generator.operations():
        schema = function.func
        signature, names = generator.signature_text(schema)
        if signature not in served or schema.is_out_fn():
            continue
        overload = getattr(getattr(torch.ops.aten, str(schema.name.name)), schema.name.overload_name or "default")
        parameters, rng, kept = schema.arguments.flat_all, random.Random(str(schema)), 0
        defaults = {each.name: each.default_value for each in overload._schema.arguments if each.has_default_value()}
        for number in range(ATTEMPTS):
            shape, dtype = (
                rng.choice(SHAPES),
                rng.choice(["real"] * 3 + ["definite", "int64", "complex", "bool"][: number // 8]),
            )
            chosen = {}
            for each in parameters:
                is_plain = each.name in defaults and str(each.type).rstrip("?") not in ("ScalarType", "MemoryFormat")
                if each.name in ("pin_memory", "layout", "device") and each.type.is_nullable():
                    chosen[each.name] = None
                elif is_plain and rng.random() < 0.4:
                    chosen[each.name] = defaults[each.name]
                else:
                    chosen[each.name] = make_value(rng, each.name, str(each.type), shape, dtype)
                if each.name in ("self", "output") and "grad_output" in chosen and rng.random() < 0.9:
                    chosen[each.name] = make_tensor(rng, each.name, chosen["grad_output"][1].shape, dtype)
            found = outcome(torch, lambda given: overload(**dict(zip(chosen, given))), list(chosen.values()))  # noqa: B023
            if found[0] != "error":
                rows.append(
                    (
                        str(schema.name),
                        signature,
                        [chosen.get(name, [chosen.get("dtype"), *[None] * 5]) for name in names],
                        found,
                    )
                )
                if (kept := kept + 1) == KEPT:
                    break
    Path(path).write_bytes(pickle.dumps(rows))


def on_paddle(path, results):
    import paddlify_rt
    from paddlify_rt._extensions import bridge

    rows = pickle.loads(Path(path).read_bytes())
    found = [outcome(paddlify_rt, lambda given: bridge.call(row[1], tuple(given)), row[2]) for row in rows]  # noqa: B023
    Path(results).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1] == "torch":
        on_torch(sys.argv[2], set(Path(sys.argv[3]).read_text().splitlines()))
    else:
        on_paddle(*sys.argv[2:])

"""Compare two results in the neutral form of record.py."""

import numpy as np

# (rtol, atol) by dtype. Python floats mostly come from float32 tensors.
TOLERANCES = {
    "float16": (2e-3, 1e-3),
    "bfloat16": (1.6e-2, 1e-2),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float": (1e-4, 1e-5),
    "complex": (1e-4, 1e-5),
    "float64": (1e-7, 1e-9),
    "complex128": (1e-7, 1e-9),
}


def _value_difference(dtype, expected, actual, tolerances):
    if expected.shape != actual.shape:
        return f"shape {actual.shape}, torch has {expected.shape}"
    if dtype in tolerances:
        rtol, atol = tolerances[dtype]
        wrong = ~np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.size} cells differ: {actual[wrong][:4]}, torch has {expected[wrong][:4]}"


def differences(expected, actual, where="result", tolerances=TOLERANCES):
    """Yield one line for each place where `actual` is not torch's `expected`."""
    kind = expected[0]
    if kind == "error":
        yield f"{where}: the case fails on torch itself:\n{expected[1]}"
    elif actual[0] == "error":
        yield f"{where}: raised on Paddle:\n{actual[1]}"
    elif kind != actual[0]:
        yield f"{where}: is a {actual[0]}, torch has a {kind}"
    elif kind in ("tensor", "array"):
        if expected[1:3] != actual[1:3]:
            yield f"{where}: (dtype, requires_grad) is {actual[1:3]}, torch has {expected[1:3]}"
        elif problem := _value_difference(expected[1], expected[3], actual[3], tolerances):
            yield f"{where}: {problem}"
    elif kind in ("list", "tuple", "dict"):
        if len(expected[1]) != len(actual[1]):
            yield f"{where}: has {len(actual[1])} items, torch has {len(expected[1])}"
        elif kind != "dict":
            for index, pair in enumerate(zip(expected[1], actual[1])):
                yield from differences(*pair, f"{where}[{index}]", tolerances)
        else:
            for (key, wanted), (found_key, found) in zip(expected[1], actual[1]):
                if key != found_key:
                    yield f"{where}: has key {found_key[1]!r} where torch has {key[1]!r}"
                else:
                    yield from differences(wanted, found, f"{where}[{key[1]!r}]", tolerances)
    elif kind in ("float", "complex"):
        if problem := _value_difference(kind, np.array(expected[1]), np.array(actual[1]), tolerances):
            yield f"{where}: {problem}"
    elif expected != actual:
        yield f"{where}: is {actual[1]!r}, torch has {expected[1]!r}"

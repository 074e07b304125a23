"""Reduce a result that torch defines only in part to the part that it defines."""


def _uninitialised(result):
    return (result.dtype, tuple(result.shape), result.requires_grad)


def _singular(u, s, v):
    """Each pair of vectors has a free sign, and those beyond the rank are arbitrary."""
    rank = s.shape[-1]
    left, right = u[..., :rank], v[..., :rank]
    return (s, (left * s.unsqueeze(-2)) @ right.mH, _uninitialised(u), _uninitialised(v))


def _singular_vectors(u, s, v):
    rank = s.shape[-1]
    return (*_singular(u, s, v), u[..., :rank].abs(), v[..., :rank].abs())


CANONICAL = {
    "uninitialised": _uninitialised,
    # No tolerance would tell a tiny number from zero.
    "zeros": lambda result: (result, result == 0),
    "svd": lambda result: _singular_vectors(*result),
    "linalg.svd": lambda result: _singular_vectors(result[0], result[1], result[2].mH),
    "low rank": lambda result: _singular(*result),
    "eigen": lambda result: (result[0], result[1].abs()),
}

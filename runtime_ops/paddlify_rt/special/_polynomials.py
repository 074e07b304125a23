"""The classical orthogonal polynomials, by their three-term recurrences. As in torch, they have no gradient."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, op, promote

# From x, k and the polynomials of degree k and k - 1, the one of degree k + 1.
Step = Callable[[Tensor, int, Tensor, Tensor], Tensor]


def _family(name: str, linear: Callable[[Tensor], Tensor], step: Step, shifted: bool = False) -> Any:
    def function(input: Any, n: Any) -> Tensor:
        x, degree = (operand.detach() for operand in rt.broadcast_tensors(*promote(input, n, floating=True)))
        if x.is_complex():
            raise RuntimeError(f"special.{name} takes real numbers")
        degree = rt.where(rt.isfinite(degree), degree.trunc(), -1.0)
        highest = int(n) if not is_tensor(n) else 0 if 0 in x.shape else int(rt.max(degree))
        x = x * 2 - 1 if shifted else x
        previous, current = rt.ones_like(x), linear(x)
        # A negative degree gives zero.
        result = rt.where(degree == 0, previous, 0.0)
        for k in range(1, highest + 1):
            result = rt.where(degree == k, current, result)
            previous, current = current, step(x, k, current, previous)
        return result

    return op(function, name=name)


def _chebyshev(kind: str, linear: Callable[[Tensor], Tensor]) -> tuple[Any, Any]:
    """The family on [-1, 1], and the one on [0, 1]."""

    def step(x: Tensor, k: int, p: Tensor, before: Tensor) -> Tensor:
        return 2 * x * p - before

    name = f"chebyshev_polynomial_{kind}"
    return _family(name, linear, step), _family(f"shifted_{name}", linear, step, shifted=True)


chebyshev_polynomial_t, shifted_chebyshev_polynomial_t = _chebyshev("t", lambda x: x)
chebyshev_polynomial_u, shifted_chebyshev_polynomial_u = _chebyshev("u", lambda x: 2 * x)
chebyshev_polynomial_v, shifted_chebyshev_polynomial_v = _chebyshev("v", lambda x: 2 * x - 1)
chebyshev_polynomial_w, shifted_chebyshev_polynomial_w = _chebyshev("w", lambda x: 2 * x + 1)
hermite_polynomial_h = _family(
    "hermite_polynomial_h", lambda x: 2 * x, lambda x, k, p, before: 2 * x * p - 2 * k * before
)
hermite_polynomial_he = _family("hermite_polynomial_he", lambda x: x, lambda x, k, p, before: x * p - k * before)
laguerre_polynomial_l = _family(
    "laguerre_polynomial_l", lambda x: 1 - x, lambda x, k, p, before: ((2 * k + 1 - x) * p - k * before) / (k + 1)
)
legendre_polynomial_p = _family(
    "legendre_polynomial_p", lambda x: x, lambda x, k, p, before: ((2 * k + 1) * x * p - k * before) / (k + 1)
)

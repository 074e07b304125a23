"""torch.special, in the body of each function and in its tails."""

import math

import torch
from torch import special

from support import grads, rand

WIDE = [-30.0, -9.0, -2.6, -0.3, 0.0, 1e-3, 1.0, 2.4, 2.6, 3.6, 8.0, 40.0]
POSITIVE = [1e-3, 0.3, 1.0, 2.5, 20.0]
UNIT = [1e-30, 1e-9, 0.01, 0.049, 0.051, 0.5, 0.8, 0.9999]
DOMAINS = {
    "erf erfc expit exp2 expm1 i0 i0e i1 i1e log_ndtr ndtr sinc": WIDE,
    "erfcx": WIDE[2:],
    "digamma psi entr gammaln log1p": POSITIVE,
    "ndtri logit erfinv": UNIT,
}


def case_unary():
    for names, points in DOMAINS.items():
        for name in names.split():
            function = getattr(special, name)
            yield name, lambda: grads(function, torch.tensor(points, dtype=torch.float64))
            yield f"{name} float32", lambda: function(torch.tensor(points))
            yield f"{name} integers", lambda: function(torch.tensor([1]))


def case_edges():
    edges = torch.tensor([-math.inf, -1.0, 0.0, 1.0, 2.0, math.inf, math.nan])
    for name in ("entr", "erfcx", "log_ndtr", "ndtr", "ndtri"):
        yield name, lambda: getattr(special, name)(edges)
    for name in ("xlog1py", "gammainc", "gammaincc"):
        yield name, lambda: getattr(special, name)(edges[:, None], edges)
    yield "erfc tail", lambda: special.erfc(torch.tensor([3.0, 6.0, 9.0])).log()


def case_several_arguments():
    x, y = rand(2, 3, dtype=torch.float64), rand(3, low=2, high=6, dtype=torch.float64)
    yield "xlog1py", lambda: (grads(special.xlog1py, x, y), special.xlog1py(2, y))
    yield "multigammaln", lambda: grads(lambda y: special.multigammaln(y, 3), y)
    yield "gammainc", lambda: grads(lambda x: (special.gammainc(y, x), special.gammaincc(y, 3 * x)), x.abs())
    yield "polygamma", lambda: grads(lambda y: special.polygamma(1, y), y)
    yield "reductions", lambda: (special.softmax(x, 1), special.log_softmax(x, 0), special.logsumexp(x, 1))


def case_exponentials_keep_their_precision():
    vanishing = torch.tensor([-math.inf, -1e9, -800.0, 0.0] * 8)
    yield "zero", lambda: [(x.exp() == 0, x.softmax(0) == 0) for x in (vanishing, vanishing.double())]
    yield "complex", lambda: (torch.complex(*rand(2, 50, dtype=torch.float64)).exp() * 1e4).real.frac()
    yield "power", lambda: (rand(50, low=2, high=900, dtype=torch.float64) ** (1 / 3) * 1e4).frac()


def case_bessel_and_airy_on_both_sides_of_each_method():
    x = torch.tensor(
        [-300.0, -6.0, -2.1, -2.0, 0.0, 1e-9, 0.7, 1.99, 2.01, 2.1, 4.0, 30.0, math.inf, math.nan]
    ).double()
    for name in ("bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "modified_bessel_k0", "modified_bessel_k1"):
        yield name, lambda: grads(getattr(special, name), x)
    for name in ("airy_ai", "scaled_modified_bessel_k0", "scaled_modified_bessel_k1", "spherical_bessel_j0"):
        yield name, lambda: getattr(special, name)(x)


def case_zeta_and_small_gamma_shares():
    s, q = torch.tensor([0.5, 1, 1.01, 2, 2.5, 3, 40]).double(), torch.tensor([-4.25, -1, 0, 0.3, 1, 90]).double()
    yield "zeta", lambda: (special.zeta(s[:, None], q), special.zeta(2, q), grads(lambda y: special.zeta(3, y), q))
    yield "igamma", lambda: torch.igamma(torch.tensor([30.0, 5.0]).double(), torch.tensor([2.0, 1e-6]).double()).log()

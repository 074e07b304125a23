"""Elementwise operations: values, gradients and promotion, on ordinary and awkward input."""

import itertools
import operator

import numpy as np
import torch

from support import grads, ints, raises, rand

ANYWHERE = """abs neg angle atan asinh ceil cos cosh deg2rad erf erfc exp exp2 expm1 floor frac i0 rad2deg relu round
sgn sigmoid sign sin sinc sinh square tan tanh trunc nan_to_num"""
POSITIVE = "digamma lgamma log log10 log1p log2 reciprocal rsqrt sqrt"
UNIT = "acos asin atanh erfinv logit"
DTYPES = [torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64]
SPECIAL = [
    0.0,
    -0.0,
    0.5,
    1.5,
    2.5,
    -2.5,
    1.0,
    -1.0,
    1e-30,
    6.0,
    -100.0,
    100.0,
    float("inf"),
    -float("inf"),
    float("nan"),
]


def case_unary():
    for names, low, high in ((ANYWHERE, -3, 3), (POSITIVE, 0.2, 4), (UNIT, 0.1, 0.9), ("acosh", 1.1, 3)):
        for name in names.split():
            for dtype, shape in (
                (torch.float32, (3, 4)),
                (torch.float64, (2,)),
                (torch.float32, ()),
                (torch.float32, (0, 2)),
            ):
                x = rand(*shape, dtype=dtype, low=low, high=high)
                yield f"{name} {dtype is torch.float32} {shape}", lambda: grads(getattr(torch, name), x)
            x = rand(3, 4, low=low, high=high)
            if name != "angle":
                yield f"{name}_ on a transposed view", lambda: (getattr(x.t(), f"{name}_")(), x)


def case_unary_special_values():
    x = torch.tensor(SPECIAL)
    names = (
        "abs neg ceil floor round trunc sign exp log sqrt rsqrt tanh sigmoid relu erfc reciprocal nan_to_num log1p sin"
    )
    for name in (names + " isnan isinf isfinite isposinf isneginf signbit logical_not").split():
        yield name, lambda: getattr(torch, name)(x)
    yield "signed zeros", lambda: (1 / -x[:2], 1 / (x[:2] * -2.0))
    yield "exact zeros", lambda: (torch.exp(x[-3:]).log(), torch.sigmoid(x[-3:]).log(), torch.logaddexp(x[-2], x[-2]))
    yield "erfc tail", lambda: torch.erfc(torch.tensor([3.0, 6.0])).log()
    yield "digamma", lambda: grads(torch.digamma, torch.tensor([-0.3, -1.6, -4.5]))
    for name in ("abs", "relu", "sign", "square"):
        yield f"{name} slope at zero", lambda: grads(getattr(torch, name), torch.zeros(2))


def case_unary_integers():
    for name in [
        "abs",
        "neg",
        "ceil",
        "round",
        "sign",
        "sqrt",
        "exp",
        "sigmoid",
        "square",
        "relu",
        "deg2rad",
        "reciprocal",
        "bitwise_not",
        "isnan",
    ]:
        for dtype in (torch.uint8, torch.int32, torch.int64):
            yield f"{name} {DTYPES.index(dtype)}", lambda: getattr(torch, name)(torch.tensor([0, 1, 7], dtype=dtype))


def case_binary():
    names = "add sub mul div maximum minimum fmax fmin atan2 hypot logaddexp logaddexp2 copysign remainder fmod"
    for name in names.split():
        for left, right in (((3, 4), (3, 4)), ((2, 1, 4), (3, 1)), ((3,), ()), ((), ()), ((0, 3), (3,))):
            yield f"{name} {left} {right}", lambda: grads(getattr(torch, name), rand(*left), rand(*right))
        frozen = rand(3, 4)
        yield f"{name} frozen", lambda: grads(lambda b: getattr(torch, name)(frozen, b), rand(4))
    ties = torch.tensor([1.0, 2.0, 3.0]), torch.tensor([1.0, 0.0, 4.0])
    yield "maximum ties", lambda: (grads(torch.maximum, *ties), grads(torch.minimum, *ties))
    with_nan = torch.tensor([float("nan"), 1.0]), torch.tensor([0.0, float("nan")])
    yield "nan", lambda: [getattr(torch, name)(*with_nan) for name in ("maximum", "minimum", "fmax", "fmin")]
    yield "nextafter", lambda: grads(torch.nextafter, rand(3), rand(3))
    yield "xlogy", lambda: grads(torch.xlogy, torch.tensor([0.0, 2.0]), torch.tensor([3.0, 0.5]))
    yield "alpha", lambda: (torch.add(rand(3), rand(3), alpha=0.5), torch.sub(ints(9, 3), 2, alpha=3))
    yield "old order", lambda: (rand(3).add_(0.5, rand(3)), rand(3).addcmul_(0.1, rand(3), rand(3)))
    for mode in ("floor", "trunc"):
        yield f"div {mode}", lambda: grads(lambda a, b: torch.div(a, b, rounding_mode=mode), rand(9) * 5, rand(9))
        yield f"div {mode} ints", lambda: torch.div(ints(20, 9) - 10, torch.tensor([3, -3, 4] * 3), rounding_mode=mode)
    yield "floor of tenths", lambda: torch.tensor([1.0, 0.3, -1.0]) // 0.1
    yield "integer zero divisor", lambda: raises(lambda: ints(3, 2) // 0)
    yield (
        "large integers",
        lambda: (torch.tensor([2**60 + 1]) + 1, torch.tensor([3]) ** 35, torch.tensor([2**60 + 1]) % 7),
    )
    yield "tiny differences", lambda: (torch.tensor([1e-10, 0.0]) == 0, torch.tensor([1e-10, 0.0]) != 0)
    yield "gcd", lambda: (torch.gcd(ints(30, 5), ints(30, 5)), torch.lcm(ints(9, 5), ints(9, 5)))


def case_powers():
    for exponent in (0, 1, 2, 3, -1, 0.5, -0.5, 1.7):
        yield f"x ** {exponent}", lambda: grads(lambda x: x**exponent, rand(4, low=0.1, high=2))
    yield "negative base", lambda: grads(lambda x: x**3, rand(4))
    yield "tensor exponent", lambda: grads(torch.pow, rand(3, 1, low=0.1, high=2), rand(4))
    yield "at zero", lambda: grads(torch.pow, torch.zeros(3), torch.tensor([0.0, 1.0, 2.0]))
    yield "number base", lambda: (grads(lambda x: 2**x, rand(4)), 10000 ** (torch.arange(4) / 4), 2 ** torch.arange(40))


def case_ternary():
    edge = torch.tensor([-2.0, -1.0, 0.0, 1.0, 2.0, float("nan")])
    yield "clamp edges", lambda: grads(lambda x: x.clamp(-1, 1), edge)
    yield "clamp tensors", lambda: grads(torch.clamp, rand(3, 4), rand(4) - 1, rand(3, 1) + 1)
    yield "clamp ints", lambda: (ints(9, 6).clamp(ints(4, 6)), ints(9, 6).clamp(max=2.5), ints(9, 4).clamp_min(3))
    yield "lerp", lambda: (grads(torch.lerp, rand(3), rand(3), rand(3)), rand(3).lerp_(rand(3), 0.7))
    yield "addcdiv", lambda: grads(lambda *xs: torch.addcdiv(*xs, value=0.3), rand(3), rand(3), rand(3))
    mask = rand(3, 1) > 0
    yield "where", lambda: grads(lambda a, b: torch.where(mask, a, b), rand(4), rand(3, 4))
    yield "where numbers", lambda: (torch.where(mask, 1, 0), torch.where(mask, 1.5, ints(3, 2)), torch.where(mask))
    yield "where method", lambda: rand(3, 1).where(mask, rand(2))
    yield "masked_fill", lambda: grads(lambda x, value: x.masked_fill(mask, value), rand(3, 4), rand())
    yield "isclose", lambda: (torch.isclose(edge, edge + 1e-9), edge.allclose(edge, equal_nan=True), edge.equal(edge))
    yield "isin", lambda: torch.isin(ints(6, 2, 3), torch.tensor([1, 4]))


def case_softmax():
    for name in ("softmax", "log_softmax"):
        for shape, dim in (((3, 5), -1), ((2, 3, 4), 1), ((), 0)):
            yield f"{name} {shape}", lambda: grads(lambda x: getattr(torch, name)(x, dim), rand(*shape))
        masked = torch.tensor([[0.0, -200.0, -float("inf")], [-float("inf")] * 3])
        yield f"{name} masked", lambda: (getattr(masked, name)(-1), getattr(masked, name)(-1) == 0)


def case_promotion():
    operators = [operator.add, operator.mul, operator.truediv, operator.lt, operator.eq]
    for (i, left), (j, right) in itertools.product(enumerate(DTYPES), repeat=2):
        a, b = torch.tensor([1, 3]).to(left), torch.tensor([2, 1]).to(right)
        more = [operator.sub, operator.floordiv, operator.mod, operator.pow] if i and j else []
        yield f"{i} {j}", lambda: [(each(a, b), each(a, b[0]), each(a[0], b[0])) for each in operators + more]
    for i, dtype in enumerate(DTYPES):
        a = torch.tensor([1, 3]).to(dtype)
        for number in (2, 2.5, True, np.float32(2.5), np.int64(2), np.float64(0.5)):
            yield (
                f"{i} {number!r}",
                lambda: [(each(a, number), each(number, a)) for each in operators[:2] + operators[3:]],
            )
    yield "array", lambda: (rand(2) * np.array([1.0, 2.0]), ints(5, 2) + np.array([1, 2]))
    yield (
        "bits",
        lambda: [each(ints(9, 4), other) for each in (operator.and_, operator.xor) for other in (1, ints(9, 4))],
    )
    yield (
        "shifts",
        lambda: (ints(9, 4) << 2, ints(99, 4) >> ints(3, 4), ints(5, 3) & (ints(2, 3) > 0), ~(ints(2, 3) > 0)),
    )
    yield "foreign", lambda: (rand(2) == None, rand(2) != "text", raises(lambda: rand(2) + "text"))  # noqa: E711
    yield "complex", lambda: (rand(2) * 1j + 1, torch.polar(rand(2), rand(2)).abs(), (rand(2) * 2j).imag, 1j ** rand(2))


def case_in_place_keeps_dtype():
    x = rand(2, 3)
    x[0].add_(rand(3, dtype=torch.float64))
    x *= ints(3, 3)
    counts = ints(5, 3)
    return x, raises(lambda: counts.div_(2)), raises(lambda: counts.add_(0.5)), raises(lambda: x[0].add_(x)), counts


def case_out_argument():
    out, pair = torch.empty(0), (torch.empty(2), torch.empty(2, dtype=torch.long))
    same = torch.add(rand(2, 3), 1, out=out) is out
    torch.max(out, 1, out=pair)
    torch.tanh(out[0], out=out[1])
    return same, out, pair

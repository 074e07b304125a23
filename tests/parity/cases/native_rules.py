"""Calls that the rules turn into Paddle's own API, on everything that the converter cannot see in its arguments."""

import torch

from support import grads, ints, rand

# Spelled out, because only a direct call is rewritten to Paddle.
NATIVE = {"tanh": lambda x: torch.tanh(x), "sin": lambda x: torch.sin(x), "cos": lambda x: torch.cos(input=x)}
EXTREMES = [0.0, 1e-30, -1e-6, 20.0, -1000.0, 123456.0, float("inf"), -float("inf"), float("nan")]


def case_native_functions():
    for name, function in NATIVE.items():
        for dtype in (torch.float32, torch.float64):
            for shape in ((), (0, 2), (3, 4), (1, 2, 1, 2, 1, 2, 1)):
                yield f"{name} {shape}", lambda: grads(function, rand(*shape, dtype=dtype))
            yield f"{name} strided", lambda: grads(lambda x: function(x.t()[::2]), rand(3, 4, dtype=dtype))
            yield f"{name} extremes", lambda: grads(function, torch.tensor(EXTREMES, dtype=dtype))
        yield f"{name} integers", lambda: (function(ints(9, 4)), function(ints(9, 4).int()))
        yield f"{name} complex", lambda: grads(function, torch.complex(rand(3), rand(3)))
        yield f"{name} complex128", lambda: function(torch.complex(rand(3).double(), rand(3).double()))
        yield (
            f"{name} twice",
            lambda: grads(lambda x: torch.autograd.grad(function(x).sum(), x, create_graph=True), rand(3)),
        )

"""Where torch.func and forward mode stop, and that they say so."""

import gc
import weakref

import numpy as np
import paddle
import pytest
from paddle.base import core

import paddlify_rt as rt
from paddlify_rt import func


def once_only(x):
    """Paddle's own operation, whose backward pass it cannot differentiate."""
    return paddle.logcumsumexp(x, 0)


class Opaque(rt.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return rt.from_numpy(grad.detach().numpy() * 2)


def test_a_missing_second_derivative_is_refused_only_when_it_is_needed():
    x = rt.tensor([0.5, 1.0], requires_grad=True)
    slope = func.grad(lambda x: once_only(x).sum())(x)
    np.testing.assert_allclose(slope.detach().numpy(), rt.autograd.grad(once_only(x).sum(), x)[0].numpy())
    with pytest.raises(rt.UnsupportedError, match="logcumsumexp"):
        slope.sum().backward()


@pytest.mark.parametrize("function", [once_only, lambda x: Opaque.apply(x) + x])
def test_tangents_fall_back_on_rows_and_are_refused_for_too_many(function):
    x, v = rt.linspace(0, 1, 9), rt.linspace(2, -1, 9)
    expected = rt.autograd.functional.jacobian(function, x) @ v
    np.testing.assert_allclose(func.jvp(function, (x,), (v,))[1].numpy(), expected.numpy(), atol=1e-5)
    with pytest.raises(rt.UnsupportedError, match="forward mode needs second derivatives"):
        func.jvp(function, (rt.zeros(5000),), (rt.ones(5000),))


def test_a_third_derivative_of_a_convolution_is_refused_outside_transforms():
    x = rt.rand(1, 1, 3, 3, requires_grad=True)
    y = rt.nn.functional.conv2d(x, rt.rand(1, 1, 2, 2)).exp()
    for _ in range(2):
        (y,) = rt.autograd.grad((y * y).sum(), x, create_graph=True)
    with pytest.raises(rt.UnsupportedError, match="third derivative"):
        y.sum().backward()


def test_no_grad_that_stops_a_tangent_warns():
    with pytest.warns(UserWarning, match="stops tangents"):
        func.jvp(rt.no_grad()(lambda x: x * 2), (rt.ones(2),), (rt.ones(2),))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: func.jacfwd(rt.rand_like, randomness="different")(x),
        lambda x: rt.vmap(func.debug_unwrap)(x),
        lambda x: rt.autograd.grad(x.sum(), x, disallow_implicit_grad_accumulation=True),
        lambda x: rt.autograd.grad(rt.autograd.graph.GradientEdge((x * 2).grad_fn, 0), x),
    ],
)
def test_refusals(call):
    with pytest.raises(rt.UnsupportedError):
        call(rt.ones(2, requires_grad=True))


def test_a_failing_function_leaves_no_mode_behind():
    def failing(x):
        raise KeyError

    with rt.no_grad():
        with pytest.raises(KeyError):
            rt.vmap(func.jacfwd(failing))(rt.ones(2, 2))
        assert not rt.is_grad_enabled()
    x = rt.rand(2, requires_grad=True)
    assert not rt.autograd.grad((x * x).sum(), x)[0].requires_grad
    rt.autograd.grad((1 / x).sum(), x, create_graph=True)
    assert not core._is_eager_prim_enabled()


def test_what_a_transform_recorded_is_freed_without_the_collector():
    seen = []

    def function(x):
        seen.append(weakref.ref(y := x.sin()))
        return y

    gc.disable()
    try:
        func.jvp(function, (rt.ones(9),), (rt.ones(9),))
        func.jacrev(function)(rt.ones(2))
        assert [reference() for reference in seen] == [None, None]
    finally:
        gc.enable()

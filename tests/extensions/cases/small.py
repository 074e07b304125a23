import smooth
import torch

from support import grads, raises, rand


def case_an_operator_with_a_backward_pass():
    for dtype in (torch.float32, torch.float64):
        x = rand(3, 7, dtype=dtype)
        yield "default", lambda: grads(smooth.smooth, x)
        yield "strided", lambda: grads(lambda x: smooth.smooth(x.t()[::2], decay=0.9), x)
        yield "expanded", lambda: grads(lambda x: smooth.smooth(x[:, :1].expand(3, 4)), x)


def case_a_second_derivative():
    def slope(x):
        return torch.autograd.grad(smooth.smooth(x).sin().sum(), x, create_graph=True)[0]

    return grads(slope, rand(2, 5))


def case_bound_functions():
    yield "a strided, broadcasting copy", lambda: grads(smooth.every_other, rand(5, 3), rand(3))
    yield "tensors in an OpenMP region", lambda: smooth.row_sums(rand(6, 4))


def case_errors():
    return raises(lambda: smooth.smooth(rand(3))), raises(lambda: smooth.smooth(rand(2, 2).long()))

import torch
from torch_discounted_cumsum import discounted_cumsum_left, discounted_cumsum_right

from support import grads, rand


def case_sums():
    for function in (discounted_cumsum_left, discounted_cumsum_right):
        for dtype in (torch.float32, torch.float64):
            x, gamma = rand(7, 33, dtype=dtype), rand(7, low=0.1, high=0.99, dtype=dtype)
            yield f"{function.__name__} {dtype}", lambda: grads(function, x, gamma)
            yield "strided", lambda: grads(lambda x, gamma: function(x.t()[::5], gamma), x, gamma)
            yield "one row", lambda: grads(lambda x: function(x, 0.9), x[:1])

"""Cross entropy against class numbers, at sizes from a classifier, a language model and a segmentation network."""

import torch
import torch.nn.functional as F


def problems():
    for shape in [(256, 1000), (128, 32000), (4, 21, 256, 256)]:
        yield " x ".join(map(str, shape)), torch.randn(shape), torch.randint(shape[1], (shape[0], *shape[2:]))


def bench_cross_entropy():
    for size, x, target in problems():
        yield size, lambda x=x, target=target: F.cross_entropy(x, target)


def bench_cross_entropy_with_backward():
    for size, x, target in problems():
        x.requires_grad_()
        yield size, lambda x=x, target=target: torch.autograd.grad(F.cross_entropy(x, target), x)

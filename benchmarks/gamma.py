"""The gradients of gamma and Dirichlet draws."""

from functools import partial

import torch
from torch import distributions

SIZES = {"a batch of latents": (128, 32), "topics of documents": (512, 200), "a layer of weights": (1024, 512)}


def concentrations(shape):
    """From 0.1 to 30, which takes every formula."""
    return 10 ** (2.5 * torch.rand(shape) - 1)


def bench_standard_gamma_grad():
    for name, shape in SIZES.items():
        concentration = concentrations(shape)
        sample = torch._standard_gamma(concentration)
        yield f"{name} {shape}", partial(torch._standard_gamma_grad, concentration, sample)


def bench_dirichlet_grad():
    for name, shape in SIZES.items():
        concentration = concentrations(shape)
        sample = torch._sample_dirichlet(concentration)
        total = concentration.sum(-1, keepdim=True).expand(shape).contiguous()
        yield f"{name} {shape}", partial(torch._dirichlet_grad, sample, concentration, total)


def backward_of_rsample(family, count):
    """The draw itself is left out: it follows torch's serial stream, and is no part of these kernels."""
    for name, shape in SIZES.items():
        parameters = [concentrations(shape).requires_grad_() for _ in range(count)]
        sample, gradient = family(*parameters).rsample(), torch.randn(shape)
        yield f"{name} {shape}", partial(torch.autograd.grad, sample, parameters, gradient, retain_graph=True)


def bench_gamma_rsample_backward():
    yield from backward_of_rsample(lambda concentration: distributions.Gamma(concentration, 2.0), 1)


def bench_beta_rsample_backward():
    yield from backward_of_rsample(distributions.Beta, 2)

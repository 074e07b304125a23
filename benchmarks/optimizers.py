"""One step of an optimizer with its default options, over parameters shaped like those of real models."""

import torch


def convolutions():
    """ResNet-18: 11 million numbers in 62 tensors."""
    shapes = [(64, 3, 7, 7), (64,), (64,), (1000, 512), (1000,)]
    for before, width in ((64, 64), (64, 128), (128, 256), (256, 512)):
        kernels = [(width, before, 3, 3), *[(width, width, 3, 3)] * 3, *[(width, before, 1, 1)] * (before != width)]
        shapes += kernels + [(width,)] * (2 * len(kernels))
    return shapes


def transformer(width=192):
    """ViT-Tiny's blocks: 5 million numbers in 144 tensors."""
    weights = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
    return [*weights, *(shape[:1] for shape in weights), *[(width,)] * 4] * 12


MODELS = {
    "ResNet-18": convolutions(),
    "ViT-Tiny": transformer(),
    "perceptron 784-512-512-10": [(512, 784), (512,), (512, 512), (512,), (10, 512), (10,)],
}


def steps(kind, **options):
    for size, shapes in MODELS.items():
        parameters = [torch.nn.Parameter(torch.randn(shape)) for shape in shapes]
        for parameter in parameters:
            parameter.grad = torch.randn(parameter.shape)
        yield size, kind(parameters, lr=1e-4, **options).step


def bench_sgd_with_momentum():
    return steps(torch.optim.SGD, momentum=0.9, weight_decay=1e-4)


def bench_adamw():
    return steps(torch.optim.AdamW)

"""Max and LP pooling, at sizes from audio, text, image, video and medical models."""

import torch
import torch.nn.functional as F

MAX_1D = [
    ("16 x 128 x 2000, kernel 4", (16, 128, 2000), {"kernel_size": 4}),
    ("64 x 100 x 200, all of a row", (64, 100, 200), {"kernel_size": 200}),
    ("32 x 64 x 500, kernel 3, stride 2", (32, 64, 500), {"kernel_size": 3, "stride": 2, "padding": 1}),
]
MAX_2D = [
    ("8 x 64 x 112 x 112, kernel 3, stride 2", (8, 64, 112, 112), {"kernel_size": 3, "stride": 2, "padding": 1}),
    ("64 x 32 x 14 x 14, kernel 2", (64, 32, 14, 14), {"kernel_size": 2}),
    (
        "4 x 256 x 38 x 38, kernel 3, dilation 2",
        (4, 256, 38, 38),
        {"kernel_size": 3, "stride": 1, "padding": 1, "dilation": 2, "ceil_mode": True},
    ),
]
MAX_3D = [
    ("1 x 16 x 64 x 64 x 64, kernel 2", (1, 16, 64, 64, 64), {"kernel_size": 2}),
    ("2 x 64 x 8 x 56 x 56, kernel 3, stride 2", (2, 64, 8, 56, 56), {"kernel_size": 3, "stride": 2, "padding": 1}),
    ("4 x 256 x 4 x 14 x 14, kernel 3, stride 1", (4, 256, 4, 14, 14), {"kernel_size": 3, "stride": 1, "padding": 1}),
]
LP_1D = [
    ("16 x 128 x 2000, p 2, kernel 4", (16, 128, 2000), {"norm_type": 2, "kernel_size": 4}),
    ("64 x 100 x 200, p 3, all of a row", (64, 100, 200), {"norm_type": 3, "kernel_size": 200}),
    ("32 x 64 x 500, p 2, kernel 3, stride 2", (32, 64, 500), {"norm_type": 2, "kernel_size": 3, "stride": 2}),
]
LP_2D = [
    ("8 x 64 x 112 x 112, p 2, kernel 3, stride 2", (8, 64, 112, 112), {"norm_type": 2, "kernel_size": 3, "stride": 2}),
    ("64 x 32 x 14 x 14, p 2, kernel 2", (64, 32, 14, 14), {"norm_type": 2, "kernel_size": 2}),
    ("4 x 256 x 38 x 38, p 1.5, kernel 3", (4, 256, 38, 38), {"norm_type": 1.5, "kernel_size": 3, "ceil_mode": True}),
]
LP_3D = [
    ("1 x 16 x 64 x 64 x 64, p 2, kernel 2", (1, 16, 64, 64, 64), {"norm_type": 2, "kernel_size": 2}),
    ("2 x 64 x 8 x 56 x 56, p 3, kernel 3", (2, 64, 8, 56, 56), {"norm_type": 3, "kernel_size": 3, "stride": 2}),
    ("4 x 256 x 4 x 14 x 14, p 2, kernel 2", (4, 256, 4, 14, 14), {"norm_type": 2, "kernel_size": 2}),
]


def forward(pool, cases):
    for size, shape, settings in cases:
        x = torch.randn(shape).relu()
        yield size, lambda x=x, settings=settings: pool(x, **settings)


def with_backward(pool, cases):
    for size, shape, settings in cases:
        x = torch.randn(shape).relu().requires_grad_()
        gradient = torch.rand(pool(x, **settings).shape)
        yield size, lambda x=x, settings=settings, g=gradient: torch.autograd.grad(pool(x, **settings), x, g)


def bench_max_pool1d():
    return forward(F.max_pool1d, MAX_1D)


def bench_max_pool1d_with_backward():
    return with_backward(F.max_pool1d, MAX_1D)


def bench_max_pool2d():
    return forward(F.max_pool2d, MAX_2D)


def bench_max_pool2d_with_backward():
    return with_backward(F.max_pool2d, MAX_2D)


def bench_max_pool3d():
    return forward(F.max_pool3d, MAX_3D)


def bench_max_pool3d_with_backward():
    return with_backward(F.max_pool3d, MAX_3D)


def bench_lp_pool1d():
    return forward(F.lp_pool1d, LP_1D)


def bench_lp_pool1d_with_backward():
    return with_backward(F.lp_pool1d, LP_1D)


def bench_lp_pool2d():
    return forward(F.lp_pool2d, LP_2D)


def bench_lp_pool2d_with_backward():
    return with_backward(F.lp_pool2d, LP_2D)


def bench_lp_pool3d():
    return forward(F.lp_pool3d, LP_3D)


def bench_lp_pool3d_with_backward():
    return with_backward(F.lp_pool3d, LP_3D)

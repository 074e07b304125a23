"""spconv's layers on LiDAR-like sweeps. Every call builds its own indices."""

import functools

import numpy as np
import spconv.pytorch as spconv
import torch

# spconv's backward pass asks for a CUDA stream, which on the CPU it then never uses.
vars(spconv.ops)["get_current_stream"] = lambda: 0

# Three stages of a detector's backbone: the voxel's width in metres, and the channels.
STAGES = ((0.1, 16), (0.2, 64), (0.8, 128))


@functools.cache
def sweep(width):
    """The cells that 32 beams hit, of the ground and of walls at random distances, in the order of the scan."""
    rng = np.random.default_rng(0)
    azimuth, pitch = np.meshgrid(np.linspace(0, 2 * np.pi, 1080), np.radians(np.linspace(-25, 5, 32)), indexing="ij")
    walls = np.repeat(rng.uniform(8, 50, 60), 18)[:, None]
    reach = np.minimum(walls, 1.8 / np.tan(np.maximum(-pitch, 1e-3))) + rng.normal(0, 0.02, pitch.shape)
    points = np.stack([reach * np.tan(pitch) + 3, reach * np.sin(azimuth) + 51.2, reach * np.cos(azimuth) + 51.2], -1)
    sizes = np.array([2 * width, width, width])
    shape = np.ceil(np.array([8, 102.4, 102.4]) / sizes).astype(int) + 1
    cells = (points.reshape(-1, 3) / sizes).astype(np.int32)
    cells = cells[np.sort(np.unique(np.ravel_multi_index(cells.T, shape), return_index=True)[1])]
    return torch.from_numpy(np.pad(cells, ((0, 0), (1, 0)))), shape.tolist()


def stage_timings(model, width, channels):
    indices, shape = sweep(width)
    features = torch.randn(len(indices), channels, requires_grad=True)

    def forward():
        return model(spconv.SparseConvTensor(features, indices, shape, 1)).features

    size, gradient = f"{len(indices)} points, {channels} channels", torch.randn_like(forward())
    yield size, torch.no_grad()(forward)
    yield f"{size}, with backward", lambda: torch.autograd.grad(forward(), [features, *model.parameters()], gradient)


def timings(make):
    for width, channels in STAGES:
        yield from stage_timings(make(channels), width, channels)


def bench_submanifold_conv3d():
    yield from timings(lambda channels: spconv.SubMConv3d(channels, channels, 3, bias=False))


def bench_sparse_conv3d():
    yield from timings(lambda channels: spconv.SparseConv3d(channels, channels, 3, 2, 1, bias=False))


def bench_sparse_conv_transpose3d():
    yield from timings(lambda channels: spconv.SparseConvTranspose3d(channels, channels // 2, 2, 2, bias=False))


def bench_sparse_conv3d_and_inverse():
    yield from timings(
        lambda channels: spconv.SparseSequential(
            spconv.SparseConv3d(channels, channels, 3, 2, 1, bias=False, indice_key="down"),
            spconv.SparseInverseConv3d(channels, channels, 3, "down", bias=False),
        )
    )


def bench_sparse_max_pool3d():
    yield from timings(lambda _: spconv.SparseMaxPool3d(3, 2, 1))

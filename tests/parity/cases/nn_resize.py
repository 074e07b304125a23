"""Interpolation, grid sampling, padding and rearrangement."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from support import each_frozen, grads, ints, or_refusal, raises, rand, second_order

DOUBLE = torch.float64


def random_resize(rng):
    mode, rank = rng.choice(
        [("linear", 1), ("bilinear", 2), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3), ("lanczos", 2)]
        + [(mode, rng.randint(1, 3)) for mode in ("nearest", "nearest", "nearest-exact", "area")]
    )
    options = {"mode": mode}
    if mode == "lanczos" or (mode in ("bilinear", "bicubic") and rng.random() < 0.5):
        options["antialias"] = True
    if "linear" in mode or mode == "bicubic":
        options["align_corners"] = rng.choice([None, True])
    if rng.random() < 0.5:
        options["size"] = [rng.randint(1, 14) for _ in range(rank)]
    else:
        options["scale_factor"] = [rng.choice([0.4, 0.5, 0.75, 1, 1.5, 1.7, 2, 3]) for _ in range(rank)]
        options["recompute_scale_factor"] = rng.choice([None, True])
    return [2, 2, *(rng.randint(3, 11) for _ in range(rank))], options


def case_interpolate():
    rng = random.Random(6)
    for _ in range(250):
        shape, options = random_resize(rng)
        x = rand(*shape, dtype=rng.choice([torch.float32, DOUBLE]))
        yield f"{shape} {x.element_size()} {options}", lambda: grads(lambda x: F.interpolate(x, **options), x)


def case_nearest_picks_the_same_cells():
    rng = random.Random(7)
    for _ in range(150):
        rank, mode = rng.randint(1, 2), rng.choice(["nearest", "nearest-exact"])
        source, target = rng.randint(1, 200), rng.randint(1, 200)
        x = torch.arange(source).to(rng.choice([torch.float32, DOUBLE, torch.uint8])).view(1, 1, *[1] * (rank - 1), -1)
        yield (
            f"{rank} {mode} {source} {target} {x.element_size()}",
            lambda: F.interpolate(x, [1] * (rank - 1) + [target], mode=mode),
        )
    for side in (4, 70):
        yield side, lambda: F.interpolate(rand(1, 1, side, 4), scale_factor=(1.01, 2.2))


def case_resize_bytes():
    rng = random.Random(8)
    for mode, antialias in [
        ("bilinear", False),
        ("bilinear", True),
        ("bicubic", False),
        ("bicubic", True),
        ("lanczos", True),
    ] * 8:
        image = ints(256, 1, rng.choice([1, 3]), rng.randint(2, 40), rng.randint(2, 40)).to(torch.uint8)
        size = rng.randint(1, 40), rng.randint(1, 40)
        yield (
            f"{mode} {antialias} {list(image.shape)} {size}",
            lambda: F.interpolate(image, size, mode=mode, antialias=antialias),
        )


def case_interpolate_details():
    x = rand(2, 3, 4, 5)
    for mode in ("nearest", "bilinear", "bicubic"):
        yield (mode, "second order"), lambda: second_order(lambda x: F.interpolate(x, (6, 7), mode=mode), x)
        yield (mode, "empty"), lambda: grads(lambda x: F.interpolate(x, (6, 7), mode=mode), x[:0])
        yield (mode, "same size is a copy"), lambda: (F.interpolate(x, x.shape[2:], mode=mode).zero_(), x)
    yield "long axis", lambda: grads(lambda x: F.interpolate(x, scale_factor=0.5, mode="linear"), rand(1, 2, 300))
    holed = x.clone()
    holed[0, 0, 1, 1] = float("nan")
    yield "nan stays local", lambda: F.interpolate(holed, scale_factor=2, mode="bilinear")
    yield "layers", lambda: [nn.Upsample(scale_factor=2)(x), nn.UpsamplingBilinear2d(size=7)(x), F.upsample(x, 3)]
    yield "tensor sizes", lambda: F.interpolate(x, [torch.tensor(3), torch.tensor(6)])
    for options in [
        {},
        {"size": 2, "scale_factor": 2},
        {"size": 2, "align_corners": True},
        {"size": 2, "mode": "linear"},
        {"size": (2, 2, 2)},
        {"scale_factor": 0.1},
        {"size": (2.0, 2.0)},
    ]:
        yield str(options), lambda: raises(lambda: F.interpolate(x, **options))


def case_grid_sample():
    for mode, rank in [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3), ("nearest", 3)]:
        for padding_mode in ("zeros", "border", "reflection"):
            for corners in (False, True):
                x = rand(2, 3, *[4, 5, 1][:rank], dtype=DOUBLE)
                grid = rand(2, *[3] * rank, rank, dtype=DOUBLE) * 2
                grid[0, 0] = grid[0, 0].round() / 2
                yield (
                    (mode, rank, padding_mode, corners),
                    lambda: each_frozen(lambda x, grid: F.grid_sample(x, grid, mode, padding_mode, corners), x, grid),
                )
    grid = rand(2, 3, 3, 2, dtype=DOUBLE)
    yield "float32", lambda: grads(F.grid_sample, rand(2, 3, 4, 5), grid.float())
    far = torch.tensor([[[[1e20, 0.0], [-1e20, 0.3]]]])
    yield "far outside", lambda: F.grid_sample(rand(1, 1, 3, 3), far, align_corners=False)
    yield "no points", lambda: F.grid_sample(rand(1, 2, 3, 3), rand(1, 0, 4, 2), align_corners=False)
    for size in [(2, 1, 3, 4), (2, 1, 1, 4), (2, 1, 2, 3, 4)]:
        for corners in (False, True):
            theta = rand(2, len(size) - 2, len(size) - 1)
            yield (size, corners), lambda: grads(lambda theta: F.affine_grid(theta, size, corners), theta)


def case_pad():
    rng = random.Random(9)
    for _ in range(120):
        mode, rank = rng.choice(["constant", "reflect", "replicate", "circular"]), rng.randint(1, 3)
        amounts = [rng.randint(rng.choice([0, 0, -1]), 3) for _ in range(2 * rank)]
        value = rng.choice([None, 1.1, float("-inf")]) if mode == "constant" else None
        x = rand(*[2] * rng.randint(1, 2), *(rng.randint(4, 5) for _ in range(rank)), dtype=DOUBLE)
        yield f"{list(x.shape)} {amounts} {mode} {value}", lambda: grads(lambda x: F.pad(x, amounts, mode, value), x)
    for dtype in (torch.bool, torch.uint8, torch.int64, torch.float16):
        yield (
            str(dtype).split(".")[1],
            lambda: [F.pad(ints(2, 2, 3).to(dtype), (1, 2), value=value) for value in (0, 1)],
        )
    yield "reflect bytes", lambda: F.pad(ints(9, 1, 3, 3).to(torch.uint8), (1, 2, 2, 0), "reflect")
    yield "large integer", lambda: F.pad(ints(2, 2), (1, 0), value=-(2**40))
    yield "empty", lambda: grads(lambda x: F.pad(x, (1, 2)), rand(2, 0))
    yield "crop to nothing", lambda: F.pad(rand(2, 1), (1, -1))
    yield "seven axes", lambda: grads(lambda x: F.pad(x, (1, 0, 0, 1)), rand(1, 2, 1, 2, 1, 2, 2))
    for mode, value in [("constant", 0), ("constant", 0.5), ("reflect", None), ("replicate", None), ("circular", None)]:
        yield ("second order", mode, value), lambda: second_order(lambda x: F.pad(x, (1, 2), mode, value), rand(2, 3))
    x = rand(2, 3)
    yield "no padding is a copy", lambda: (F.pad(x, (0, 0)).zero_(), F.pad(x, (-1, 0)).zero_(), x)
    for arguments in [((1,),), ((3, 0), "reflect"), ((4, 0), "circular"), ((-2, -2),), ((1, 1), "edge"), ((1,) * 6,)]:
        yield str(arguments), lambda: raises(lambda: F.pad(x, *arguments))


def case_fold_and_unfold():
    rng = random.Random(10)
    for _ in range(25):
        window = [[rng.randint(low, high) for _ in range(2)] for low, high in [(1, 3), (1, 2), (0, 2), (1, 3)]]
        x = rand(*rng.choice([[], [2], [0]]), 2, 6, 7)
        yield f"unfold {list(x.shape)} {window}", lambda: grads(nn.Unfold(*window), x)
        yield f"fold {list(x.shape)} {window}", lambda: grads(nn.Fold((6, 7), *window), F.unfold(x, *window))
    yield "second order", lambda: second_order(lambda x: F.fold(F.unfold(x, 2).tanh(), 4, 2), rand(1, 2, 4, 4))
    yield (
        "refusals",
        lambda: [raises(lambda: F.unfold(rand(1, 1, 2, 2), 3)), raises(lambda: F.fold(rand(1, 4, 5), 4, 2))],
    )


def case_shuffles():
    for shape in [(8, 2, 4), (2, 8, 2, 4), (2, 1, 4, 2, 2)]:
        for layer in (nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.ChannelShuffle(2)):
            yield (shape, str(layer)), lambda: or_refusal(lambda: grads(layer, rand(*shape)))
    x = ints(9, 1, 4, 1, 1)
    yield "a copy", lambda: (F.pixel_shuffle(x, 2).zero_(), x)

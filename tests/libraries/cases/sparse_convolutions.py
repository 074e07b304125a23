"""Programs that use spconv. Its CPU build is the oracle, with dense torch operations for what that cannot run."""

import copy
import functools
import math
import pickle
import random
from collections import OrderedDict

import numpy as np
import spconv.pytorch as spconv
import torch
import torch.nn.functional as F
from cumm import tensorview as tv
from spconv.core import ConvAlgo
from spconv.pytorch import functional as sparse_functional
from spconv.pytorch.conv import SparseConvolution
from spconv.pytorch.tables import AddTableMisaligned
from spconv.pytorch.utils import PointToVoxel, gather_features_by_pc_voxel_id
from spconv.utils import Point2VoxelCPU3d
from torch import nn

from support import backward, each_frozen, exported, raises, rand, reversed_memory, second_order, training_record

ON_TORCH = torch.Tensor.__module__ == "torch"
if ON_TORCH:
    # spconv's backward pass asks for a CUDA stream, which on the CPU it then never uses.
    vars(spconv.ops)["get_current_stream"] = lambda: 0


def cloud(shape, count, channels=3, batch_size=2, dtype=torch.float32):
    """Distinct cells, in no order."""
    cells = random.sample(range(batch_size * math.prod(shape)), min(count, batch_size * math.prod(shape)))
    indices = np.stack(np.unravel_index(np.array(cells, np.int64), [batch_size, *shape]), 1)
    features = rand(len(cells), channels, dtype=dtype)
    return spconv.SparseConvTensor(features, torch.tensor(indices).int(), shape, batch_size)


def at(rows, shape, batch_size=2):
    return spconv.SparseConvTensor(rand(len(rows), 3), torch.tensor(rows).int(), shape, batch_size)


def parts(x):
    return {"features": x.features, "indices": x.indices, "shape": x.spatial_shape, "keys": list(x.indice_dict)}


def run(module, x):
    features = x.features.detach().clone().requires_grad_()
    output = module(x.replace_feature(features))
    backward(output.features)
    pairs = [[data.indice_pairs, data.indice_pair_num] for data in output.indice_dict.values()]
    return [parts(output), pairs, features.grad, {name: [p, p.grad] for name, p in module.named_parameters()}]


def layer(kind, rank, *args, **kwargs):
    return getattr(spconv, f"{kind}{rank}d")(*args, **kwargs)


def windows(count):
    """A grid, and a kernel size, stride, padding and dilation that fit it."""
    for number in range(count):
        rank = (3, 2, 3, 2, 1, 4)[number % 6]
        kernel, stride, dilation = ([random.randint(1, most) for _ in range(rank)] for most in (3, 3, 2))
        kernel[0] = max(kernel[0], 2)
        padding = [random.randint(0, size // 2) for size in kernel]
        yield rank, [random.randint(5, 9) for _ in range(rank)], [kernel, stride, padding, dilation]


def case_plain():
    for rank, shape, window in windows(12):
        yield (shape, window), lambda: run(layer("SparseConv", rank, 3, 5, *window, indice_key="a"), cloud(shape, 40))


def case_submanifold():
    for rank, shape, (kernel, *rest) in windows(12):
        odd = [size | 1 for size in kernel]
        model = spconv.SparseSequential(*(layer("SubMConv", rank, 3, 3, odd, *rest, indice_key="a") for _ in range(2)))
        yield (shape, odd, rest), lambda: run(model, cloud(shape, 90))


def case_transposed():
    for rank, shape, window in windows(12):
        module = layer("SparseConvTranspose", rank, 3, 4, *window, indice_key="a")
        yield (shape, window), lambda: run(module, cloud(shape, 20))
    module = SparseConvolution(2, 3, 4, 3, 2, 1, output_padding=[1, 0], transposed=True)
    yield "output_padding", lambda: run(module, cloud([4, 5], 30))


def case_inverse():
    for number, (rank, shape, window) in enumerate(windows(12)):
        kind, channels = [("SparseConv", (3, 3)), ("SparseConvTranspose", (3, 3)), ("SparseMaxPool", ())][number // 4]
        down = layer(kind, rank, *channels, *window, indice_key="down")
        model = spconv.SparseSequential(down, layer("SparseInverseConv", rank, 3, 2, window[0], "down"))
        yield (kind, shape, window), lambda: run(model, cloud(shape, 40))


def beside_dense(module, x, dense_function):
    """Features and gradients. On torch they come from a dense operation, read at spconv's sites."""
    features = x.features.detach().clone().requires_grad_()
    output = module(x.replace_feature(features))
    result = output.features
    if ON_TORCH:
        result = dense_function(x.replace_feature(features).dense()).movedim(1, -1)[output.indices.long().unbind(1)]
    backward(result)
    return [result, features.grad, [parameter.grad for parameter in module.parameters()]]


def case_dense_gradients_of_plain_submanifold_transposed_and_inverse():
    for rank in (2, 3):
        x = cloud([7] * rank, 30, dtype=torch.float64)
        convolve, transpose = getattr(F, f"conv{rank}d"), getattr(F, f"conv_transpose{rank}d")
        kinds = (("SparseConv", 2), ("SubMConv", 1), ("SparseConvTranspose", 2))
        plain, subm, up = (layer(kind, rank, 3, 4, 3, stride, 1).double() for kind, stride in kinds)
        down = layer("SparseConv", rank, 3, 3, 3, 2, 1, indice_key="a").double().requires_grad_(False)
        inverse = layer("SparseInverseConv", rank, 3, 4, 3, "a").double()
        for module, given, function in [
            (plain, x, lambda dense: convolve(dense, plain.weight.movedim(-1, 1), plain.bias, 2, 1)),
            (subm, x, lambda dense: convolve(dense, subm.weight.movedim(-1, 1), subm.bias, 1, 1)),
            (up, x, lambda dense: transpose(dense, up.weight.movedim(-1, 0), up.bias, 2, 1)),
            (inverse, down(x), lambda dense: transpose(dense, inverse.weight.movedim(-1, 0), inverse.bias, 2, 1)),
        ]:
            yield repr(module), lambda: beside_dense(module, given, function)


def case_kinds_of_derivative():
    x, module = cloud([6, 6], 25, dtype=torch.float64), spconv.SparseConv2d(3, 4, 3, 2, 1).double()
    pool = spconv.SparseMaxPool2d(2)
    sites, pooled_sites = (each(x).indices.long().unbind(1) for each in (module, pool))

    def convolve(features, weight, bias):
        given = x.replace_feature(features)
        if ON_TORCH:
            return F.conv2d(given.dense(), weight.movedim(-1, 1), bias, 2, 1).movedim(1, -1)[sites]
        return torch.func.functional_call(module, {"weight": weight, "bias": bias}, (given,)).features

    def largest(features):
        given = x.replace_feature(features)
        return F.max_pool2d(given.dense().relu(), 2).movedim(1, -1)[pooled_sites] if ON_TORCH else pool(given).features

    inputs = (x.features, module.weight.detach(), module.bias.detach())
    yield "each frozen", lambda: each_frozen(convolve, *inputs)
    yield "second order", lambda: second_order(convolve, *inputs)
    yield "second order of max", lambda: second_order(largest, x.features)
    yield "forward mode", lambda: torch.func.jvp(convolve, inputs, tuple(each.cos() for each in inputs))
    # torch cannot map spconv's dense().
    mapped = (lambda function: lambda batch: torch.stack([*map(function, batch)])) if ON_TORCH else torch.vmap
    yield "vmap", lambda: mapped(lambda each: convolve(each, *inputs[1:]))(torch.stack([x.features, -x.features]))
    yield "strided", lambda: convolve(*map(reversed_memory, inputs))


def each_kind(rank):
    yield layer("SubMConv", rank, 3, 4, 3, indice_key="a")
    yield layer("SparseConv", rank, 3, 4, 3, 2, 1, indice_key="a")
    yield layer("SparseConvTranspose", rank, 3, 4, 3, 2, 1, indice_key="a")
    yield layer("SparseMaxPool", rank, 3, 2, 1, indice_key="a")


def odd_clouds():
    yield "duplicates", at([[0, 1, 1], [0, 1, 2], [0, 1, 1], [0, 2, 2], [0, 1, 2], [0, 0, 0], [1, 1, 1]], [5, 5])
    yield (
        "outside",
        at([[0, -1, 0], [0, 0, 0], [0, 2, 5], [0, 3, 1], [0, 2, 4], [2, 1, 1], [-1, 1, 1], [0, 9, 9]], [5, 5]),
    )
    yield "one point", at([[1, 4, 4]], [5, 5])


def case_odd_points():
    for name, x in odd_clouds():
        for module in each_kind(2):
            yield (name, repr(module)), lambda: run(module, x)
    nothing = cloud([5, 5], 0)
    yield "no points", lambda: parts(spconv.SparseSequential(spconv.SubMConv2d(3, 4, 3), nn.BatchNorm1d(4))(nothing))
    yield "no points, dense", nothing.dense
    yield "all points vanish", lambda: parts(spconv.SparseConv2d(3, 4, 1, 4)(at([[0, 1, 1]], [5, 5])))


def case_grid_beyond_32_bits():
    """spconv's CPU build has 32-bit keys, so it runs the same points in a small grid."""
    x, far = cloud([6, 6, 6], 60), 2**17
    shift = torch.tensor([0, far, far, far]).int() * (not ON_TORCH)
    x = spconv.SparseConvTensor(
        x.features, x.indices + shift + shift.new_tensor([0, 2, 2, 2]), [10 + int(shift[1])] * 3, 2
    )
    for module, scale in zip(each_kind(3), (1, 0.5, 2, 0.5)):
        yield repr(module), lambda: [module(x).features, module(x).indices - (shift * scale).int()]


def case_pointwise_and_options():
    x = cloud([6, 6], 20)
    yield "1x1 submanifold", lambda: run(spconv.SubMConv2d(3, 5, 1, indice_key="unused"), x)
    yield "1x1", lambda: run(spconv.SparseConv2d(3, 5, 1, bias=False), x)
    yield "1x1 with a stride", lambda: run(spconv.SparseConv2d(3, 5, 1, 2), x)
    yield "eval", lambda: parts(spconv.SubMConv2d(3, 5, 3, bias=False, algo=ConvAlgo.Native).eval()(x))
    yield "add_input", lambda: parts(spconv.SubMConv2d(3, 3, np.array([3, 1]))(x, x))
    yield "wide", lambda: run(spconv.SubMConv2d(70, 83, 3), cloud([9, 9], 100, 70))
    half = x.replace_feature(x.features.half())
    yield "half", lambda: parts(spconv.SubMConv2d(3, 5, 3).half()(half))
    counting = spconv.SparseConv2d(3, 5, 3, record_voxel_count=True)
    yield (
        "voxel count",
        lambda: [parts(counting(x)), counting.get_max_num_voxels().clone(), dict(counting.state_dict())],
    )
    yield "state with no count", lambda: str(counting.load_state_dict(spconv.SparseConv2d(3, 5, 3).state_dict()))
    yield "facts", lambda: [counting.is_inverseable(), spconv.modules.is_sparse_conv(counting), counting.algo.name]
    yield "copies", lambda: [parts(each(x)) for each in (copy.deepcopy(counting), pickle.loads(pickle.dumps(counting)))]


def case_max_pooling():
    for rank, shape, window in windows(6):
        yield (shape, window), lambda: run(layer("SparseMaxPool", rank, *window), cloud(shape, 60))
    x = cloud([4, 4], 25)
    yield "ties", lambda: run(spconv.SparseMaxPool2d(2), x.replace_feature(x.features.round()))


def case_pooling_that_needs_a_gpu_in_spconv():
    x = cloud([6, 6], 30)
    sites = spconv.SparseMaxPool2d(3, 2, 1)(x).indices.long().unbind(1)
    occupied = x.replace_feature(torch.ones(30, 1)).dense()
    samples = [x.indices[:, 0] == sample for sample in range(2)]

    def mean(given):
        return (F.avg_pool2d(given.dense(), 3, 2, 1) / F.avg_pool2d(occupied, 3, 2, 1).clamp(min=1e-9)).movedim(1, -1)

    def largest(given):
        return F.max_pool2d(given.dense().masked_fill(occupied == 0, -math.inf), 3, 2, 1).movedim(1, -1)

    for name, reference, sparse in [
        ("average", lambda t: mean(t)[sites], lambda t: spconv.SparseAvgPool2d(3, 2, 1)(t).features),
        (
            "max with no floor",
            lambda t: largest(t)[sites],
            lambda t: spconv.SparseMaxPool2d(3, 2, 1, algo=ConvAlgo.MaskImplicitGemm)(t).features,
        ),
        ("global max", lambda t: torch.stack([t.features[s].max(0)[0] for s in samples]), spconv.SparseGlobalMaxPool()),
        ("global mean", lambda t: torch.stack([t.features[s].mean(0) for s in samples]), spconv.SparseGlobalAvgPool()),
    ]:
        function = reference if ON_TORCH else sparse
        yield name, lambda: each_frozen(lambda features: function(x.replace_feature(features)), x.features)


def case_tensor():
    x = cloud([4, 5, 3], 20)
    yield "dense", lambda: each_frozen(lambda features: x.replace_feature(features).dense(), x.features)
    yield "channels last", lambda: x.dense(channels_first=False)
    yield "from_dense", lambda: parts(spconv.SparseConvTensor.from_dense(x.dense(False)))
    yield "sums", lambda: [parts(x + x.minus()), parts(x + x.features), parts(x.__radd__(x))]
    yield "facts", lambda: [repr(x), x.spatial_size, x.find_indice_pair(None), x.find_indice_pair("a"), x.is_quantized]
    probed = spconv.SparseConvTensor(x.features, x.indices, np.array([4, 5, 3]), x.indices[:, 0].max() + 1)
    yield "sizes of other types", lambda: spconv.SparseConv3d(3, 2, 2)(probed).dense()
    data = spconv.SparseConv3d(3, 2, 2, indice_key="a")(x).find_indice_pair("a")
    fields = "indices out_indices spatial_shape out_spatial_shape ksize stride padding dilation is_subm"
    yield "record", lambda: [getattr(data, name) for name in fields.split()]


def case_containers_and_tables():
    x, other = cloud([5, 5], 20), cloud([5, 5], 15)
    named = OrderedDict(conv=spconv.SubMConv2d(3, 4, 3, indice_key="a"), norm=spconv.SparseBatchNorm(4))
    model = spconv.SparseSequential(named, relu=spconv.SparseReLU(), same=spconv.SparseIdentity())
    for module in (spconv.Identity(), spconv.RemoveGrid(), spconv.ToDense(), nn.Conv2d(4, 2, 3)):
        model.add(module)
    spconv.assign_name_for_sparse_modules(model)
    yield "sequence", lambda: [model(x), len(model), repr(model), repr(model[-2]), list(model.state_dict())]
    yield "kinds", lambda: [spconv.modules.is_spconv_module(module) for module in model]
    yield "synchronised", lambda: parts(spconv.modules.SparseSyncBatchNorm(3).eval()(x))
    for merge in (spconv.AddTable(), spconv.JoinTable()):
        branches = spconv.ConcatTable().add(spconv.Identity()).add(spconv.SubMConv2d(3, 3, 3))
        yield repr(merge), lambda: run(spconv.SparseSequential(branches, merge), x)
        yield "sizes", lambda: [branches.input_spatial_size(3), merge.input_spatial_size(4)]

    def added(add, a, b):
        return parts(add(x.replace_feature(a), other.replace_feature(b)))

    leaves = [each.features.requires_grad_() for each in (x, other)]
    yield "sparse_add", lambda: added(sparse_functional.sparse_add, *leaves)
    keyed = model[0](x)
    yield "sparse_add keeps keys", lambda: parts(sparse_functional.sparse_add(keyed, keyed))
    # spconv's hash table needs a GPU.
    misaligned = sparse_functional.sparse_add if ON_TORCH else lambda *tensors: AddTableMisaligned()(tensors)
    yield "misaligned", lambda: added(misaligned, *leaves)


def case_voxels():
    points = rand(600, 4, low=-1, high=3)
    points[:100] = (points[:100] * 10).round() / 10
    points[7, 1] = math.nan
    grid = ([0.3, 0.7, 0.9], [0, -0.7, 0, 2.4, 2.1, 2.7], 4)
    for limits in ((500, 8), (20, 2)):
        generator = PointToVoxel(*grid, *limits)
        yield limits, lambda: generator.generate_voxel_with_id(points)
        yield "float64", lambda: generator(points.double())
        yield "not cleared", lambda: generator(points[:50], clear_voxels=False)
    yield "grid", lambda: [generator.vsize, generator.grid_size, generator.grid_stride, generator.coors_range]
    yield "all outside", lambda: generator(points + 100)
    yield "2D", lambda: PointToVoxel([0.5, 0.5], [0, 0, 2, 3], 4, 50, 3, torch.device("cpu"))(points)
    # From the second voxel on, spconv's CPU build mixes in the mean of the one before.
    yield "empty_mean", lambda: PointToVoxel(*grid, 1, 20)(points, empty_mean=True)
    voxels, _, _, numbers = generator.generate_voxel_with_id(points)
    yield "back to points", lambda: gather_features_by_pc_voxel_id(voxels, numbers, 7)
    for method, most in (("point_to_voxel", 30), ("point_to_voxel_empty_mean", 1)):
        found = getattr(arrays := Point2VoxelCPU3d(*grid, most, 9), method)(tv.from_numpy(points.numpy()))
        yield method, lambda: [arrays.grid_size, [[each.cpu().numpy(), each.shape, each.dim(0)] for each in found]]


def case_refusals():
    x, sequence = cloud([5, 5], 10), spconv.SparseSequential
    subm, plain = (functools.partial(kind, 3, 3, indice_key="a") for kind in (spconv.SubMConv2d, spconv.SparseConv2d))
    inverse = functools.partial(spconv.SparseInverseConv2d, 3, 3, indice_key="a")
    refused = {
        "int64 indices": lambda: spconv.SparseConvTensor(x.features, x.indices.long(), [5, 5], 2),
        "rank of indices": lambda: spconv.SparseConvTensor(x.features, x.indices, [5], 2),
        "no batch": lambda: spconv.SparseConvTensor(x.features, x.indices, [5, 5], 0),
        "rank of features": lambda: x.replace_feature(x.features[0]),
        "assigned features": lambda: setattr(x, "features", x.features),
        "added number": lambda: x + 1,
        "dense of outside points": at([[0, 5, 5]], [5, 5]).dense,
        "groups": lambda: plain(3, groups=3),
        "kernel rank": lambda: plain([3, 3, 3]),
        "padded 1x1": lambda: plain(1, padding=1),
        "dense input": lambda: plain(3)(x.features),
        "channels": lambda: spconv.SubMConv2d(4, 3, 3)(x),
        "dtype": lambda: subm(3).double()(x),
        "even submanifold": lambda: subm(2)(x),
        "small grid": lambda: plain(6)(x),
        "shared plain key": lambda: sequence(plain(2), plain(2))(x),
        "other kernel": lambda: sequence(subm(3), subm(5))(x),
        "other dilation": lambda: sequence(subm(3), subm(3, dilation=2))(x),
        "inverse of nothing": lambda: inverse(3)(x),
        "inverse of submanifold": lambda: sequence(subm(3), inverse(3))(x),
        "inverse with another kernel": lambda: sequence(plain(2), inverse(3))(x),
        "name taken": lambda: sequence(subm(3), **{"0": subm(3)}),
        "number taken": lambda: sequence(**{"1": subm(3)}).add(subm(3)),
        "other grid": lambda: sparse_functional.sparse_add(x, cloud([6, 6], 10)),
        "other count": lambda: spconv.AddTable()([x, cloud([5, 5], 11)]),
        "point features": lambda: PointToVoxel([1, 1], [0, 0, 2, 2], 4, 5, 5)(x.features),
        "voxel range": lambda: PointToVoxel([1, 1], [0, 0, 2], 4, 5, 5),
        "voxel rank": lambda: Point2VoxelCPU3d([1, 1], [0, 0, 2, 2], 4, 5, 5),
        "integer points": lambda: PointToVoxel([1, 1], [0, 0, 2, 2], 3, 5, 5)(x.indices),
        "list of points": lambda: tv.from_numpy(None),
    }
    assert all(raises(thunk) for thunk in refused.values()), [name for name in refused if not raises(refused[name])]
    return list(refused)


def block(convolution):
    return spconv.SparseSequential(convolution, nn.BatchNorm1d(convolution.out_channels, eps=1e-3), nn.ReLU())


class UNet(nn.Module):
    def __init__(self, rank, shape):
        super().__init__()
        self.shape = shape
        self.stem = block(layer("SubMConv", rank, 3, 8, 3, bias=False, indice_key="fine"))
        self.down = block(layer("SparseConv", rank, 8, 16, 3, 2, 1, bias=False, indice_key="down"))
        self.middle = block(layer("SubMConv", rank, 16, 16, 3, bias=False, indice_key="coarse"))
        self.up = block(layer("SparseInverseConv", rank, 16, 8, 3, "down", bias=False))
        self.fuse = block(layer("SubMConv", rank, 16, 8, 3, bias=False, indice_key="fine"))
        self.head = layer("SubMConv", rank, 8, 4, 1)

    def forward(self, features, indices):
        fine = self.stem(spconv.SparseConvTensor(features, indices, self.shape, 2))
        coarse = self.down(fine)
        up = self.up(self.middle(coarse) + coarse)
        return self.head(self.fuse(up.replace_feature(torch.cat([up.features, fine.features], 1)))).features


def case_unet_with_inverse_trains():
    x = cloud([9, 12, 12], 300)
    return training_record(UNet(3, x.spatial_shape), lambda model: model(x.features, x.indices), steps=5)


class Heads(nn.Module):
    def __init__(self, shape, *heads):
        super().__init__()
        self.shape, self.heads = shape, nn.ModuleList(heads)

    def forward(self, features, indices):
        outputs = [head(spconv.SparseConvTensor(features, indices, self.shape, 2)) for head in self.heads]
        outputs.append(sparse_functional.sparse_add(outputs[0], outputs[1]))
        return [[output.features, output.indices] for output in outputs], outputs[0].dense()


def case_exported_inverse():
    x = cloud([9, 12], 70)
    return exported(UNet(2, x.spatial_shape), x.features, x.indices)


def case_exported_transposed_and_pooling():
    x = cloud([5, 6, 7], 50)
    plain = spconv.SparseConv3d(3, 3, 2, 2, bias=False)
    transposed = spconv.SparseConvTranspose3d(3, 4, (1, 3, 2), 2, (0, 1, 0), 2, bias=False)
    return exported(Heads(x.spatial_shape, plain, spconv.SparseMaxPool3d(2), transposed), x.features, x.indices)


def case_import_spellings():
    """As OpenPCDet, CenterPoint and mmdetection3d find out which spconv they have."""
    import importlib.util

    import spconv as package

    if float(package.__version__[2:]) >= 2.2:
        package.constants.SPCONV_USE_DIRECT_TABLE = False
    try:
        import spconv.pytorch as either
        from spconv.pytorch import SubMConv3d, ops
    except ImportError:
        import spconv as either
        from spconv import SubMConv3d, ops
    try:
        from spconv.utils import VoxelGeneratorV2 as Generator
    except ImportError:
        from spconv.utils import Point2VoxelCPU3d as Generator
    import cumm.tensorview as arrays
    import spconv.pytorch.conv
    from spconv import pytorch as by_from

    return [
        hasattr(package, "__version__") and package.__version__ >= "2.0.0",
        package.SPCONV_VERSION_NUMBERS,
        isinstance(SubMConv3d(1, 1, 3), either.conv.SparseConvolution),
        spconv.pytorch.conv.SubMConv3d is by_from.SubMConv3d is importlib.import_module("spconv.pytorch").SubMConv3d,
        importlib.util.find_spec("spconv") is not None,
        ops.get_conv_output_size([9, 9], [3, -1], [2, 1], [1, 0], [1, 1]),
        Generator is Point2VoxelCPU3d and arrays is tv,
    ]

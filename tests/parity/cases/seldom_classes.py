"""Classes, and members of classes, that torch's tables of samples do not call."""

import torch
from torch import distributions, nn
from torch.nn.utils import parametrize, prune
from torch.optim import lr_scheduler, swa_utils
from torch.utils import data

from support import ints, module_grads, rand


def case_lazy_layers():
    line, image, volume = rand(2, 3, 4), rand(2, 3, 4, 4), rand(2, 3, 3, 3, 3)
    yield "batch", lambda: module_grads(nn.LazyBatchNorm3d(), volume)
    yield "instance 2d", lambda: module_grads(nn.LazyInstanceNorm2d(), image)
    yield "instance 3d", lambda: module_grads(nn.LazyInstanceNorm3d(), volume)
    yield "transposed", lambda: module_grads(nn.LazyConvTranspose1d(2, 3, stride=2), line)


def case_uninitialized_tensors():
    for made in (nn.UninitializedParameter(), nn.UninitializedBuffer(dtype=torch.float64)):
        yield "before", lambda: (nn.parameter.is_lazy(made), isinstance(made, nn.parameter.UninitializedTensorMixin))
        made.materialize((2, 3))
        yield "after", lambda: (nn.parameter.is_lazy(made), made.shape, made.dtype, isinstance(made, nn.Parameter))


def case_layers():
    decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 8), 2, nn.LayerNorm(4)).double()
    yield "decoder", lambda: module_grads(decoder, rand(3, 2, 4).double(), rand(5, 2, 4).double())
    yield "upsampling", lambda: module_grads(nn.UpsamplingNearest2d(scale_factor=1.5), rand(1, 1, 3, 4))
    yield "2-d labels", lambda: nn.NLLLoss2d(ignore_index=1)(rand(2, 3, 2, 2), ints(3, 2, 2, 2))
    yield "bases", lambda: (isinstance(nn.GRU(1, 1), nn.RNNBase), isinstance(nn.GRUCell(1, 1), nn.RNNCellBase))


class Counting(nn.Module):
    def __init__(self, count):
        super().__init__()
        self.count = count
        self.register_module("inner", nn.Linear(2, 1))

    def get_extra_state(self):
        return {"count": self.count}

    def set_extra_state(self, state):
        self.count = state["count"]


def case_module_members():
    source, target = Counting(3), Counting(0)
    target.load_state_dict(source.state_dict())
    yield "extra state", lambda: (target.get_extra_state(), target.state_dict())
    yield "children", lambda: [child.extra_repr() for child in target.children()]
    yield "flags", lambda: (target.call_super_init, target.dump_patches)
    yield "to_empty", lambda: [parameter.shape for parameter in target.to_empty(device="cpu").parameters()]


def case_containers():
    layers = nn.ModuleDict({"b": nn.ReLU(), "a": nn.Tanh()})
    yield "modules", lambda: (list(layers.keys()), [str(each) for each in layers.values()], layers.clear(), len(layers))
    table = nn.ParameterDict({"b": rand(2), "a": nn.Parameter(rand(1))})
    table.update([("c", rand(3))])
    yield "read", lambda: (list(table.keys()), list(table.values()), list(table.items()))
    kept = table.copy()
    yield "removed", lambda: (table.pop("a"), table.state_dict(), table.clear(), len(table), kept.state_dict())
    yield "fromkeys", lambda: kept.fromkeys(["x", "y"], rand(1)).state_dict()
    yield "list", lambda: nn.ParameterList().append(rand(2)).extend([rand(1), nn.Parameter(rand(3))]).state_dict()


def case_old_names_of_initialisers():
    init = nn.init
    for function in (
        init.normal,
        init.uniform,
        init.kaiming_uniform,
        init.xavier_normal,
        init.xavier_uniform,
        init.eye,
    ):
        yield "matrix", lambda: function(torch.empty(3, 4))
    yield "orthogonal", lambda: init.orthogonal(torch.empty(3, 4), gain=2)
    yield "sparse", lambda: init.sparse(torch.empty(5, 3), 0.4)
    yield "dirac", lambda: init.dirac(torch.empty(2, 2, 3))


def case_clipping_in_two_steps():
    layer = nn.Linear(3, 2)
    layer(rand(4, 3)).square().sum().backward()
    norm = nn.utils.get_total_norm([parameter.grad for parameter in layer.parameters()], 3.0)
    nn.utils.clip_grads_with_norm_(layer.parameters(), 0.1, norm)
    return norm, layer.weight.grad, layer.bias.grad


def case_fused_weights():
    norm = rand(2), rand(2).abs(), 1e-3, rand(2), rand(2)
    yield "conv", lambda: nn.utils.fuse_conv_bn_weights(rand(2, 3, 2, 2), None, *norm)
    yield "transposed", lambda: nn.utils.fuse_conv_bn_weights(rand(3, 2, 2), rand(2), *norm, transpose=True)
    yield "linear", lambda: nn.utils.fuse_linear_bn_weights(rand(2, 3), rand(2), *norm)
    yield "permutation", lambda: nn.utils.rnn.invert_permutation(torch.tensor([2, 0, 3, 1]))


def case_pruning_classes():
    methods = [
        (prune.Identity, ()),
        (prune.CustomFromMask, (ints(2, 4, 5),)),
        (prune.RandomUnstructured, (0.2,)),
        (prune.RandomStructured, (1, 1)),
        (prune.LnStructured, (1, 2, 0)),
    ]
    layer = nn.Linear(5, 4)
    for kind, arguments in methods:
        method = kind.apply(layer, "weight", *arguments)
        yield "applied", lambda: (layer.weight_mask, layer.weight, isinstance(method, prune.PruningContainer))


def case_parametrized_class():
    layer = parametrize.register_parametrization(nn.Linear(2, 2), "weight", nn.Tanh())
    listed = isinstance(layer.parametrizations.weight, parametrize.ParametrizationList)
    return listed, parametrize.type_before_parametrizations(layer) is nn.Linear, type(layer).__name__


def case_averaging_functions():
    for average in (swa_utils.get_ema_avg_fn(0.9), swa_utils.get_swa_avg_fn()):
        yield "single", lambda: average(rand(3), rand(3), torch.tensor(2))
    means = [rand(3), rand(2)]
    swa_utils.get_swa_multi_avg_fn()(means, [rand(3), rand(2)], torch.tensor(3))
    yield "several", lambda: means


def case_own_scheduler():
    class Harmonic(lr_scheduler.LRScheduler):
        def get_lr(self):
            return [base / (self.last_epoch + 1) for base in self.base_lrs]

    optimizer = torch.optim.SGD([nn.Parameter(rand(1))], lr=0.6)
    scheduler = Harmonic(optimizer)
    for _ in range(3):
        optimizer.step()
        scheduler.step()
        yield "rate", lambda: (scheduler.get_lr(), optimizer.param_groups[0]["lr"])


def case_joined_datasets():
    class Counter(data.IterableDataset):
        def __iter__(self):
            return iter(range(3))

    class Backwards(data.Sampler):
        def __iter__(self):
            return iter(range(4, -1, -1))

    joined = data.ConcatDataset([data.TensorDataset(rand(2, 2)), data.TensorDataset(rand(3, 2))])
    yield "concatenated", lambda: (joined[-1], list(data.DataLoader(joined, 2, sampler=Backwards())))
    yield "chained", lambda: list(data.DataLoader(data.ChainDataset([Counter(), Counter()]), 4))
    yield "collated", lambda: data.default_collate([{"x": rand(2), "n": 1, "s": "a"}, {"x": rand(2), "n": 2, "s": "b"}])


def case_transform_members():
    affine, sticks = distributions.AffineTransform(0, rand(3)), distributions.StickBreakingTransform()
    yield "shapes", lambda: (affine.event_dim, sticks.event_dim, sticks.inverse_shape((2, 4)), affine.sign)
    cached, x = distributions.ExpTransform().with_cache(), rand(2)
    yield "cache", lambda: cached.inv(cached(x)) is x

"""nn.utils: clipping, flat vectors, reparametrizations and fusion."""

import copy
import itertools

import torch
from torch import nn
from torch.nn import utils
from torch.nn.utils import parametrizations, parametrize

from support import backward, module_grads, raises, rand


def with_gradients():
    net = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 2))
    net[0].bias.requires_grad_(False)
    backward(net(rand(5, 3)))
    return net


def gradients(net):
    return [parameter.grad for parameter in net.parameters()]


def case_clipping():
    for limit, order in itertools.product((0.1, 100), (1, 2, 3.5, "inf")):
        net = with_gradients()
        yield (limit, order), lambda: (utils.clip_grad_norm_(net.parameters(), limit, order), gradients(net))
    net = with_gradients()
    yield "value", lambda: (utils.clip_grad_value_(net.parameters(), 0.2), gradients(net))
    yield "one tensor", lambda: (utils.clip_grad_norm(net[1].weight, 0.1), gradients(net))
    yield "nothing", lambda: utils.clip_grad_norm_(nn.Linear(1, 1).parameters(), 1)
    net[1].bias.grad[0] = float("nan")
    yield "refused", lambda: raises(lambda: utils.clip_grad_norm_(net.parameters(), 1, error_if_nonfinite=True))
    yield "nan", lambda: (utils.clip_grad_norm_(net.parameters(), 1), gradients(net))


def case_flat_vector():
    net = nn.Linear(3, 2)
    vector = utils.parameters_to_vector(net.parameters())
    utils.vector_to_parameters(vector * 2, net.parameters())
    return vector, module_grads(net, rand(2, 3))


LAYERS = {
    "linear": (lambda: nn.Linear(3, 4), (2, 3)),
    "conv": (lambda: nn.Conv1d(2, 3, 2), (2, 2, 4)),
    "transposed": (lambda: nn.ConvTranspose2d(2, 3, 2), (1, 2, 2, 2)),
}
NORMS = {
    "weight hook": (utils.weight_norm, utils.remove_weight_norm),
    "spectral hook": (utils.spectral_norm, utils.remove_spectral_norm),
    "weight": (parametrizations.weight_norm, lambda layer: parametrize.remove_parametrizations(layer, "weight")),
    "spectral": (parametrizations.spectral_norm, lambda layer: parametrize.remove_parametrizations(layer, "weight")),
}


def case_norms():
    def run(make, shape, apply, remove, options):
        layer, other, x = apply(make(), **options), apply(make(), **options), rand(*shape)
        backward(layer(x) * layer(x * 2))
        trained = gradients(layer), copy.deepcopy(layer.state_dict())
        other.load_state_dict(layer.state_dict())
        evaluated = other.eval()(x)
        return trained, evaluated, remove(other).state_dict(), other(x), repr(other)

    for (kind, layer), (name, norm), options in itertools.product(
        LAYERS.items(), NORMS.items(), ({}, {"dim": 1}, {"dim": None})
    ):
        yield (kind, name, options), lambda: run(*layer, *norm, options)


def case_norm_details():
    layer = utils.spectral_norm(nn.Linear(3, 2))
    nn.init.constant_(layer.weight, 0.5)
    yield "initialised through the alias", lambda: layer.weight_orig
    old, new = utils.weight_norm(nn.Linear(3, 2)), parametrizations.weight_norm(nn.Linear(3, 2))
    yield "old keys", lambda: (repr(new.load_state_dict(old.state_dict())), new.weight, repr(new))
    yield "recurrent", lambda: module_grads(utils.weight_norm(nn.GRU(2, 3), "weight_hh_l0"), rand(3, 2, 2))
    yield "twice", lambda: [raises(lambda: utils.weight_norm(old)), raises(lambda: utils.remove_spectral_norm(old))]


def case_orthogonal():
    maps = None, "matrix_exp", "cayley", "householder"
    for sizes, name, trivial in itertools.product(((3, 3), (2, 4), (4, 2)), maps, (True, False)):

        def run():
            layer = parametrizations.orthogonal(nn.Linear(*sizes), orthogonal_map=name, use_trivialization=trivial)
            layer.parametrizations.weight.original.data.add_(rand(*sizes[::-1]).tril(-1) * 0.3)
            return module_grads(layer, rand(2, sizes[0]))

        yield (sizes, name, trivial), run


class Doubled(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * 2

    def right_inverse(self, x):
        return x / 2


def case_parametrize():
    layer = nn.Linear(2, 2)
    original, doubled = layer.weight, Doubled()
    parametrize.register_parametrization(layer, "weight", doubled)
    parametrize.register_parametrization(layer, "bias", nn.Tanh())
    yield "registered", lambda: (layer.state_dict(), layer.parametrizations.weight.original is original, repr(layer))
    layer.weight = rand(2, 2)
    parametrize.register_parametrization(layer, "weight", nn.Sigmoid())
    yield "chained", lambda: module_grads(copy.deepcopy(layer), rand(1, 2))
    with parametrize.cached():
        yield "cached", lambda: (layer.weight is layer.weight, doubled.calls)
    yield "moved", lambda: parametrize.transfer_parametrizations_and_params(layer, nn.Linear(2, 2)).weight
    yield "no inverse", lambda: raises(lambda: setattr(layer, "bias", rand(2)))
    yield "new shape", lambda: raises(lambda: parametrize.register_parametrization(layer, "weight", nn.Flatten(0)))
    parametrize.remove_parametrizations(layer, "weight", leave_parametrized=False)
    yield "one left", lambda: (layer.weight is original, layer.bias, type(layer).__name__)
    parametrize.remove_parametrizations(layer, "bias")
    yield "none left", lambda: (layer.state_dict(), type(layer).__name__, parametrize.is_parametrized(layer))


def case_fusion():
    pairs = {
        "conv": (nn.Conv2d(2, 3, 1), nn.BatchNorm2d(3), utils.fuse_conv_bn_eval),
        "bare": (nn.Conv1d(2, 3, 1, bias=False), nn.BatchNorm1d(3, affine=False), utils.fuse_conv_bn_eval),
        "transposed": (
            nn.ConvTranspose1d(2, 3, 1),
            nn.BatchNorm1d(3),
            lambda *pair: utils.fuse_conv_bn_eval(*pair, True),
        ),
        "linear": (nn.Linear(2, 3), nn.BatchNorm1d(3), utils.fuse_linear_bn_eval),
    }
    for label, (layer, norm, fuse) in pairs.items():
        for tensor in norm.state_dict().values():
            tensor.copy_(rand(*tensor.shape, low=0.5, high=2))
        yield label, lambda: dict(fuse(layer.eval(), norm.eval()).named_parameters())


def case_skip_init_draws_nothing():
    return list(utils.skip_init(nn.Linear, 3, 2).weight.shape), torch.rand(2)


def case_functional_call():
    net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    net[1].weight = net[0].weight
    weight, x = rand(2, 2).requires_grad_(), rand(3, 2)
    output = utils.stateless.functional_call(net, {"0.weight": weight}, x)
    backward(output)
    return output, weight.grad, gradients(net), net(x)

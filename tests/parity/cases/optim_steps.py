"""Optimizers: parameters and state after several steps, and the protocol around a step."""

import copy
import pickle
import random

import torch
from torch import nn, optim
from torch.optim.adam import Adam
from torch.optim.optimizer import Optimizer, register_optimizer_step_pre_hook, required

from support import grads, raises, rand

SETTINGS = {
    "SGD": [{}, {"momentum": 0.9}, {"momentum": 0.8, "nesterov": True}, {"momentum": 0.5, "dampening": 0.3}],
    "Adam": [{}, {"amsgrad": True}, {"betas": (0.0, 0.9999), "eps": 1e-3}, {"decoupled_weight_decay": True}],
    "AdamW": [{}, {"amsgrad": True, "betas": (0.5, 0.6)}, {"foreach": True}],
    "Adamax": [{}, {"betas": (0.5, 0.6), "eps": 1e-2}],
    "Adagrad": [{}, {"lr_decay": 0.1, "initial_accumulator_value": 0.5}],
    "Adadelta": [{}, {"rho": 0.5, "eps": 1e-2}],
    "RMSprop": [{}, {"centered": True, "momentum": 0.7}, {"alpha": 0.5, "eps": 1e-2}],
    "Rprop": [{}, {"etas": (0.3, 2.0), "step_sizes": (0.02, 0.3)}],
    "ASGD": [{}, {"t0": 2, "lambd": 0.1}],
    "NAdam": [{}, {"decoupled_weight_decay": True, "momentum_decay": 0.1}],
    "RAdam": [{}, {"decoupled_weight_decay": True, "betas": (0.8, 0.9)}],
    "Adafactor": [{}, {"d": 1.5, "beta2_decay": -0.5}],
}


def parameters(dtype=torch.float32):
    return [nn.Parameter(rand(*shape, dtype=dtype)) for shape in [(3, 4), (5,), (), (2, 1, 3)]]


def train(optimizer, steps=8):
    """Steps on gradients that do not depend on rounding. One parameter skips a step."""
    params = [param for group in optimizer.param_groups for param in group["params"]]
    for step in range(steps):
        for index, param in enumerate(params):
            param.grad = None if (step, index) == (2, 1) else rand(*param.shape, dtype=param.dtype)
        optimizer.step()
    return params, [param.grad for param in params], optimizer.state_dict()


def case_every_optimizer():
    choose = random.Random(0)
    for name, variants in SETTINGS.items():
        for options in variants:
            for dtype in (torch.float32, torch.float64):
                chosen = {**options, "lr": choose.choice([0.01, 0.2]), "maximize": choose.random() < 0.3}
                if name != "Rprop":
                    chosen["weight_decay"] = choose.choice([0, 0.1])
                yield f"{name} {chosen} {dtype}", lambda: train(getattr(optim, name)(parameters(dtype), **chosen))


def case_defaults():
    for name in [*SETTINGS, "LBFGS"]:
        yield name, lambda: (repr(made := getattr(optim, name)(parameters())), made.defaults, made.state_dict())


def case_complex_parameters():
    def run(name, options):
        param = nn.Parameter(torch.complex(rand(3), rand(3)))
        optimizer = getattr(optim, name)([param], lr=0.1, **options)
        for _ in range(3):
            param.grad = torch.complex(rand(3), rand(3))
            optimizer.step()
        return param, optimizer.state_dict()

    for name in sorted(SETTINGS.keys() - {"Adafactor"}):
        yield name, lambda: run(name, {"momentum": 0.9} if name == "SGD" else {})


def case_parameters_that_are_views():
    def run(kind):
        flat = rand(20)
        params = [nn.Parameter(flat[2:8]), nn.Parameter(flat[8:].view(3, 4).t()), nn.Parameter(torch.zeros(0, 2))]
        return train(kind(params, lr=0.1), 3)[0], flat

    for kind in (optim.Adam, optim.SGD, optim.RMSprop):
        yield kind.__name__, lambda: run(kind)


def case_plain_leaf_and_tensor_rate():
    x = rand(4).requires_grad_()
    optimizer = Adam([x], lr=torch.tensor(0.1))
    for _ in range(3):
        optimizer.zero_grad(set_to_none=False)
        (x**2).sum().backward()
        optimizer.step()
    return x, x.is_leaf, x.grad


def case_momentum_does_not_alias_the_gradient():
    param = nn.Parameter(rand(3))
    optimizer = optim.SGD([param], lr=0.1, momentum=0.9)
    for _ in range(3):
        (param**2).sum().backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=False)
    return param, optimizer.state[param]


def case_groups_and_state_are_live():
    first, second, third, _ = parameters()
    optimizer = optim.AdamW([{"params": first, "tag": "a"}, {"params": [second], "betas": (0.5, 0.5)}], lr=0.1)
    train(optimizer, 2)
    optimizer.param_groups[0]["lr"] = 0.5
    optimizer.add_param_group({"params": third, "weight_decay": 0})
    optimizer.state[first]["exp_avg"] = torch.ones(4, 3).t()
    optimizer.state[second]["exp_avg_sq"].mul_(4)
    train(optimizer, 2)
    del optimizer.state[first]
    return train(optimizer, 2)


def case_resuming():
    def resumed(name, how):
        optimizer = getattr(optim, name)(parameters(), lr=0.1, **SETTINGS[name][1])
        params = train(optimizer, 3)[0]
        if how == "state_dict":
            fresh = getattr(optim, name)([nn.Parameter(param.detach().double()) for param in params])
            fresh.load_state_dict(copy.deepcopy(optimizer.state_dict()))
            return [param.float() for param in train(fresh, 3)[0]]
        return train(
            copy.deepcopy(optimizer) if how == "deepcopy" else pickle.loads(pickle.dumps(optimizer)), 3
        ), params

    for name in SETTINGS:
        for how in ("state_dict", "deepcopy", "pickle"):
            yield f"{name} {how}", lambda: resumed(name, how)


def case_checkpoint_of_an_old_release():
    param = nn.Parameter(rand(2))
    optimizer = optim.AdamW([param])
    group = {"lr": 0.1, "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0.5, "params": [1234]}
    state = {1234: {"step": 3, "exp_avg": rand(2), "exp_avg_sq": rand(2).abs()}}
    optimizer.load_state_dict({"state": state, "param_groups": [group]})
    return train(optimizer, 2)[0], optimizer.state[param]


def case_named_parameters():
    return optim.SGD(nn.Linear(2, 2).named_parameters(), lr=0.1).state_dict()


class SignMomentum(Optimizer):
    def __init__(self, params, lr=required, beta=0.9):
        super().__init__(params, {"lr": lr, "beta": beta})

    @torch.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            for param in group["params"]:
                if param.grad is not None:
                    state = self.state[param]
                    state["count"] = state.get("count", 0) + 1
                    mean = state.setdefault("mean", torch.zeros_like(param, memory_format=torch.preserve_format))
                    mean.mul_(group["beta"]).add_(param.grad.data, alpha=1 - group["beta"])
                    param.data.addcdiv_(mean, mean.abs() + 0.1, value=-group["lr"])


class ClippedAdam(optim.Adam):
    def step(self, closure=None):
        loss = super().step(closure)
        for param in self.param_groups[0]["params"]:
            param.data.clamp_(-0.5, 0.5)
        return loss


class OwnDefaults(optim.SGD):
    def __init__(self, params, lr=required):
        super(optim.SGD, self).__init__(params, {"lr": lr, "beta": 0.5})

    def step(self):
        SignMomentum.step(self)


def case_subclass_that_skips_its_parents_constructor():
    return train(OwnDefaults([{"params": parameters(), "lr": 0.1}]))


def case_half_precision_average_is_rounded_once():
    mean, sample = rand(50).bfloat16(), rand(50).bfloat16()
    return mean.lerp_(sample, 0.1).view(torch.int16)


def case_subclasses():
    return train(SignMomentum(parameters(), lr=0.1)), train(ClippedAdam(parameters(), lr=0.1))


def case_hooks_and_closure():
    param = nn.Parameter(rand(2))
    optimizer = optim.SGD([param], lr=0.1)
    seen = []

    def closure():
        optimizer.zero_grad()
        loss = (param**2).sum()
        loss.backward()
        return loss

    handles = [
        optimizer.register_step_pre_hook(lambda opt, args, kwargs: (args, {"closure": closure})),
        optimizer.register_step_post_hook(lambda opt, args, kwargs: seen.append(list(kwargs))),
        register_optimizer_step_pre_hook(lambda opt, args, kwargs: seen.append("global")),
    ]
    optimizer.register_state_dict_pre_hook(lambda opt: seen.append("second"))
    optimizer.register_state_dict_pre_hook(lambda opt: seen.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda opt, state: {**state, "extra": 1})
    optimizer.register_load_state_dict_pre_hook(lambda opt, state: seen.append(state.pop("extra")))
    optimizer.register_load_state_dict_post_hook(lambda opt: seen.append("loaded"))
    with torch.no_grad():
        loss = optimizer.step()
    for handle in handles:
        handle.remove()
    saved = optimizer.state_dict()
    optimizer.load_state_dict(saved)
    return loss, optimizer.step(), param, seen, list(saved)


def case_lbfgs():
    def run(dtype, steps, **options):
        a, b, unused = (nn.Parameter(rand(*shape, dtype=dtype) * 0.3) for shape in [(3,), (1, 3), (2,)])
        optimizer = optim.LBFGS([a, b, unused], **options)

        def closure():
            optimizer.zero_grad(set_to_none=False)
            loss = (10 * (b - a**2) ** 2 + (1 - a) ** 2).sum()
            loss = -loss if options.get("maximize") else loss
            loss.backward()
            return loss

        losses = [optimizer.step(closure) for _ in range(steps)]
        return losses, a, b, unused, [optimizer.state[a][name] for name in ("func_evals", "n_iter")]

    yield "fixed step", lambda: run(torch.float64, 3, lr=0.1, max_iter=5, history_size=3)
    yield "float32", lambda: run(torch.float32, 2, max_iter=3, line_search_fn="strong_wolfe")
    yield "maximize", lambda: run(torch.float64, 2, max_iter=4, maximize=True, line_search_fn="strong_wolfe")
    for lr in (0.001, 0.1, 1, 30):
        for max_eval in (1, 3, 25):
            options = {"lr": lr, "max_iter": 6, "max_eval": max_eval, "line_search_fn": "strong_wolfe"}
            yield f"wolfe {options}", lambda: run(torch.float64, 2, **options)


def case_refusals():
    param = nn.Parameter(rand(2))
    attempts = [
        lambda: optim.SGD([], lr=0.1),
        lambda: optim.SGD(param, lr=0.1),
        lambda: optim.SGD([param * 2], lr=0.1),
        lambda: optim.SGD([param], lr=-1),
        lambda: optim.SGD([param], nesterov=True),
        lambda: optim.Adam([param], betas=(0.9, 1.0)),
        lambda: optim.Adam([{"params": [param]}, {"params": [param]}]),
        lambda: optim.Adam([1.0]),
        lambda: SignMomentum([param]),
        lambda: optim.Adam([param]).load_state_dict(optim.Adam(parameters()).state_dict()),
    ]
    return [raises(attempt) for attempt in attempts]


def case_foreach():
    def lists():
        return [rand(2, 3, low=0.1, high=0.9), rand(4, low=0.1, high=0.9)]

    def both(name, *operands, **options):
        given = lists()
        result = getattr(torch, f"_foreach_{name}")(given, *operands, **options)
        getattr(torch, f"_foreach_{name}_")(given, *operands, **options)
        return result, given

    unary = "abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p log2 neg reciprocal"
    for name in f"{unary} round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc".split():
        yield name, lambda: both(name)
    for name in ["add", "sub", "mul", "div", "pow", "maximum", "minimum", "clamp_min", "clamp_max"]:
        for operand in (0.5, [0.3, 2], lists()):
            yield name, lambda: both(name, operand)
    yield "alpha", lambda: both("add", lists(), alpha=-2)
    yield "0-d", lambda: both("mul", torch.tensor(3.0))
    for weight in (0.25, [0.5, 2.0], lists()):
        yield "lerp", lambda: both("lerp", lists(), weight)
    for name in ("addcmul", "addcdiv"):
        yield name, lambda: both(name, lists(), lists(), value=-0.5)
        yield name, lambda: both(name, lists(), lists(), [1.0, 2.0])
        yield name, lambda: both(name, lists(), lists(), torch.tensor([1.0, 2.0]))
    yield "norm", lambda: (torch._foreach_norm(lists()), torch._foreach_norm(lists(), float("inf")))
    yield (
        "others",
        lambda: (torch._foreach_max(lists()), torch._foreach_zero_(lists()), torch._foreach_copy_(lists(), lists())),
    )
    yield "lengths", lambda: raises(lambda: torch._foreach_add(lists(), [1.0]))


def case_half_precision_parameters():
    """One step: torch rounds after every operation, and the runtime once."""
    for name in ("SGD", "AdamW", "Adagrad"):
        options = {"momentum": 0.9} if name == "SGD" else {}
        yield name, lambda: train(getattr(optim, name)(parameters(torch.bfloat16), lr=0.1, **options), 1)


def case_muon():
    variants = [{}, {"nesterov": False, "adjust_lr_fn": "match_rms_adamw"}, {"adjust_lr_fn": "spectral_unclamped"}]
    for options in [*variants, {"ns_steps": 2, "momentum": 0.5, "weight_decay": 0, "eps": 9.0}]:
        matrices = [nn.Parameter(rand(*shape)) for shape in [(3, 5), (6, 2), (4, 4)]]
        yield options, lambda: train(optim.Muon(matrices, lr=0.1, **options), 4)
    attempts = [lambda: optim.Muon(parameters()), lambda: optim.Muon(matrices, adjust_lr_fn="other")]
    yield "refused", lambda: [raises(attempt) for attempt in attempts]


def case_sparse_gradients():
    def run(make, layer, set_to_none):
        optimizer = make(layer.parameters(), lr=0.1)
        # A gain of zero stores zeros, which move a row that has momentum. An unused look-up stores nothing.
        for rows, gain in [([1, 3, 3], 1), ([0, 4], 2), ([1], 0), ([2, 3], -1)]:
            layer(torch.tensor([[5]]))
            loss = (layer(torch.tensor([rows])) ** 2).sum() * gain + layer(torch.tensor([[6]])).sum() * gain
            (layer if gain > 0 else optimizer).zero_grad(set_to_none)
            loss.backward()
            if gain == 2:
                layer(torch.tensor([[2]])).sum().backward()
            optimizer.step()
        return layer.weight, optimizer.state_dict()

    for make in (optim.SparseAdam, optim.Adagrad, optim.SGD):
        for flag in (True, False):
            yield f"{make.__name__} {flag}", lambda: run(make, nn.Embedding(8, 2, padding_idx=0, sparse=True), flag)
    yield "bags", lambda: run(optim.SparseAdam, nn.EmbeddingBag(8, 2, sparse=True), True)


def case_assigned_sparse_gradients():
    param = nn.Parameter(rand(3, 4))
    optimizer = optim.SparseAdam([param], lr=0.1, betas=(0.5, 0.6), maximize=True)
    for _ in range(3):
        param.grad = rand(3, 4).relu().to_sparse()
        optimizer.step()
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    moments = torch.zeros(3, 4), torch.zeros(3, 4)
    options = {"eps": 0.1, "beta1": 0.5, "beta2": 0.6, "lr": 0.1, "maximize": False}
    with torch.no_grad():
        optim.functional.sparse_adam(
            [param], [rand(3, 4).relu().to_sparse()], [moments[0]], [moments[1]], [2], **options
        )
    param.grad = rand(3, 4)
    return param, moments, copy.deepcopy(optimizer.state_dict()), raises(optimizer.step)


def case_functional_forms():
    functional = optim.functional
    common = {"lr": 0.1, "weight_decay": 0.2, "maximize": True}
    moments = {**common, "beta1": 0.5, "beta2": 0.7, "eps": 0.01}
    muon = {"momentum": 0.5, "nesterov": True, "ns_coefficients": (2, -1.5, 0.5), "ns_steps": 2, "eps": 0.01}
    # A letter for each list of state: like the parameter, a scalar, a row, a column, or None.
    forms = [
        (functional.adadelta, "pps", {**common, "rho": 0.8, "eps": 0.01}),
        (functional.adafactor, "rcns", {**common, "d": 1.0, "beta2_decay": -0.8, "eps1": 0.01, "eps2": 0.1}),
        (functional.adagrad, "ps", {**common, "lr_decay": 0.1, "eps": 0.01}),
        (functional.adam, "ppps", {**moments, "amsgrad": True}),
        (functional.adamax, "pps", moments),
        (functional.adamw, "ppps", {**moments, "amsgrad": False}),
        (functional.asgd, "psss", {**common, "lambd": 0.1, "t0": 1, "alpha": 0.7}),
        (functional.muon, "p", {**muon, "lr": 0.1, "weight_decay": 0.2, "adjust_lr_fn": None, "has_complex": False}),
        (functional.nadam, "ppss", {**moments, "momentum_decay": 0.1}),
        (functional.radam, "pps", moments),
        (functional.rmsprop, "ppps", {**common, "alpha": 0.5, "eps": 0.01, "momentum": 0.5, "centered": True}),
        (functional.rprop, "pps", {"step_size_min": 0.1, "step_size_max": 1.5, "etaminus": 0.5, "etaplus": 1.2}),
        (functional.sgd, "n", {**common, "momentum": 0.5, "dampening": 0.1, "nesterov": False}),
    ]
    shapes = {"p": (2, 3), "s": (), "r": (2, 1), "c": (1, 3)}

    def run(function, letters, options):
        params = [rand(2, 3)]
        states = [[torch.ones(shapes[letter]) if letter in shapes else None] for letter in letters]
        for _ in range(2):
            function(params, [rand(2, 3)], *states, **options)
        return params, states

    for form in forms:
        yield form[0].__name__, lambda: run(*form)


def case_borrowed_state():
    own, other = (optim.Adam(parameters(), lr=rate) for rate in (0.1, 0.3))
    params, _, state = train(other, 1)
    train(own, 1)
    with optim.swap_in_optimizer_params_and_state(own, dict(zip("abcd", params)), state):
        train(own, 1)
    mismatch = raises(lambda: optim.swap_in_optimizer_params_and_state(own, {"a": params[0]}, state).__enter__())
    wider = optim.Adam(parameters(torch.float64))
    with optim.preserve_state_dtype_on_load():
        wider.load_state_dict(state)
    return params, state, own.param_groups, own.state_dict(), mismatch, wider.state_dict()


def case_a_frozen_result_takes_a_gradient():
    param = rand(3) * 2
    return train(optim.SGD([param], lr=0.1), 2)


def case_steps_that_autograd_records():
    def unroll(kind, options, start, rate, decay):
        param = start.clone()
        optimizer = kind([param], lr=rate, weight_decay=decay, differentiable=True, **options)
        # torch cannot differentiate a second step with respect to its options.
        for _ in range(1 if torch.is_tensor(rate) else 3):
            param.grad = param.clone().sin()
            optimizer.step()
        return param

    for kind, options in [(optim.SGD, {"momentum": 0.5}), (optim.Adam, {"amsgrad": True}), (optim.AdamW, {})]:
        inputs = rand(3).double(), torch.tensor(0.1).double(), torch.tensor(0.2).double()
        yield kind.__name__, lambda: grads(lambda *inputs: unroll(kind, options, *inputs), *inputs)
    yield "unrolled", lambda: grads(lambda start: unroll(optim.SGD, {"momentum": 0.5}, start, 0.1, 0.2), rand(3))

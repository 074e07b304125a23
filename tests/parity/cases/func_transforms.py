"""torch.func: each transform, and the compositions that research code builds from them."""

import copy
import warnings

import torch
import torch.nn.functional as F
from torch import func, nn
from torch.func import functional_call, grad, jacfwd, jacrev, jvp, vmap

from support import backward, grads, ints, raises, rand


def double(*shape):
    return rand(*shape, dtype=torch.float64)


def energy(a, b, scale=1.0):
    return (a @ b).tanh().sum() * scale


def pair(a, b):
    return {"wide": (a * b).sin(), "narrow": [b.exp().sum(), torch.ones(2, dtype=b.dtype)]}


def with_aux(function):
    return lambda *args: (function(*args), {"twice": args[0] * 2})


def case_derivatives():
    a, b = double(4, 3), double(3)
    programs = {
        "grad": lambda a, b: grad(energy)(a, b, scale=2.0),
        "argnums": lambda a, b: grad(with_aux(energy), (-1, 0), True)(a, b),
        "tree": lambda a, b: grad(lambda p: energy(p["a"], p["rest"][0]))({"a": a, "rest": (b, b)}),
        "closure": lambda a, b: grad(lambda x: energy(a, x))(b.detach()),
        "unrelated closure": lambda a, b: grad(lambda x: (x**2).sum() + a.sum())(b.detach()),
        "shared": lambda a, b: grad(lambda x: (x * b).sum() ** 2)(b),
        "value": lambda a, b: func.grad_and_value(with_aux(energy), 1, True)(a, b),
        "vjp": lambda a, b: func.vjp(torch.mul, a, b)[1](a),
        "vjp aux": lambda a, b: func.vjp(with_aux(pair), a, b, has_aux=True)[::2],
        "jvp": lambda a, b: jvp(with_aux(pair), (a, b), (a.cos(), b * 2), has_aux=True),
        "scalar jvp": lambda a, b: jvp(energy, (a, b), (a, b)),
        "linearize": lambda a, b: func.linearize(pair, a.detach(), b.detach())[1](a.detach(), b.detach()),
        "jacrev": lambda a, b: jacrev(with_aux(lambda a, b: [a.sin(), a * b]), has_aux=True, chunk_size=5)(a, b),
        "jacfwd": lambda a, b: (jacfwd(with_aux(pair), 1, True)(a, b), jacfwd(energy, (0, 1))(a, b)),
        "hessian": lambda a, b: func.hessian(energy, (0, 1))(a[:1], b),
        "third": lambda a, b: grad(grad(grad(lambda x: (x * b).sin().sum() / (2 + x.sigmoid()))))(a[0, 0]),
        "hvp": lambda a, b: jvp(grad(lambda x: energy(a, x)), (b,), (b * 2,)),
        "jvp of jvp": lambda a, b: jvp(lambda y: jvp(lambda x: (x / b).sin(), (y,), (a,))[1], (a,), (a,)),
        "inner constant": lambda a, b: grad(lambda x: grad(lambda y: energy(y, x))(a.detach()).sum())(b.detach()),
        "inner no_grad": lambda a, b: grad(lambda x: (x * torch.no_grad()(torch.exp)(x)).sum() ** 2)(b),
    }
    yield "independent blocks", lambda: jacrev(pair, (0, 1))(a, b)
    for name, program in programs.items():
        yield name, lambda: program(a, b)
        yield f"{name} with history", lambda: grads(program, a, b)
        yield f"{name} under no_grad", lambda: grads(torch.no_grad()(program), a, b) if name != "vjp aux" else None


def case_forward_mode_edges():
    x = torch.tensor([-1.0, 4.0])
    z = rand(3, dtype=torch.complex64) * (1 + 2j)

    def guarded(x):
        return torch.where(x > 0, x.sqrt(), x)

    with torch.no_grad():
        through_no_grad = jvp(torch.no_grad()(lambda x: x * x), (x,), (x,))
    return (
        jacfwd(guarded)(x),
        jvp(guarded, (x,), (x,)),
        through_no_grad,
        jvp(lambda x: x * x.detach(), (x,), (x,)),
        jvp(lambda z: z * z, (z,), (z + 1j,)),
        jvp(lambda x: torch.logcumsumexp(x, 0), (rand(9),), (rand(9),)),
        jacfwd(lambda x: x * torch.rand(2), randomness="same")(x),
        jacrev(torch.sin)(torch.zeros(0)),
    )


def case_vmap():
    a, b = rand(4, 3), rand(3, 4)
    programs = {
        "dims": lambda a, b: torch.vmap(torch.outer, (0, -1), -1)(a, b),
        "unmapped": lambda a, b: vmap(lambda x, y, k, shift: x @ y * k + shift, (0, None, None))(a, b, 2, shift=b[0]),
        "trees": lambda a, b: vmap(lambda p: {"sum": p["a"] + p["b"][0], "b": p["b"]}, ({"b": 1, "a": 0},))(
            {"b": (b, b), "a": a}
        ),
        "out_dims": lambda a, b: vmap(lambda x: (x, b * 2, b, "text"), out_dims=(1, None, 2, None))(a),
        "nested": lambda a, b: vmap(vmap(torch.dot, (None, 1)), (0, None), chunk_size=3)(a, b),
        "in place": lambda a, b: (c := a * 1, vmap(lambda x, y: x.mul_(y).sum())(c, b.t())),
        "empty": lambda a, b: vmap(lambda x: x * 2, out_dims=1)(a.detach()[:0]),
    }
    for name, program in programs.items():
        yield name, lambda: grads(program, a, b)


def case_vmap_randomness():
    def noisy(x):
        return F.dropout(x, 0.4) + torch.randn(6), torch.rand_like(x), torch.randint(9, (2,))

    x, modes = rand(4, 2, 6), ("same", "different")
    for inner in modes:
        for chunk in (None, 3):
            yield f"{inner} {chunk}", lambda: (vmap(noisy, randomness=inner, chunk_size=chunk)(x), torch.rand(1))
        for outer in modes:
            nested = vmap(vmap(lambda x: x + torch.rand(6) * torch.randn(6), randomness=inner), randomness=outer)
            yield f"{outer} of {inner}", lambda: (nested(x), torch.rand(1))


def case_misuse():
    x = rand(3)
    calls = [
        lambda: vmap(torch.rand_like)(x),
        lambda: jacfwd(torch.rand_like)(x),
        lambda: vmap(torch.add)(x, x[:2]),
        lambda: vmap(torch.add)(x, 1),
        lambda: vmap(torch.neg, 1)(x),
        lambda: vmap(torch.neg, None)(x),
        lambda: vmap(torch.add, (0,))(x, x),
        lambda: vmap(torch.neg, out_dims=None)(x),
        lambda: vmap(lambda x: 1)(x),
        lambda: vmap(torch.neg, randomness="any"),
        lambda: vmap(torch.neg, chunk_size=0),
        lambda: grad(torch.neg)(x),
        lambda: grad(torch.sum)(ints(3, 2)),
        lambda: grad(torch.sum, 1)(x),
        lambda: grad(torch.dot, (0, -2))(x, x),
        lambda: grad(torch.sum, has_aux=True)(x),
        lambda: func.vjp(torch.neg, x)[1]((x,)),
        lambda: jvp(torch.neg, x, x),
        lambda: jvp(torch.neg, (x,), (x[:2],)),
        lambda: jvp(torch.ones_like, (x,), (x,), strict=True),
        lambda: functional_call(nn.Linear(3, 1), ({"bias": x[:1]}, {"bias": x[:1]}), x),
        lambda: func.stack_module_state([nn.ReLU(), nn.ReLU().eval()]),
        lambda: func.rearrange(x, "(a b) -> a b", a=2),
        lambda: func.rearrange(x, "a -> b"),
    ]
    return [raises(call) for call in calls]


def classifier():
    layers = nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.Flatten(), nn.Dropout(0.2), nn.Linear(12, 3)
    return nn.Sequential(*layers).double()


def case_per_sample_gradients():
    model, x, y = func.replace_all_batch_norm_modules_(classifier()), double(4, 2, 5), ints(3, 4)

    def loss(parameters, x, y):
        return F.cross_entropy(functional_call(model, (parameters, {}), (x[None],)), y[None])

    each = vmap(grad(loss), (None, 0, 0), randomness="different")
    live = dict(model.named_parameters())
    return each({name: p.detach() for name, p in live.items()}, x, y), each(live, x, y), list(model.state_dict())


def case_ensemble():
    models = [classifier() for _ in range(3)]
    parameters, buffers = func.stack_module_state(models)
    base, x = copy.deepcopy(models[0]), double(4, 2, 5)
    output = vmap(lambda p, b: functional_call(base, (p, b), x), randomness="same")(parameters, buffers)
    backward(output)
    return output, {name: p.grad for name, p in parameters.items()}, buffers


def perceptron(activation):
    return nn.Sequential(nn.Linear(2, 5), activation, nn.Linear(5, 1)).double()


def case_maml():
    model = perceptron(nn.ReLU())

    def loss(parameters, x, y):
        return F.mse_loss(functional_call(model, parameters, x), y)

    def task(x, y):
        parameters = dict(model.named_parameters())
        for _ in range(2):
            step = grad(loss)(parameters, x[:3], y[:3])
            parameters = {name: p - 0.1 * step[name] for name, p in parameters.items()}
        return loss(parameters, x[3:], y[3:])

    losses = vmap(task)(double(2, 6, 2), double(2, 6, 1))
    losses.mean().backward()
    return losses, [p.grad for p in model.parameters()]


def case_physics_informed():
    for activation in (nn.Tanh(), nn.Sigmoid(), nn.SiLU()):
        model, x = perceptron(activation), double(3, 2)

        def field(x):
            return model(x / 2).squeeze(-1) / (1 + x[..., 0] ** 2).sqrt()

        def slope(x):
            return jvp(field, (x,), (torch.ones_like(x),))[1]

        def trained(residual):
            return residual, torch.autograd.grad(residual.square().mean(), list(model.parameters())[:3])

        yield "hessian", lambda: trained(vmap(lambda x: func.hessian(field)(x).trace())(x))
        yield "forward", lambda: trained(jvp(slope, (x.repeat(2, 1),), (x.repeat(2, 1),))[1])


def case_jvp_of_a_transformer_block():
    block, x = nn.TransformerEncoderLayer(4, 2, 6, 0.0, "gelu").double(), double(3, 2, 4)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        output, tangent = jvp(block, (x,), (x.cos(),))
    ((output - tangent.detach()) ** 3).sum().backward()
    return output, tangent, [p.grad for p in block.parameters()]


def case_training_through_a_tangent():
    def network(x, first, second):
        hidden = F.conv2d(x, first, stride=(2, 1), padding=1, groups=2).tanh()
        hidden = torch.cat([F.avg_pool2d(hidden, 2, 1), torch.ones(1, 1, 1, 4, dtype=x.dtype)], 1)
        return torch.stack([F.conv1d(hidden[:, :, 0], second, padding=1).sin(), x.new_ones(1, 3, 5)])

    def tangent(*inputs):
        return jvp(network, inputs, tuple(tensor.cos() for tensor in inputs))[1]

    return grads(tangent, double(1, 2, 3, 4), double(4, 1, 2, 2), double(3, 5, 2))


def case_utilities():
    def mutating(x):
        doubled = x * 2
        doubled.view(-1)[0].add_(1)
        x.add_(1)
        return doubled.t()

    x = rand(2, 6, 1, 3)
    patterns = ["a (b c) 1 d -> (d a) c b ()", "a (b c) ... -> ... c 1 (a b)", "a (b c) ... -> b (a ...) c"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = [func.rearrange(x, pattern, c=2) for pattern in patterns], func.rearrange([x, x], "n ... -> ... n")
    for remove in ("mutations", "mutations_and_views"):
        y = rand(2, 3)
        results += (func.functionalize(mutating, remove=remove)(y), y)
    return results, grad(lambda x: x.sum() * float(func.debug_unwrap(x).detach().sum()))(x)

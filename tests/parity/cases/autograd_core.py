"""Gradient bookkeeping, grad modes and custom functions."""

import torch
from torch.autograd import Function, Variable
from torch.autograd.function import once_differentiable

from support import grads, raises, rand


def leaf(*shape):
    return rand(*shape).requires_grad_()


def case_seeds_are_left_as_they_were():
    """Paddle adds into the first gradient that reaches a tensor."""
    paths = {"leaf": lambda x: x, "view": lambda x: x.view(2, 3), "twice": lambda x: x + x + x.view(2, 3)}
    for name, path in paths.items():
        for layout, seed in (("dense", rand(2, 3)), ("strided", rand(3, 2).t())):

            def run():
                x = leaf(2, 3)
                # Otherwise torch takes a view of the seed as the gradient, and adds into that.
                x.grad = torch.zeros(2, 3)
                inner = path(x)
                found = torch.autograd.grad([inner, inner + x], x, [seed, seed], retain_graph=True)
                (alone,) = torch.autograd.grad(inner, x, seed, retain_graph=True)
                inner.backward(seed, retain_graph=True)
                inner.backward(seed, retain_graph=True)
                torch.autograd.backward([inner, inner + x], [seed, seed])
                return found, alone, x.grad, seed

            yield f"{name}, {layout}", run


def case_grad_attribute():
    x = leaf(3)
    (x * x).sum().backward()
    first = x.grad
    x.grad = None
    x.sum().backward()
    second = x.grad.clone()
    assigned = torch.ones(3)
    x.grad = assigned
    x.sum().backward()
    x.grad.data.mul_(2)
    x.grad.add_(x, alpha=0.1)
    scaled = x.grad.detach().clone()
    x.grad = None
    x.sum().backward()
    x.grad.data = torch.full((3,), 5.0)
    x.grad *= 2
    return first, second, scaled, x.grad, x.grad is x.grad


def case_assigning_to_a_parameter():
    parameter, values, assigned = torch.nn.Parameter(torch.zeros(2)), torch.ones(3), torch.ones(3)
    parameter.data = values
    parameter.grad = assigned
    values.mul_(2), assigned.mul_(3)
    shared = parameter.detach().clone(), parameter.grad.clone()
    earlier = parameter.grad
    parameter.grad = torch.zeros(3)
    parameter.grad = None
    (parameter * parameter).sum().backward()
    return shared, earlier, parameter.grad


def case_inputs_prepared_once():
    def steps(prepare):
        source = torch.tensor([[1.0, 2.0], [3.0, 4.0]], dtype=torch.float64, requires_grad=True)
        x, weight = prepare(source), torch.nn.Parameter(torch.tensor(0.3))
        for _ in range(3):
            (slope,) = torch.autograd.grad((x * weight).tanh().sum(), x, create_graph=True)
            slope.pow(2).sum().backward()
        return weight.grad, source.grad.float()

    yield "cast", lambda: steps(lambda a: a.float().to("cpu"))
    yield "view", lambda: steps(lambda a: a[:, 0:1])
    yield "view of a cast", lambda: steps(lambda a: a.type(torch.FloatTensor).view(-1, 1))
    yield "joined", lambda: steps(lambda a: torch.cat([a, a.clone().repeat(2, 1)]))
    yield "grid", lambda: steps(lambda a: torch.stack(torch.meshgrid(a[0], a[1], indexing="ij")).reshape(2, -1).T)


def case_frozen_after_the_forward_pass():
    layer, x, seen = torch.nn.Linear(2, 2), leaf(2), []
    for frozen in (True, False, True):
        loss = layer(x).sum()
        layer.requires_grad_(not frozen)
        loss.backward()
        layer.requires_grad_(True)
        seen.append(None if layer.weight.grad is None else layer.weight.grad.clone())
    del layer.bias.grad
    return seen, x.grad, layer.bias.grad


def case_detaching_a_leaf_keeps_its_gradient():
    x = leaf(2)
    (x * x).sum().backward()
    frozen = x.detach_().requires_grad
    x.requires_grad_().sum().backward()
    return frozen, x.grad


def case_flags():
    x = leaf(2)
    y = x * 2
    with torch.no_grad():
        z = x * 2
    view = rand(4)[1:].requires_grad_()
    (view * 3).sum().backward()
    z.requires_grad = True
    (z * z).sum().backward()
    flags = [
        (t.is_leaf, t.grad_fn is None, t.requires_grad)
        for t in (x, y, z, y.detach(), y.long(), y > 0, y.argmax(), Variable(y))
    ]
    return (
        flags,
        view.grad,
        z.grad,
        x.grad,
        raises(y.backward),
        raises(rand().backward),
        raises(lambda: y.long().requires_grad_()),
    )


def case_casts_to_integers_cut_the_gradient():
    return grads(lambda w: w - w.long().float() + w.bool() + w.double(), rand(4) * 3)


def case_modes():
    @torch.no_grad()
    def frozen():
        yield torch.is_grad_enabled()

    @torch.no_grad
    def bare():
        with torch.enable_grad():
            inner = torch.is_grad_enabled()
        return inner, torch.is_grad_enabled()

    seen = [(item, torch.is_grad_enabled()) for item in frozen()]
    torch.set_grad_enabled(False)
    seen.append(torch.is_grad_enabled())
    torch.set_grad_enabled(True)
    with torch.set_grad_enabled(False), torch.inference_mode():
        seen.append((leaf(1) * 2).requires_grad)
    return seen, bare(), torch.is_grad_enabled()


def case_grad_function():
    x, w, unused = leaf(3), leaf(3), leaf(1)
    h = x * w
    (slope,) = torch.autograd.grad((h**3).sum(), x, create_graph=True)
    (slope**2).sum().backward(retain_graph=True)
    seed = rand(3)
    both = torch.autograd.grad([h, h * 2], [w, unused, h, w], [seed, seed], allow_unused=True, retain_graph=True)
    itself = torch.autograd.grad(x, x, seed)
    h.sum().backward(inputs=[w], retain_graph=True)
    return slope, x.grad, w.grad, both, itself, seed, raises(lambda: torch.autograd.grad(h.sum(), unused))


def case_second_derivatives():
    functions = {
        "tanh": torch.tanh,
        "sin": torch.sin,
        "sigmoid": torch.sigmoid,
        "softmax": lambda x: x.softmax(1),
        "norm": lambda x: x.norm(dim=1),
        "matmul": lambda x: x @ x.t(),
        "slice": lambda x: x[:, 1:] ** 3,
        "cat": lambda x: torch.cat([x, x * x], 1) ** 2,
        "mean": lambda x: x.exp().mean(0),
        "index": lambda x: x[[1, 0, 1]] ** 3,
        "clamp": lambda x: x.clamp(min=0) ** 3,
        "stack": lambda x: torch.stack(x.unbind(1)).log_softmax(0),
    }
    for name, function in functions.items():
        yield (
            name,
            lambda: grads(lambda x: torch.autograd.grad((function(x) ** 2).sum(), x, create_graph=True)[0], rand(2, 3)),
        )


def case_hooks():
    x, seen = leaf(2), []
    h = x * 2
    h.retain_grad()
    h.register_hook(seen.append)
    removed = h.register_hook(lambda grad: grad * 100)
    x.register_hook(lambda grad: grad + 1)
    x.register_post_accumulate_grad_hook(lambda tensor: seen.append(tensor.grad.clone()))
    removed.remove()
    (h * h).sum().backward()
    return seen, h.grad, x.grad


class Reverse(Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.scale = scale
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return grad.neg() * ctx.scale, None


class Exp(Function):
    @staticmethod
    def forward(x):
        return x.exp(), x.argmax(), "text"

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output[0])

    @staticmethod
    def backward(ctx, grad, *_):
        return grad * ctx.saved_tensors[0]


class Halves(Function):
    @staticmethod
    def forward(ctx, x, bias, ignored):
        return x + bias, x

    @staticmethod
    @once_differentiable
    def backward(ctx, first, second):
        first[0] = 0
        return first + second, first, None


class Doubled(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


class Failing(Reverse):
    @staticmethod
    def backward(ctx, grad):
        raise KeyError("mine")


class Square(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]


def write_after_saving():
    """torch refuses this; the gradient at the value that was saved is right too."""
    x = torch.ones(1, requires_grad=True)
    hidden = x * 1
    squared = Square.apply(hidden)
    hidden += 5
    squared.sum().backward()
    return x.grad


def error_name(function):
    try:
        function()
    except Exception as error:
        return type(error).__name__


def case_functions():
    yield "reverse", lambda: grads(lambda x: Reverse.apply(x, 0.5), rand(3))
    yield "setup_context", lambda: grads(Exp.apply, rand(3))
    yield "twice", lambda: grads(lambda x: torch.autograd.grad(Exp.apply(x)[0].sum(), x, create_graph=True)[0], rand(3))
    yield (
        "unused output and broadcast",
        lambda: grads(lambda *xs: Halves.apply(*xs)[0] * 2, rand(2, 3), rand(3), rand(1)),
    )
    yield "dirty", lambda: grads(lambda x: Doubled.apply(x * 1), rand(3))
    yield "saved input written later", lambda: raises(write_after_saving) or write_after_saving().tolist() == [2.0]
    yield "frozen", lambda: Reverse.apply(rand(2), 1)
    yield "own exception", lambda: error_name(Failing.apply(leaf(), 1).backward)


def case_gradients_of_inner_tensors():
    def through(finish, create_graph=False, retain=False):
        x = rand(2, 3).requires_grad_()
        early = (x * 3).reshape(3, 2)
        middle = early + early * 2
        late = middle.reshape(2, 3)
        if retain:
            late.retain_grad()
            middle.retain_grad()
            finish(late).backward(rand(2, 3))
            return late.grad, middle.grad, x.grad
        found = torch.autograd.grad(finish(late), [late, middle, early, x], rand(2, 3), create_graph=create_graph)
        return [each.detach() for each in found]

    for name, finish in (("the output itself", lambda y: y), ("sum", lambda y: y + 1), ("product", lambda y: y * y)):
        yield name, lambda: through(finish)
        yield f"{name}, with a graph", lambda: through(finish, create_graph=True)
        yield f"{name}, retained", lambda: through(finish, retain=True)

"""Forward, backward and global module hooks."""

import torch
from torch import nn
from torch.nn.modules import module as hooks

from support import module_grads, raises, rand


class Mix(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(rand(3))

    def forward(self, x, y=None, scale=1.0):
        return x * self.weight * scale if y is None else (x * self.weight + y, "text", y * 2)


def case_forward_hooks():
    module, x = Mix(), rand(3)
    handles = [
        module.register_forward_pre_hook(lambda m, args: args[0] + 1),
        module.register_forward_pre_hook(lambda m, args: (args[0] * 2,), prepend=True),
        module.register_forward_pre_hook(lambda m, args, kwargs: (args, {"scale": 3.0}), with_kwargs=True),
        module.register_forward_hook(lambda m, args, output: output + args[0]),
        module.register_forward_hook(lambda m, a, kw, out: out * len(kw) * 2, with_kwargs=True, prepend=True),
    ]
    outputs = []
    for handle in handles:
        outputs.append(module(x))
        handle.remove()
    with module.register_forward_hook(lambda m, args, output: output * 0):
        outputs.append(module(x))
    once = module.register_forward_hook(lambda m, args, output: (once.remove(), -output)[1])
    return outputs, module(x), module(x), len(module._forward_hooks)


def case_always_call():
    module, seen = Mix(), []
    module.register_forward_hook(lambda m, args, output: seen.append("plain"))
    module.register_forward_hook(lambda m, args, output: seen.append(output), always_call=True)
    return raises(lambda: module(None)), seen


def case_full_backward_hooks():
    inputs = {
        "one": lambda: [rand(3).requires_grad_()],
        "two": lambda: [rand(3).requires_grad_(), rand(3).requires_grad_()],
        "half": lambda: [rand(3), rand(3).requires_grad_()],
        "none": lambda: [rand(3)],
    }

    def doubled(grads):
        return tuple(None if grad is None else grad * 2 for grad in grads)

    def run(args):
        module, seen = Mix(), []
        module.register_full_backward_pre_hook(lambda m, grad_output: doubled(grad_output))
        module.register_full_backward_hook(lambda m, grad_input, grad_output: doubled(grad_input))
        module.register_full_backward_hook(lambda m, *grads: seen.append(grads))
        output = module(*args)
        (output[0] * rand(3)).sum().backward()
        with torch.no_grad():
            module(*args)
        return seen, [arg.grad for arg in args], module.weight.grad

    for label, make in inputs.items():
        yield label, lambda: run(make())


def case_legacy_hooks_as_saliency_code_uses_them():
    net = nn.Sequential(nn.Conv2d(1, 2, 2), nn.ReLU(inplace=True), nn.Sequential(nn.Conv2d(2, 2, 2), nn.Tanh()))
    seen = []
    net[0].register_backward_hook(lambda m, grad_input, grad_output: seen.append((grad_input[0], grad_output)))
    net[1].register_backward_hook(lambda m, grad_input, grad_output: (grad_input[0].clamp(min=0),))
    net[2].register_backward_hook(lambda m, grad_input, grad_output: seen.append(grad_output[0]))
    return module_grads(net, rand(1, 1, 4, 4)), seen, raises(lambda: net[0].register_full_backward_hook(print))


def case_global_hooks():
    seen = []
    handles = [
        hooks.register_module_forward_pre_hook(lambda m, args: seen.append("before " + type(m).__name__)),
        hooks.register_module_forward_hook(lambda m, args, output: output + 1),
        hooks.register_module_full_backward_hook(lambda m, *grads: seen.append(grads)),
        hooks.register_module_parameter_registration_hook(lambda m, name, value: seen.append(name)),
        hooks.register_module_module_registration_hook(lambda m, name, value: seen.append(name)),
    ]
    try:
        net = nn.Sequential(Mix())
        result = module_grads(net, rand(3))
    finally:
        for handle in handles:
            handle.remove()
    return result, net(rand(3)), seen


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y, ignored):
        ctx.save_for_backward(x, y)
        return x * y

    @staticmethod
    def backward(ctx, grad):
        x, y = ctx.saved_tensors
        return grad * y, grad * x, None


def case_function_differentiated_for_some_inputs():
    x, y = rand(3).requires_grad_(), rand(3).requires_grad_()
    loss = Product.apply(x.sin(), y, x * 2).pow(2).sum()
    (slope,) = torch.autograd.grad(loss, y, create_graph=True)
    curvature = torch.autograd.grad(slope.sum(), x, retain_graph=True)
    loss.backward()
    return slope, curvature, x.grad, y.grad

"""Inputs and probes shared by the parity cases. This is a torch program too, converted along with them."""

import itertools
import random

import numpy as np
import torch

_rng = np.random.default_rng(0)


def reseed():
    global _rng
    _rng = np.random.default_rng(0)
    random.seed(0)
    torch.manual_seed(0)


def rand(*shape, dtype=torch.float32, low=None, high=None):
    """Normal values, or uniform ones if a bound is given. Drawn by NumPy, so torch's stream is left alone."""
    if low is None and high is None:
        values = _rng.normal(size=shape)
    else:
        values = _rng.uniform(0 if low is None else low, 1 if high is None else high, size=shape)
    return torch.tensor(np.asarray(values), dtype=dtype)


def ints(high, *shape):
    return torch.tensor(np.asarray(_rng.integers(high, size=shape)))


def _tensors(value):
    if torch.is_tensor(value):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return [tensor for item in value for tensor in _tensors(item)] if isinstance(value, (list, tuple)) else []


def _differentiable(value):
    if torch.is_tensor(value) and (value.is_floating_point() or value.is_complex()):
        return value.detach().clone().requires_grad_()
    return value


def backward(output):
    """Send a fixed, uneven cotangent through every tensor of `output` that requires grad."""
    total = None
    for tensor in _tensors(output):
        if tensor.requires_grad:
            real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
            weights = np.cos(np.arange(real.numel()) + 0.5).reshape(tuple(real.shape))
            term = (real * torch.tensor(weights, dtype=real.dtype)).sum()
            total = term if total is None else total + term
    if total is not None:
        total.backward()


def grads(function, *inputs):
    inputs = [_differentiable(value) for value in inputs]
    output = function(*inputs)
    backward(output)
    return {"output": output, "grads": [value.grad for value in inputs if torch.is_tensor(value)]}


def module_grads(module, *inputs):
    result = grads(module, *inputs)
    result["parameter_grads"] = {name: parameter.grad for name, parameter in module.named_parameters()}
    result["buffers"] = dict(module.named_buffers())
    return result


def raises(function):
    try:
        function()
    except Exception:
        return True
    return False


def exported(module, *inputs, onednn=True):
    """The module's outputs in eval mode; on Paddle, from the saved model under Paddle Inference."""
    module.eval()
    if type(inputs[0]).__module__.startswith("torch"):
        with torch.no_grad():
            return [tensor.detach() for tensor in _tensors(module(*inputs))]
    from inference import run_exported

    return run_exported(module, inputs, onednn)


def each_frozen(function, *inputs):
    """Output and gradients for every choice of which inputs require grad."""
    results = []
    for wanted in itertools.product([True, False], repeat=len(inputs)):
        leaves = [tensor.detach().clone().requires_grad_(flag) for tensor, flag in zip(inputs, wanted)]
        output = function(*leaves)
        backward(output)
        results.append([output, [leaf.grad for leaf in leaves]])
    return results


def second_order(function, *inputs):
    """The gradients of a penalty on the first gradients."""
    leaves = [tensor.detach().clone().requires_grad_() for tensor in inputs]
    first = torch.autograd.grad(function(*leaves).tanh().sum(), leaves, create_graph=True)
    backward([gradient * gradient for gradient in first])
    return [first, [leaf.grad for leaf in leaves]]


def reversed_memory(tensor):
    """The same values, stored with the axes in reverse order."""
    order = list(range(tensor.ndim))[::-1]
    return tensor.permute(order).contiguous().permute(order)


def or_refusal(thunk):
    """For random arguments, which torch may refuse."""
    try:
        return thunk()
    except (RuntimeError, ValueError):
        return "refused"


def training_record(model, run, steps=3):
    """The first output with every gradient, then parameters and buffers after `steps` optimizer steps."""
    parameters = list(model.parameters())
    optimizer = torch.optim.SGD(parameters, lr=1e-3, momentum=0.9) if parameters else None
    record = {}
    for step in range(steps):
        model.zero_grad()
        output = run(model)
        backward(output)
        if step == 0:
            record["output"] = [tensor.detach().clone() for tensor in _tensors(output)]
            record["grads"] = {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None}
        if optimizer is not None:
            torch.nn.utils.clip_grad_norm_(parameters, 10.0)
            optimizer.step()
    record["state"] = dict(model.state_dict())
    return record

"""Small stand-ins for large tensors, scaled so that one absolute bound fits them all."""

import numpy as np
import torch

from support import _tensors, backward, exported

SAMPLED_CELLS = 509


def _values(tensor):
    return tensor.detach().double().numpy().ravel()


def _largest(values):
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def digest(tensor, floor=1e-30):
    """The shape, then evenly spaced cells and the root mean square over the largest cell, and that one's logarithm."""
    if not tensor.is_floating_point():
        return tensor.detach().clone()
    values = _values(tensor)
    scale = max(_largest(values), floor)
    cells = values[np.linspace(0, values.size - 1, min(values.size, SAMPLED_CELLS)).astype(int)]
    spread = np.sqrt(np.square(values[np.isfinite(values)] / scale).sum() / max(values.size, 1))
    return list(tensor.shape), tensor.dtype, np.concatenate([cells / scale, [spread, np.log(scale)]])


def digests(value):
    return [digest(tensor) for tensor in _tensors(value)]


def gradient_digests(model):
    """Some gradients are zero but for rounding, so none is scaled by less than a thousandth of the largest."""
    gradients = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    assert gradients, "no parameter has a gradient"
    floor = max(1e-3 * max(_largest(_values(gradient)) for gradient in gradients.values()), 1e-30)
    return {name: digest(gradient, floor) for name, gradient in gradients.items()}


def unsettle(model):
    """Moves biases and gains off their starting values: a gain of zero would hide a whole branch."""
    noise = np.random.default_rng(1)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.is_floating_point() and sum(size > 1 for size in parameter.shape) <= 1:
                parameter += torch.tensor(noise.normal(0, 0.05, tuple(parameter.shape)), dtype=parameter.dtype)
    return model


def output_and_gradients(model, call):
    """The stages `output` and `gradients`, of one pass."""
    kept = []

    def output():
        kept.append(call(model))
        return digests(kept[0])

    def gradients():
        backward(kept.pop())
        return gradient_digests(model)

    yield "output", output
    yield "gradients", gradients


def export_digests(model, *inputs):
    return digests(exported(model, *inputs))

"""Build a trial's inputs, and give its expression the means to run a module or an optimizer."""

import numpy as np
import torch

STEPS = 6


def noise(like, seed):
    """Fixed values of the shape and dtype of a tensor. Sixteenths are exact in every float dtype."""
    steps = np.random.RandomState(seed).randint(-16, 17, (2, *like.shape)) / 16
    return torch.tensor(np.array(steps[0] + 1j * steps[1] if like.is_complex() else steps[0])).to(like.dtype)


def _stored(spec):
    """The array that owns the memory."""
    if spec.layout == "permuted":
        return spec.array.transpose(spec.parts)
    if spec.layout == "stepped":
        return np.repeat(spec.array, 2, axis=-1)
    return spec.parts[0] if spec.layout == "window" else spec.array


def _view(spec, holder):
    if spec.layout == "permuted":
        return holder.permute(np.argsort(spec.parts).tolist())
    if spec.layout == "stepped":
        return holder[..., 1::2]
    if spec.layout == "window":
        return holder[spec.parts[1] : spec.parts[1] + spec.array.size].view(spec.array.shape)
    if spec.layout.startswith("sparse"):
        return holder.to_sparse(layout=getattr(torch, spec.layout))
    return holder


class Operands(list):
    """The `v` of a trial's expression."""

    def __init__(self, trial):
        self.trial, self.module = trial, None
        self.roots = [
            torch.tensor(np.array(_stored(spec), order="C"))
            .to(getattr(torch, spec.dtype))
            .requires_grad_(spec.requires_grad)
            for spec in trial.inputs
        ]
        # A leaf that requires grad cannot be written.
        self.holders = [root.clone() if index in trial.written else root for index, root in enumerate(self.roots)]
        super().__init__(_view(spec, holder) for spec, holder in zip(trial.inputs, self.holders))

    def leaves(self):
        return self.roots + ([] if self.module is None else list(self.module.parameters()))

    def unaided(self, function):
        return getattr(function, "_rt_unaided", function)

    def autocast(self, thunk):
        with torch.autocast("cpu"):
            return thunk()

    def write_to(self, result):
        """Change a result while autograd records. If it is a view, the input's history changes too."""
        return result.mul_(2), self[0]

    def adopt(self, module, training):
        """Move a new module's parameters off the ones and zeros that would hide a fault, and watch them."""
        with torch.no_grad():
            for index, parameter in enumerate(module.parameters()):
                if not torch.nn.parameter.is_lazy(parameter):
                    parameter.add_(noise(parameter, index) / 8)
                parameter.requires_grad = index != self.trial.frozen_parameter
        self.module = module.to(getattr(torch, self.trial.dtype)).train(training)
        return self.module

    def minimise(self, optimizer, sparse=False):
        """Take a few steps, and return the losses and the optimizer's state."""
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]

        def closure():
            optimizer.zero_grad()
            loss = 0
            for index, parameter in enumerate(parameters):
                if sparse:
                    parameter = torch.nn.functional.embedding(torch.tensor([0, 2, 2]), parameter, sparse=True)
                loss = loss + ((parameter - noise(parameter, index)).abs() ** 2 * (index + 1)).sum()
            # A sum of squares has no maximum.
            loss = -loss if optimizer.defaults.get("maximize") else loss
            loss.backward()
            return loss

        losses = [optimizer.step(closure).detach() for _ in range(STEPS)]
        states = optimizer.state_dict()["state"].values()
        # `al` is LBFGS's scratch space: it is written before each read, and ends up holding rounding noise.
        return losses, [{key: state[key] for key in sorted(state) if key != "al"} for state in states]

    def unroll(self, optimizer):
        """Take steps that stay in the graph, as `differentiable=True` does, and return the parameters."""
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        for _ in range(2):
            for index, parameter in enumerate(parameters):
                parameter.grad = parameter - noise(parameter, index)
            optimizer.step()
        return parameters

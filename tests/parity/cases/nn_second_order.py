"""Second derivatives through layers, and the training methods that need them."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence

from support import backward, ints, rand


def penalised(module, x, *others):
    """The gradients of a penalty on the gradients of the input, then of the parameters."""
    record = []
    for of_input in (True, False):
        leaf = x.detach().clone().requires_grad_(of_input and x.is_floating_point())
        targets = [leaf] if leaf.requires_grad else list(module.parameters())
        if targets:
            module.zero_grad()
            output = module(leaf, *others)
            output = output[0] if isinstance(output, tuple) else output
            first = torch.autograd.grad(
                (output.data if isinstance(output, tuple) else output).sin().mean(), targets, create_graph=True
            )
            backward([gradient * gradient + gradient for gradient in first])
            record.append([first, leaf.grad, [parameter.grad for parameter in module.parameters()]])
    return record


class Apply(nn.Module):
    def __init__(self, function, inner=None):
        super().__init__()
        self.function, self.inner = function, inner

    def forward(self, x):
        return self.function(x) if self.inner is None else self.function(self.inner, x)


def each(layers, *shape):
    for layer in layers:
        for parameter in layer.parameters():
            parameter.data += rand(*parameter.shape) * 0.3
        yield repr(layer), lambda: penalised(layer, rand(*shape))


def case_activations():
    names = (
        "CELU ELU GELU GLU SELU Hardshrink Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU ReLU ReLU6 RReLU "
        "Sigmoid SiLU Softplus Softshrink Softsign Tanh Tanhshrink Softmax2d"
    )
    layers = [getattr(nn, name)() for name in names.split()]
    yield from each([*layers, nn.GELU("tanh"), nn.ELU(0.5), nn.Softmax(1), nn.LogSoftmax(-1), nn.Softmin(0)], 2, 3, 4)


def case_convolutions():
    yield from each([nn.Linear(5, 2), nn.Conv1d(4, 2, 2, 2), nn.ConvTranspose1d(4, 2, 2, 2, groups=2)], 2, 4, 5)
    planes = [
        nn.Conv2d(4, 2, 3, 2, 1),
        nn.Conv2d(4, 4, 2, padding="same", dilation=(1, 2), groups=4),
        nn.Conv2d(4, 2, 1),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
    ]
    yield from each(planes, 2, 4, 5, 4)
    yield from each([nn.Conv3d(2, 2, 2, (1, 2, 1), 1), nn.ConvTranspose3d(2, 2, 2, 2)], 2, 2, 3, 3, 2)


def case_normalisations():
    frozen = nn.BatchNorm2d(4).requires_grad_(False)
    layers = [
        nn.BatchNorm2d(4),
        nn.BatchNorm2d(4, affine=False),
        nn.BatchNorm2d(4).eval(),
        nn.InstanceNorm2d(4, affine=True),
        nn.GroupNorm(2, 4),
        nn.LayerNorm(3),
        nn.LayerNorm([3, 3]),
        nn.RMSNorm(3),
        nn.LocalResponseNorm(2, 1.0),
        Apply(F.normalize),
        Apply(lambda x: frozen(x)),
        nn.Sequential(nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4)),
        nn.utils.parametrizations.weight_norm(nn.Linear(3, 2)),
        nn.utils.spectral_norm(nn.Linear(3, 2)),
    ]
    yield from each(layers, 3, 4, 3, 3)
    yield from each([nn.BatchNorm1d(3)], 5, 3)


def case_pooling_and_resizing():
    grid = rand(2, 2, 2, 2)
    layers = [
        nn.MaxPool2d(2, 1),
        nn.MaxPool2d(2, dilation=2),
        nn.MaxPool3d(2),
        nn.AvgPool2d(3, 2, 1),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.AvgPool3d(2),
        nn.AdaptiveAvgPool2d(3),
        nn.AdaptiveAvgPool3d(1),
        nn.AdaptiveMaxPool2d(3),
        nn.LPPool2d(2, 2),
        *(nn.Upsample((5, 6), mode=mode) for mode in ("nearest", "bilinear", "bicubic", "area")),
        nn.ReflectionPad2d(1),
        nn.ReplicationPad2d(2),
        nn.CircularPad2d(1),
        nn.ConstantPad2d((1, -1, 0, 2), 0.5),
        nn.ZeroPad2d(1),
        nn.Unfold(2),
        nn.PixelUnshuffle(2),
        nn.Dropout(),
        Apply(lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2)),
        Apply(lambda x: F.grid_sample(x, grid * x[:, :, :2, :2], align_corners=True)),
    ]
    yield from each(layers, 2, 2, 4, 4)


def case_sequences():
    def packed(layer, x):
        return layer(pack_padded_sequence(x, [3, 2]))[0].data

    layers = [
        nn.LSTM(4, 3, 2, bidirectional=True),
        nn.GRU(4, 3, bias=False),
        nn.RNN(4, 3),
        nn.RNN(4, 3, nonlinearity="relu"),
        Apply(packed, nn.GRU(4, 3, bidirectional=True)),
        Apply(lambda layer, x: layer(x)[1][1], nn.LSTM(4, 3)),
        Apply(lambda layer, x: layer(x, x * 2, x)[0], nn.MultiheadAttention(4, 2)),
        nn.TransformerEncoderLayer(4, 2, 8, 0.0),
        Apply(lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True)),
    ]
    # torch's fused attention has no second derivative.
    with sdpa_kernel(SDPBackend.MATH):
        yield from each(layers, 3, 2, 4)
    yield "embedding", lambda: penalised(nn.Embedding(4, 2, padding_idx=1), ints(4, 2, 3))


def case_losses():
    labels, values, signs = ints(4, 3), rand(3, 4, low=0.1), rand(3, 4).sign()
    losses = [
        (nn.CrossEntropyLoss(values[0], label_smoothing=0.1), labels),
        (nn.CrossEntropyLoss(), values),
        (nn.NLLLoss(), labels),
        (nn.BCELoss(), values),
        *((loss(), values) for loss in (nn.BCEWithLogitsLoss, nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss, nn.HuberLoss)),
        (nn.KLDivLoss(reduction="batchmean"), values),
        (nn.PoissonNLLLoss(), values),
        (nn.SoftMarginLoss(), signs),
        (nn.HingeEmbeddingLoss(), signs),
        (nn.CosineSimilarity(), values),
        (nn.PairwiseDistance(), values),
    ]
    for loss, target in losses:
        yield repr(loss), lambda: penalised(loss, rand(3, 4, low=0.1, high=0.9), target)


def trained(model, loss_of):
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.02), []
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(loss_of())
        losses[-1].backward()
        optimizer.step()
    return losses, dict(model.state_dict())


def case_gradient_penalty():
    critic = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1),
        nn.InstanceNorm2d(4, affine=True),
        nn.LeakyReLU(0.2, inplace=True),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(16, 1),
    )

    def loss():
        real, fake, share = rand(3, 1, 4, 4), rand(3, 1, 4, 4), torch.rand(3, 1, 1, 1)
        mixed = (share * real + (1 - share) * fake).requires_grad_()
        (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        return critic(fake).mean() - critic(real).mean() + (slope.flatten(1).norm(dim=1) - 1).square().mean()

    return trained(critic, loss)


def case_physics_informed():
    for activation in (nn.Tanh, nn.SiLU, nn.GELU, nn.Softplus, nn.ELU, nn.Mish):
        net = nn.Sequential(nn.Linear(2, 6), activation(), nn.Linear(6, 6), activation(), nn.Linear(6, 1))

        def burgers():
            x, t = rand(5, 1).requires_grad_(), rand(5, 1).requires_grad_()
            u = net(torch.cat([x, t], 1))
            u_x, u_t = torch.autograd.grad(u.sum(), (x, t), create_graph=True)
            (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
            return F.mse_loss(u_t + u * u_x, u_xx - 1)

        yield activation.__name__, lambda: trained(net, burgers)


def case_meta_learning():
    model = nn.ModuleList([nn.Conv2d(1, 3, 3, padding=1), nn.BatchNorm2d(3), nn.Linear(12, 3)])

    def task_loss(weights):
        hidden = F.batch_norm(F.conv2d(rand(4, 1, 4, 4), *weights[:2], padding=1), None, None, *weights[2:4], True)
        return F.cross_entropy(F.linear(F.max_pool2d(F.relu(hidden), 2).flatten(1), *weights[4:]), ints(3, 4))

    def adapted_loss():
        weights = list(model.parameters())
        for _ in range(2):
            slopes = torch.autograd.grad(task_loss(weights), weights, create_graph=True)
            weights = [weight - 0.2 * slope for weight, slope in zip(weights, slopes)]
        return task_loss(weights)

    return trained(model, adapted_loss)

"""What the standard layers hold and print, and their export."""

import torch
import torch.nn.functional as F
from torch import nn

from support import exported, grads, ints, module_grads, raises, rand

DOUBLE = torch.float64

WITH_PARAMETERS = [
    ("Linear", 3, 4), ("Linear", 3, 4, False), ("Bilinear", 2, 3, 4), ("Conv1d", 2, 4, 3, 1, "same"),
    ("Conv2d", 2, 4, 3, 2, 1, 2, 2, False, "reflect"), ("Conv3d", 2, 2, (1, 2, 3)), ("ConvTranspose1d", 2, 4, 3),
    ("ConvTranspose2d", 4, 6, 3, 2, 1, 1, 2), ("ConvTranspose3d", 2, 1, 2), ("BatchNorm2d", 3),
    ("BatchNorm1d", 3, 0.1, None, False, False), ("SyncBatchNorm", 3), ("InstanceNorm2d", 3),
    ("InstanceNorm1d", 3, 1e-3, 0.2, True, True), ("LayerNorm", (2, 3)), ("LayerNorm", 3, 1e-6, True, False),
    ("GroupNorm", 2, 4), ("GroupNorm", 2, 4, 1e-5, False), ("RMSNorm", 3), ("PReLU", 3, 0.1), ("Embedding", 5, 4),
    ("Embedding", 5, 4, -2, 1.0, 1.0, True), ("EmbeddingBag", 3, 4, 1.0, 1.0, False, "sum"),
]  # fmt: skip
PLAIN = [
    ("Identity", 1), ("MaxPool2d", 2), ("MaxUnpool2d", 2), ("AvgPool1d", 2), ("AvgPool2d", 3, 1, 1), ("LPPool2d", 2, 2),
    ("AdaptiveMaxPool2d", 2), ("AdaptiveAvgPool2d", (1, None)), ("FractionalMaxPool2d", 2, 2), ("LocalResponseNorm", 2),
    ("Threshold", 1, 2, True), ("ReLU", True), ("ReLU",), ("RReLU",), ("Hardtanh",), ("ReLU6", True), ("Hardswish",),
    ("ELU", 0.5, True), ("GLU",), ("GELU",), ("Softshrink",), ("LeakyReLU", 0.2, True), ("Softplus",), ("Softmax", 1),
    ("Dropout",), ("Dropout2d", 0.1, True), ("CircularPad2d", 1), ("ConstantPad1d", 1, 2.0), ("ZeroPad2d", 1),
    ("ReflectionPad3d", 1), ("ReplicationPad1d", (1, 2)), ("Upsample", None, 2), ("UpsamplingBilinear2d", 3),
    ("PixelShuffle", 2), ("Fold", 3, 2), ("Unfold", 2), ("Flatten",), ("Unflatten", 1, (2, 3)), ("ChannelShuffle", 2),
    ("CosineSimilarity",), ("CrossEntropyLoss",), ("BCEWithLogitsLoss",), ("SmoothL1Loss",), ("CTCLoss",),
    ("MultiMarginLoss",), ("PoissonNLLLoss",), ("TripletMarginWithDistanceLoss",),
]  # fmt: skip
SETTINGS = """
affine alpha beta blank ceil_mode count_include_pad dilation dim elementwise_affine embedding_dim eps full groups
ignore_index in_channels in_features inplace kernel_size label_smoothing log_input margin max_val min_val mode momentum
normalized_shape num_embeddings num_features num_groups out_channels out_features output_padding output_size p padding
padding_idx padding_mode reduction scale_factor stride track_running_stats transposed value
_reversed_padding_repeated_twice"""


def portrait(layer):
    settings = {name: getattr(layer, name) for name in SETTINGS.split() if hasattr(layer, name)}
    return repr(layer), settings, list(layer._parameters), list(layer._buffers), layer.state_dict(), torch.rand(1)


def case_construction():
    for name, *arguments in WITH_PARAMETERS + PLAIN:
        yield f"{name}{arguments}", lambda: portrait(getattr(nn, name)(*arguments))
    for name, *arguments in WITH_PARAMETERS:
        yield f"{name}{arguments} float64", lambda: portrait(getattr(nn, name)(*arguments, device="cpu", dtype=DOUBLE))


def case_subclass_through_the_internals():
    class StandardisedConv(nn.modules.conv._ConvNd):
        def __init__(self):
            pair = nn.modules.utils._pair
            super().__init__(2, 3, pair(3), pair(1), pair(1), pair(1), False, pair(0), 1, True, "circular")

        def forward(self, x):
            weight = F.batch_norm(self.weight.reshape(1, 3, -1), None, None, training=True, momentum=0.0)
            return nn.Conv2d._conv_forward(self, x, weight.reshape_as(self.weight), self.bias)

    return module_grads(StandardisedConv(), rand(2, 2, 4, 4))


def case_output_may_be_written_in_place():
    layers = [
        nn.Conv2d(4, 4, 1),
        nn.ConvTranspose2d(4, 4, 1, bias=False),
        nn.BatchNorm2d(4),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2d(4),
        nn.LayerNorm(4),
        nn.GELU(),
        nn.SiLU(),
        nn.Hardswish(),
        nn.ELU(),
        nn.ReLU6(),
    ]
    layers += [
        nn.MaxPool2d(2),
        nn.AvgPool2d(2),
        nn.AdaptiveAvgPool2d(1),
        nn.Upsample(scale_factor=2),
        nn.ReflectionPad2d(1),
        nn.Unfold(2),
        nn.PixelShuffle(2),
    ]
    for layer in layers:
        yield str(layer), lambda: grads(lambda x: layer(x).mul_(2).relu_(), rand(2, 4, 4, 4))


class Branches(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x):
        return [layer(x.clone()) for layer in self.layers]


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def case_export_image_layers():
    model = Branches(
        nn.Conv2d(4, 4, 3, padding="same", dilation=2, groups=2), nn.Conv2d(4, 2, 3, 2, 1, padding_mode="reflect"),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1), nn.BatchNorm2d(4), nn.BatchNorm2d(4, affine=False), nn.GroupNorm(2, 4),
        nn.InstanceNorm2d(4), nn.LayerNorm([4, 6, 6]), nn.LocalResponseNorm(3), nn.MaxPool2d(3, 2, 1),
        nn.MaxPool2d(3, 2, ceil_mode=True), nn.MaxPool2d(2, dilation=2), nn.AvgPool2d(3, 2, 1),
        nn.AvgPool2d(3, 2, 1, True, False), nn.AdaptiveAvgPool2d(1), nn.AdaptiveAvgPool2d(4), nn.AdaptiveMaxPool2d(1),
        nn.AdaptiveMaxPool2d(4), nn.Upsample(scale_factor=2), nn.Upsample(9, mode="bilinear"), nn.PixelShuffle(2),
        nn.PixelUnshuffle(2), nn.ChannelShuffle(2), nn.ZeroPad2d((1, 0, -1, 2)), nn.ConstantPad2d(1, 0.5), nn.Flatten(),
        nn.Sequential(nn.Unfold(2), nn.Fold(6, 2)), nn.PReLU(4), nn.Dropout2d(),
        Call(lambda x: F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape, False), align_corners=False)),
    )  # fmt: skip
    model(rand(3, 4, 6, 6))
    return exported(model, rand(2, 4, 6, 6))


def case_export_sequence_layers():
    model = Branches(
        nn.Linear(6, 3), nn.Conv1d(4, 2, 3), nn.ConvTranspose1d(4, 2, 3, 2), nn.BatchNorm1d(4), nn.MaxPool1d(2),
        nn.AdaptiveAvgPool1d(1), nn.LayerNorm(6), nn.LayerNorm(6, bias=False), nn.RMSNorm(6), nn.GLU(), nn.GELU(),
        nn.ReLU(True), nn.ReLU6(True), nn.SiLU(True), nn.LeakyReLU(0.2, True), nn.Hardswish(True), nn.Hardsigmoid(),
        nn.Mish(), nn.SELU(), nn.Softplus(), nn.LogSoftmax(1), nn.Dropout(), nn.Unflatten(2, (2, 3)),
        Call(F.normalize), Call(lambda x: F.cosine_similarity(x, x.exp())),
        Call(lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True)),
        Call(lambda x: F.scaled_dot_product_attention(x, x, x, x[:, :, :4] > 0.5)),
        Call(lambda x: F.cross_entropy(x, x.argmin(1), reduction="none")),
    )  # fmt: skip
    return exported(model, rand(2, 4, 6))


def case_export_index_layers():
    model = Branches(nn.Embedding(5, 3, padding_idx=1), nn.EmbeddingBag(5, 3), Call(lambda x: F.one_hot(x, 5)))
    return exported(model, ints(5, 2, 4))


def small_classifier():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2), nn.Conv2d(4, 4, 3, padding=1),
        nn.InstanceNorm2d(4, affine=True), nn.LeakyReLU(0.2, True), nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AvgPool2d(2), nn.Dropout(0.1), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.LayerNorm(16), nn.Linear(16, 3),
    ).double()  # fmt: skip


def case_gradient_penalty():
    model, x = small_classifier(), rand(3, 2, 6, 6, dtype=DOUBLE).requires_grad_()
    scores = model(x)
    (slope,) = torch.autograd.grad(scores, x, torch.ones_like(scores), create_graph=True)
    (scores.mean() + slope.pow(2).sum()).backward()
    return [parameter.grad for parameter in model.parameters()]


def case_gradient_through_a_training_step():
    model = small_classifier()
    loss = F.cross_entropy(model(rand(3, 2, 6, 6, dtype=DOUBLE)), ints(3, 3))
    steps = torch.autograd.grad(loss, list(model.parameters()), create_graph=True)
    sum((parameter - step).sin().sum() for parameter, step in zip(model.parameters(), steps)).backward()
    return [parameter.grad for parameter in model.parameters()]


def case_two_backward_passes_and_checkpointing():
    from torch.utils.checkpoint import checkpoint

    for reentrant in (False, True):
        model = nn.Sequential(small_classifier(), nn.GELU())
        yield (
            reentrant,
            lambda: grads(lambda x: checkpoint(model, x, use_reentrant=reentrant), rand(3, 2, 6, 6, dtype=DOUBLE)),
        )
    loss = model(rand(3, 2, 6, 6, dtype=DOUBLE)).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    yield "retained", lambda: [parameter.grad for parameter in model.parameters()]


def case_overwriting_a_needed_input_is_caught():
    for layer in (nn.Conv2d(2, 2, 1), nn.ConvTranspose2d(2, 2, 1), nn.LayerNorm(3)):
        x = rand(1, 2, 3, 3)
        loss = layer(x).sum()
        x.zero_()
        yield str(layer), lambda: raises(loss.backward)


def case_custom_gradients_survive_a_retained_pass():
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, factor):
            ctx.save_for_backward(factor)
            return x * factor

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0], None

    x, factor = rand(3, 3).requires_grad_(), rand(3).requires_grad_()
    loss = torch.linalg.svdvals(Scale.apply(F.gelu(x), factor)).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    return x.grad, factor.grad, raises(loss.backward)

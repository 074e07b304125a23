"""What nn.functional refuses, and exports that have no torch twin."""

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from paddlify_rt import nn
from paddlify_rt._core import UnsupportedError
from paddlify_rt.nn import functional as F
from paddlify_rt.nn.attention.flex_attention import BlockMask, create_mask


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def saved(module, shape, folder):
    path = str(folder / "model")
    paddle.jit.save(module.eval(), path, input_spec=[paddle.static.InputSpec(shape, "float32")])
    return paddle.jit.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.interpolate(rt.ones(1, 1, 4, dtype=rt.uint8), 2, mode="linear"), "uint8"),
        (lambda: F.max_pool1d(rt.ones(1, 1, 2), 2, 1, 1, 3), "nothing but padding"),
        (lambda: F.conv1d(rt.full((1, 1, 2), 2**40), rt.full((1, 1, 2), 2**20)), "integer convolution"),
        (lambda: create_mask(lambda b, h, i, j: (i > j).any(), 1, 1, 3, 3), "elementwise"),
        (BlockMask, "create_block_mask"),
    ],
)
def test_unsupported_arguments_are_refused(call, message):
    with pytest.raises(UnsupportedError, match=message):
        call()


def test_a_sparse_embedding_warns_that_its_gradient_is_dense():
    layer = nn.Embedding(3, 2, sparse=True)
    with pytest.warns(UserWarning, match="dense gradient"):
        layer(rt.tensor([2, 2])).sum().backward()
    assert layer.weight.grad.tolist() == [[0, 0], [0, 0], [2, 2]]


def test_export_with_dynamic_image_size(tmp_path):
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2d(4),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.Upsample(scale_factor=3),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AvgPool2d(3, 2, 1),
        nn.ConvTranspose2d(4, 4, 2, 2),
        nn.ConstantPad2d((1, -1, 0, 2), 0.5),
        nn.PixelShuffle(2),
    )
    loaded = saved(model, [None, 2, None, None], tmp_path)
    rt.manual_seed(0)
    for shape in [(1, 2, 6, 7), (3, 2, 9, 4)]:
        x = rt.randn(shape)
        np.testing.assert_allclose(loaded(x).numpy(), model(x).detach().numpy(), rtol=1e-4, atol=1e-5)


def test_export_with_dynamic_sequence_length(tmp_path):
    attend = Call(lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True))
    model = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), attend, nn.GELU(), nn.RMSNorm(4))
    loaded = saved(model, [None, None, 4], tmp_path)
    rt.manual_seed(0)
    for shape in [(1, 3, 4), (2, 5, 4)]:
        x = rt.randn(shape)
        np.testing.assert_allclose(loaded(x).numpy(), model(x).detach().numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "layer", [nn.Upsample(scale_factor=1.5), nn.Upsample(scale_factor=2, mode="bicubic"), nn.MaxPool2d(2, dilation=2)]
)
def test_export_that_needs_fixed_sizes_says_so(layer, tmp_path):
    with pytest.raises(NotImplementedError, match="fixed spatial sizes"):
        saved(Call(layer), [None, 2, None, None], tmp_path)


def test_training_under_to_static_matches_eager_training():
    def train(compile_model):
        rt.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.LayerNorm(3), nn.GELU())
        run = compile_model(model)
        for _ in range(2):
            (run(rt.randn(3, 2, 5, 5)) * rt.randn(3, 4, 3, 3)).sum().backward()
        return [tensor.numpy() for tensor in (*model.buffers(), *(parameter.grad for parameter in model.parameters()))]

    static = train(lambda model: paddle.jit.to_static(model, full_graph=True, backend=None))
    for found, wanted in zip(static, train(lambda model: model)):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)

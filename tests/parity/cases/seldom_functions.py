"""Constants, predicates and low-level spellings that torch's tables of samples do not call."""

import math

import numpy as np
import torch
import torch.nn.functional as F

from support import grads, ints, raises, rand, reseed


def case_constants():
    yield "numbers", lambda: (torch.e, torch.pi, torch.inf, math.isnan(torch.nan), torch.newaxis)
    for dtype in (torch.float, torch.int, torch.short, torch.cfloat, torch.cdouble):
        yield "alias", lambda: (torch.ones(2, dtype=dtype), isinstance(dtype, torch.dtype))
    for dtype in (torch.float8_e4m3fn, torch.float8_e5m2):
        yield "eight bits", lambda: (rand(6).to(dtype).float(), dtype.itemsize)
    yield "layout", lambda: isinstance(rand(1).layout, torch.layout)
    yield "memory format", lambda: isinstance(torch.channels_last, torch.memory_format)
    yield "defaults", lambda: (torch.get_default_dtype(), torch.get_default_device().type)


def case_legacy_types():
    kinds = (torch.BoolTensor, torch.CharTensor, torch.ShortTensor, torch.IntTensor, torch.HalfTensor)
    for kind in (*kinds, torch.BFloat16Tensor):
        yield "made", lambda: (kind([[1, 0], [1, 1]]), kind(2, 3).shape, torch.typename(kind([1])))
        yield "cast", lambda: (isinstance((rand(3) * 4).type(kind), kind), isinstance(rand(1), kind))


def case_default_type_and_device():
    torch.set_default_tensor_type(torch.DoubleTensor)
    torch.set_default_device("cpu")
    made = torch.ones(2), torch.tensor(1.5), torch.zeros(1).device.type
    torch.set_default_device(None)
    torch.set_default_tensor_type(torch.FloatTensor)
    return made, torch.ones(2)


def case_predicates():
    for x in (rand(2, 3), ints(5, 1) + 1, torch.zeros((), dtype=torch.uint8), torch.complex(rand(1), rand(1))):
        yield "functions", lambda: (torch.is_complex(x), torch.is_floating_point(x), torch.is_signed(x), torch.numel(x))
        yield "lazy flags", lambda: (torch.is_conj(x), torch.is_neg(x), torch.is_inference(x))
        yield "methods", lambda: (x.is_complex(), x.is_signed(), x.ndimension(), x.itemsize, x.nbytes, x.is_shared())
        yield "kinds", lambda: (x.is_cpu, x.is_meta, x.is_mkldnn, x.is_mps, x.is_nested, x.is_quantized)
        yield "accelerators", lambda: (x.is_xla, x.is_xpu)
        yield "same size", lambda: torch.is_same_size(x, rand(2, 3))
        if x.numel() == 1:
            yield "nonzero", lambda: (torch.is_nonzero(x), x.is_nonzero())
    yield "ambiguous", lambda: raises(lambda: torch.is_nonzero(rand(2)))
    dtypes = (torch.bool, torch.uint8, torch.int64, torch.float16, torch.float64, torch.complex64)
    yield "casts", lambda: [torch.can_cast(a, b) for a in dtypes for b in dtypes]


def case_modes():
    with torch.inference_mode():
        inside = torch.is_inference_mode_enabled()
    y = rand(2).requires_grad_() * 2
    before = y.retains_grad
    y.retain_grad()
    return inside, torch.is_inference_mode_enabled(), before, y.retains_grad, torch.detach(y)


def case_creation():
    array = np.arange(4.0)
    shared, copied = torch.asarray(array), torch.asarray(array, copy=True)
    array[0] = 7
    yield "asarray", lambda: (shared, copied, torch.asarray([1, 2], dtype=torch.float32, requires_grad=True))
    yield "frombuffer", lambda: torch.frombuffer(bytearray(range(16)), dtype=torch.int16, count=3, offset=4)
    yield "range", lambda: (torch.range(1, 4), torch.range(0, 1, 0.25), torch.range(5, 0, -2, dtype=torch.int64))
    yield "vander", lambda: (torch.vander(rand(3), 4), torch.vander(ints(5, 3), increasing=True))
    yield "chain_matmul", lambda: grads(torch.chain_matmul, rand(2, 3), rand(3, 4), rand(4, 2))


def case_generator_state():
    generator = torch.Generator().manual_seed(3)
    state = generator.get_state()
    first = torch.rand(3, generator=generator)
    chosen = generator.seed() == generator.initial_seed()
    generator.set_state(state)
    return first, torch.rand(3, generator=generator), chosen, torch.seed() == torch.initial_seed()


def case_methods():
    yield "shifts", lambda: (ints(9, 4).bitwise_left_shift_(2), ints(99, 4).bitwise_right_shift_(ints(3, 4)))
    yield "divisors", lambda: (ints(30, 5).gcd_(ints(30, 5)), ints(9, 5).lcm_(ints(9, 5)))
    yield "hardshrink", lambda: grads(lambda x: x.hardshrink(0.3), rand(6))
    yield "prelu", lambda: grads(lambda x, w: x.prelu(w), rand(2, 3, 2), rand(3))
    yield "polygamma", lambda: grads(lambda x: (x.polygamma(1), x.clone().polygamma_(2)), rand(4, low=1, high=3))
    yield "slogdet", lambda: grads(lambda x: (x.slogdet().logabsdet, *torch.slogdet(x)), rand(3, 3).double())
    yield "set_", lambda: torch.empty(0).set_(rand(2, 3))
    window = torch.hann_window(8)
    yield "istft", lambda: rand(40).stft(8, window=window, return_complex=True).istft(8, window=window)


def case_low_level_activations():
    yield "celu", lambda: grads(lambda x: torch.celu(x, 0.5), rand(6))
    yield "selu", lambda: grads(torch.selu, rand(6))
    yield "threshold", lambda: grads(lambda x: torch.threshold(x, 0.1, -2), rand(6))
    for training in (False, True):
        yield "rrelu", lambda: grads(lambda x: torch.rrelu(x, 0.1, 0.4, training), rand(6))


def case_low_level_dropout():
    plain = (torch.alpha_dropout, torch.feature_dropout, torch.feature_alpha_dropout, F.dropout1d)
    for train in (False, True):
        for function in plain:
            yield "new", lambda: grads(lambda x: function(x, 0.4, train), rand(3, 4, 2))
        for function in (torch.dropout_, torch.alpha_dropout_):
            yield "in place", lambda: grads(lambda x: function(x.clone(), 0.4, train), rand(3, 4))


def case_low_level_pooling():
    line, image, volume = rand(2, 2, 7), rand(1, 2, 6, 7), rand(1, 1, 5, 6, 5)
    for function, x in ((torch.max_pool1d, line), (torch.max_pool2d, image), (torch.max_pool3d, volume)):
        yield "values", lambda: grads(lambda x: function(x, 3, 2, 1, 1, True), x)
    with_indices = [
        (torch.max_pool1d_with_indices, line),
        (F.max_pool1d_with_indices, line),
        (F.max_pool2d_with_indices, image),
        (F.max_pool3d_with_indices, volume),
        (torch.adaptive_max_pool1d, line),
        (F.adaptive_max_pool1d_with_indices, line),
        (F.adaptive_max_pool2d_with_indices, image),
        (F.adaptive_max_pool3d_with_indices, volume),
    ]
    for function, x in with_indices:
        yield "indices", lambda: grads(lambda x: function(x, 3), x)
    for function, x in ((F.fractional_max_pool2d_with_indices, image), (F.fractional_max_pool3d_with_indices, volume)):
        reseed()
        yield "fractional", lambda: grads(lambda x: function(x, 2, output_size=3), x)


def case_low_level_losses():
    signs = torch.tensor([1.0, -1.0, 1.0])
    for how in (0, 1, 2):
        yield (
            "cosine",
            lambda: grads(lambda *x: torch.cosine_embedding_loss(*x, signs, 0.1, how), rand(3, 4), rand(3, 4)),
        )
        yield "hinge", lambda: grads(lambda x: torch.hinge_embedding_loss(x, signs, 0.5, how), rand(3))
        yield "ranking", lambda: grads(lambda *x: torch.margin_ranking_loss(*x, signs, 0.2, how), rand(3), rand(3))
        counts = ints(5, 4).float()
        yield "poisson", lambda: grads(lambda x: torch.poisson_nll_loss(x, counts, True, True, 1e-8, how), rand(4))
        triplet = rand(3, 4), rand(3, 4), rand(3, 4)
        yield "triplet", lambda: grads(lambda *x: torch.triplet_margin_loss(*x, 1.0, 2, 1e-6, True, how), *triplet)
        labels = ints(3, 2, 2) + 1
        yield (
            "ctc",
            lambda: grads(lambda x: torch.ctc_loss(x.log_softmax(2), labels, [5, 4], [2, 1], 0, how), rand(5, 2, 4)),
        )


def case_low_level_images():
    for align in (False, True):
        yield "grid", lambda: grads(lambda x: torch.affine_grid_generator(x, [1, 1, 3, 2], align), rand(1, 2, 3))
        for mode, padding in ((0, 0), (1, 1), (2, 2)):
            operands = rand(1, 2, 4, 4), rand(1, 2, 3, 2)
            yield "sampler", lambda: grads(lambda *x: torch.grid_sampler(*x, mode, padding, align), *operands)
    yield "shuffle", lambda: F.native_channel_shuffle(rand(1, 6, 2, 2), 3)
    statistics = torch.zeros(3), torch.ones(3)

    def normalize(x, weight, bias):
        return torch.instance_norm(x, weight, bias, *statistics, True, 0.1, 1e-5, False)

    yield "instance_norm", lambda: (grads(normalize, rand(2, 3, 4), rand(3), rand(3)), statistics)

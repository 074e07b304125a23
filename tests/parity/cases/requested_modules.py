"""Layers, distributions and training tools that Paddle's community asked for, where Paddle's own go wrong."""

import copy
import itertools

import torch
import torch.nn.functional as F
from torch import distributions, nn
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint
from torch.utils.data import RandomSampler, random_split

from support import backward, each_frozen, grads, ints, module_grads, raises, rand, training_record

F64 = torch.float64
INF, NAN = float("inf"), float("nan")


def doubles(*shape, **bounds):
    return rand(*shape, dtype=F64, **bounds)


def case_h1_adaptive_log_softmax():
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 10, [3, 6], div_value=2.0, head_bias=True)
    x, target = rand(10, 8), torch.arange(10)
    return training_record(layer, lambda layer: layer(x, target)), layer.log_prob(x), layer.predict(x * 9)


def case_h3a_zero_pad():
    for layer, shape in (
        (nn.ZeroPad1d((1, 2)), (2, 2, 3)),
        (nn.ZeroPad1d((-1, 2)), (2, 3)),
        (nn.ZeroPad1d(1), (0, 2, 3)),
        (nn.ZeroPad3d(1), (1, 1, 2, 2, 2)),
        (nn.ZeroPad3d((1, -1, 0, 2, -1, 0)), (1, 2, 2, 3)),
    ):
        yield layer, lambda: grads(layer, doubles(*shape))


def case_h5a_chi2():
    def facts(df, value):
        chi2 = distributions.Chi2(df)
        return chi2.log_prob(value), chi2.entropy(), chi2.mean, chi2.variance

    df = torch.tensor([0.4, 1.5, 5.0, 30.0], dtype=F64)
    yield "facts", lambda: each_frozen(facts, df, doubles(4, low=0.2, high=4))
    for dtype in (torch.float32, F64):
        yield dtype, lambda: grads(lambda df: distributions.Chi2(df).rsample((5,)), df.to(dtype))


def case_h5b_lkj_cholesky():
    for concentration in (torch.tensor(1.5, dtype=F64), torch.tensor([0.7, 3.0], dtype=F64)):
        sample = distributions.LKJCholesky(3, concentration).sample((2,))
        yield "sample", lambda: sample
        yield (
            "density",
            lambda: each_frozen(lambda c, x: distributions.LKJCholesky(3, c).log_prob(x), concentration, sample),
        )


def case_h6a_multivariate_normal():
    other = distributions.MultivariateNormal(doubles(3), torch.eye(3, dtype=F64) * 2)
    for form in ("covariance_matrix", "precision_matrix", "scale_tril"):

        def facts(mean, root, value):
            matrix = root @ root.mT + torch.eye(3, dtype=F64)
            normal = distributions.MultivariateNormal(mean, **{form: matrix.tril() if form == "scale_tril" else matrix})
            return normal.log_prob(value), normal.entropy(), distributions.kl_divergence(normal, other)

        yield form, lambda: each_frozen(facts, doubles(3), doubles(3, 3), doubles(2, 3))


def case_h6b_student_t():
    def facts(df, loc, scale):
        student = distributions.StudentT(df, loc, scale)
        return student.log_prob(loc * 2), student.entropy(), student.mean, student.variance, student.rsample((3,))

    return each_frozen(facts, doubles(3, low=2.5, high=9), doubles(3), doubles(3, low=0.5))


def case_h8_feature_alpha_dropout():
    layer = nn.FeatureAlphaDropout(0.4)
    return grads(layer, rand(3, 6, 2, 2)), grads(layer, doubles(2, 5, 3)), layer.eval()(rand(2, 3, 2))


def descent(optimizer_type, start, steps, **options):
    weight, target = start.clone().requires_grad_(), start.flip(0) * 3
    optimizer = optimizer_type([weight], lr=0.05, **options)
    for _ in range(steps):
        optimizer.zero_grad()
        ((weight - target).abs() ** 2).sum().backward()
        optimizer.step()
    return weight, optimizer.state_dict()["state"]


def case_h13_radam_and_nadam():
    for optimizer, decoupled in itertools.product((torch.optim.RAdam, torch.optim.NAdam), (False, True)):
        options = {"weight_decay": 0.1, "decoupled_weight_decay": decoupled}
        yield (optimizer.__name__, decoupled), lambda: descent(optimizer, doubles(4), 60, **options)
    yield "float32", lambda: [descent(optimizer, rand(4), 60) for optimizer in (torch.optim.RAdam, torch.optim.NAdam)]


def case_h32_complex_adam():
    for dtype, amsgrad in ((torch.float32, False), (F64, True)):
        start = torch.complex(rand(3, dtype=dtype), rand(3, dtype=dtype))
        yield dtype, lambda: descent(torch.optim.Adam, start, 30, amsgrad=amsgrad, weight_decay=0.01)


def case_h16_lp_pool():
    for power in (1, 2, 3.5):
        yield power, lambda: grads(nn.LPPool1d(power, 3, 2, ceil_mode=True), doubles(2, 2, 6, low=0.1))
        yield power, lambda: grads(nn.LPPool2d(power, (2, 3), 2, ceil_mode=True), doubles(2, 5, 6, low=0.1))
    yield "zeros", lambda: grads(nn.LPPool1d(2, 2), torch.tensor([[0.0, 0.0, -1.0, 2.0]], dtype=F64))
    yield "infinite", lambda: grads(nn.LPPool2d(INF, 2), doubles(1, 2, 4, 4) - 1)


def case_h23_embedding():
    index = torch.tensor([[1, 0, 1], [3, 1, 2]])
    for options in ({"padding_idx": 1}, {"padding_idx": -1, "scale_grad_by_freq": True}):
        yield options, lambda: grads(lambda weight: F.embedding(index, weight, **options), doubles(4, 3))
    for norm_type in (1.0, 2.0):
        layer = nn.Embedding.from_pretrained(rand(5, 3), freeze=False, padding_idx=1, max_norm=0.8, norm_type=norm_type)
        yield norm_type, lambda: (module_grads(layer, index), layer.weight)


def case_h24a_projected_lstm():
    layer = nn.LSTM(3, 4, num_layers=2, bidirectional=True, proj_size=2).double()
    return module_grads(layer, doubles(4, 2, 3)), layer(doubles(4, 3)), layer.state_dict()


def case_h24b_rnn_base():
    for mode in ("RNN_TANH", "RNN_RELU", "GRU", "LSTM"):
        yield mode, lambda: nn.RNNBase(mode, 2, 3, bidirectional=True).state_dict()
    for layer in (nn.RNN(2, 3), nn.RNN(2, 3, nonlinearity="relu"), nn.GRU(2, 3), nn.LSTM(2, 3)):
        yield layer, lambda: (layer.mode, isinstance(layer, nn.RNNBase), module_grads(layer, rand(3, 2, 2)))


def case_h25b_threshold():
    # The second lies between 0.1 and its float32 rounding.
    x = torch.tensor([0.1, 0.1 + 1e-10, -1.0, 2.0, NAN], dtype=F64)
    yield "float64", lambda: (grads(lambda x: F.threshold(x, 0.1, 0.3), x), F.threshold(x, 0.1, 0.3) == 0.3)
    yield "integers", lambda: nn.Threshold(1, -7)(torch.arange(4))


def case_h26b_xavier():
    for initialise, shape in itertools.product(
        (nn.init.xavier_uniform_, nn.init.xavier_normal_), ((8, 3), (4, 2, 3, 3))
    ):
        weight = torch.empty(shape)
        yield shape, lambda: (initialise(weight, gain=2.5) is weight, weight)


def case_h26c_kaiming():
    functions = nn.init.kaiming_uniform_, nn.init.kaiming_normal_
    for initialise, mode, shape in itertools.product(functions, ("fan_in", "fan_out"), ((16, 2), (4, 2, 3, 3))):
        yield (mode, shape), lambda: initialise(torch.empty(shape), a=0.2, mode=mode)


def case_h27a_random_sampler():
    for replacement in (False, True):
        generator = torch.Generator().manual_seed(3)
        yield "generator", lambda: list(RandomSampler(range(5), replacement, num_samples=12, generator=generator))
        torch.manual_seed(4)
        yield "seed", lambda: list(RandomSampler(range(5), replacement))


def case_h27b_random_split_and_zero_grad():
    yield "fractions", lambda: [part.indices for part in random_split(range(11), [0.3, 0.3, 0.4])]
    layer = nn.Linear(2, 1)
    for owner, to_none in itertools.product((layer, torch.optim.SGD(layer.parameters(), 0.1)), (True, False)):
        backward(layer(rand(2)))
        owner.zero_grad(set_to_none=to_none)
        yield to_none, lambda: copy.deepcopy(layer.weight.grad)


POOLS = {1: F.max_pool1d, 2: F.max_pool2d, 3: F.max_pool3d}


def case_h28b_dilated_max_pool():
    for rank, pool in POOLS.items():
        x = doubles(2, 2, *[6] * rank)
        yield rank, lambda: grads(lambda x: pool(x, 2, 1, 1, dilation=2, return_indices=True), x)
        yield (rank, "unbatched"), lambda: grads(lambda x: pool(x, 2, dilation=3), x[0].float())
    yield "module", lambda: grads(nn.MaxPool2d((2, 3), stride=2, dilation=(3, 1)), rand(1, 2, 7, 7))


def case_h29a_max_unpool():
    for rank, unpool in ((1, F.max_unpool1d), (2, F.max_unpool2d), (3, F.max_unpool3d)):
        values, indices = POOLS[rank](doubles(2, 2, *[5] * rank), 2, return_indices=True)
        for size in ([5] * rank, [2, 2, *[5] * rank]):
            yield size, lambda: grads(lambda x: unpool(x, indices, 2, output_size=size), values)
        yield (rank, "unbatched"), lambda: unpool(values[0], indices[0], 2, output_size=[5] * rank)


def case_h29b_kl_div():
    for reduction, log_target in itertools.product(("none", "sum", "mean", "batchmean"), (False, True)):
        yield (
            (reduction, log_target),
            lambda: each_frozen(
                lambda x, target: F.kl_div(x, target, reduction=reduction, log_target=log_target),
                doubles(2, 3),
                doubles(3, low=0.1),
            ),
        )


def case_h30a_max_pool_edges():
    for rank, pool in POOLS.items():
        x = doubles(1, 3, *[5] * rank)
        x[0, 0] = -INF
        x[0, 1].view(-1)[1] = NAN
        # With this padding, a further window would start outside the input.
        yield rank, lambda: grads(lambda x: pool(x, 2, 2, 1, ceil_mode=True, return_indices=True), x)
        yield rank, lambda: grads(lambda x: pool(x, 2, ceil_mode=True), x.float())


def case_h35_checkpoint_keywords():
    def block(x, *, gate, extras):
        return F.dropout(x * gate, 0.5).tanh() * extras["scale"]

    def with_keywords(x, gate, scale):
        return checkpoint(block, x, gate=gate, extras={"scale": scale}, use_reentrant=False)

    def only_keywords(x, gate):
        return checkpoint(block, x=x, gate=gate, extras={"scale": 2}, use_reentrant=False)

    def reentrant(x, gate):
        return checkpoint(
            lambda x, extras: block(x, gate=extras["gate"], extras=extras),
            x,
            {"gate": gate, "scale": 2},
            use_reentrant=True,
        )

    yield "keywords", lambda: each_frozen(with_keywords, doubles(8), doubles(8), doubles(1))
    yield "only keywords", lambda: each_frozen(only_keywords, doubles(8), doubles(8))
    yield "reentrant", lambda: grads(reentrant, doubles(8), doubles(8))
    yield (
        "reentrant keywords",
        lambda: raises(lambda: checkpoint(block, rand(1), gate=1, extras={}, use_reentrant=True)),
    )


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor, y):
        ctx.save_for_backward(x, None, y)
        ctx.factor = factor
        return x * y * factor

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        x, _, y = ctx.saved_tensors
        for_x, _, for_y = ctx.needs_input_grad
        return grad * y * ctx.factor if for_x else None, None, grad * x * ctx.factor if for_y else None


def case_w_once_differentiable():
    x = doubles(3).requires_grad_()
    (first,) = torch.autograd.grad(Product.apply(x, 2, x).pow(2).sum(), x, create_graph=True)
    return first, raises(lambda: first.sum().backward())


def case_w_saved_tensors():
    return each_frozen(lambda x, y: Product.apply(x, 3, y), doubles(3), doubles(3))


def case_w_step_closure():
    for optimizer_type in (torch.optim.SGD, torch.optim.Adam, torch.optim.LBFGS):
        weight = doubles(3).requires_grad_()
        optimizer = optimizer_type([weight], lr=0.1)

        def closure():
            optimizer.zero_grad()
            loss = (weight - 1).pow(2).sum()
            loss.backward()
            return loss

        yield optimizer_type.__name__, lambda: (optimizer.step(closure), optimizer.step(closure=closure), weight)


def case_w_bce():
    for reduction in ("none", "mean", "sum"):
        yield (
            reduction,
            lambda: each_frozen(
                lambda x, target: F.binary_cross_entropy(input=x, target=target, reduction=reduction),
                doubles(2, 3, low=0.05, high=0.95),
                doubles(2, 3, low=0),
            ),
        )
    target = torch.tensor([0.0, 1.0, 1.0, 0.0])
    yield "ends", lambda: grads(lambda x: F.binary_cross_entropy(x, target), torch.tensor([0.0, 1.0, 0.0, 1.0]))


def case_w_to():
    calls = (
        lambda layer: layer.to(F64),
        lambda layer: layer.to(doubles(1)),
        lambda layer: layer.to(dtype=torch.float16),
        lambda layer: layer.to("cpu", F64, True),
    )
    for number, call in enumerate(calls):
        yield number, lambda: call(nn.BatchNorm1d(2)).state_dict()
    yield "integers", lambda: raises(lambda: nn.Linear(1, 1).to(torch.int64))


def case_w_convt():
    for rank, convolve in ((1, F.conv_transpose1d), (2, F.conv_transpose2d), (3, F.conv_transpose3d)):
        x, weight, bias = doubles(2, 4, *[3] * rank), doubles(4, 1, *[2] * rank), doubles(2)
        # Stride, padding, output_padding, groups, dilation.
        yield rank, lambda: each_frozen(lambda *args: convolve(*args, 2, 1, 1, 2, 3), x, weight, bias)
        yield (
            (rank, "unbatched"),
            lambda: grads(lambda x, w: convolve(x, w, output_padding=1, dilation=2), x[0], weight),
        )


def case_w_attention():
    attend, inputs = F.scaled_dot_product_attention, [rand(2, 3, 4, 8) for _ in range(3)]
    mask = (ints(2, 4, 4) > 0) | torch.eye(4, dtype=torch.bool)
    yield "causal", lambda: each_frozen(lambda *args: attend(*args, is_causal=True), *inputs)
    yield "mask", lambda: grads(lambda *args: attend(*args, attn_mask=mask, scale=0.2), *inputs)
    yield "bfloat16", lambda: attend(*(x.bfloat16() for x in inputs), is_causal=True)

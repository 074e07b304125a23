"""Losses, with the gradients of their targets."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from support import grads, ints, module_grads, raises, rand, second_order

DOUBLE = torch.float64

REDUCTIONS = ("none", "mean", "sum")


def case_elementwise_losses():
    def real():
        return rand(4, 5, dtype=DOUBLE)

    def unit():
        return rand(4, 5, dtype=DOUBLE, low=0.01, high=0.99)

    signs = ints(2, 4, 5) * 2 - 1
    table = [
        (nn.L1Loss, {}, [real().round(), real().round()]),
        (nn.MSELoss, {}, [real(), real()[0]]),
        (nn.SmoothL1Loss, {"beta": 0.7}, [real(), real()]),
        (nn.SmoothL1Loss, {"beta": 0}, [real(), real()]),
        (nn.HuberLoss, {"delta": 1.0}, [real().round(), real().round()]),
        (nn.KLDivLoss, {}, [real(), unit()]),
        (nn.KLDivLoss, {"log_target": True}, [real(), real()]),
        (nn.PoissonNLLLoss, {"full": True}, [real(), unit() * 4]),
        (nn.PoissonNLLLoss, {"log_input": False}, [unit(), unit()]),
        (nn.GaussianNLLLoss, {"full": True, "eps": 0.3}, [real(), real(), unit()]),
        (nn.GaussianNLLLoss, {}, [real(), real(), unit()[:, 0]]),
        (nn.BCELoss, {"weight": unit()[0]}, [unit(), unit()]),
        (nn.BCEWithLogitsLoss, {}, [real().round() * 30, unit()]),
        (nn.BCEWithLogitsLoss, {"weight": unit(), "pos_weight": unit()[0] * 3}, [real(), unit()]),
        (nn.SoftMarginLoss, {}, [real(), signs]),
        (nn.MultiLabelSoftMarginLoss, {"weight": unit()[0]}, [real(), unit()]),
        (nn.HingeEmbeddingLoss, {"margin": 0.5}, [real(), ints(3, 4, 5) - 1]),
        (nn.MarginRankingLoss, {"margin": 0.3}, [real(), real(), signs.double()]),
        (nn.CosineEmbeddingLoss, {"margin": -0.2}, [real(), real(), signs[:, 0]]),
        (nn.CosineEmbeddingLoss, {}, [real()[0], real()[0], torch.tensor(1)]),
        (nn.TripletMarginLoss, {"swap": True, "p": 3}, [real(), real(), real()]),
        (nn.TripletMarginWithDistanceLoss, {"distance_function": nn.CosineSimilarity()}, [real(), real(), real()]),
        (nn.MultiMarginLoss, {"p": 2, "weight": unit()[0]}, [real(), ints(5, 4)]),
        (nn.MultiMarginLoss, {"margin": -0.3}, [real()[0], torch.tensor(2)]),
        (nn.MultiLabelMarginLoss, {}, [real(), ints(6, 4, 5) - 1]),
        (nn.MultiLabelMarginLoss, {}, [real()[0], torch.tensor([3, 0, -1, 1, 2])]),
    ]
    for row, (kind, options, inputs) in enumerate(table):
        for reduction in REDUCTIONS:
            yield (row, kind.__name__, reduction), lambda: grads(kind(reduction=reduction, **options), *inputs)


def case_cross_entropy():
    rng = random.Random(11)
    for _ in range(120):
        batch, extent = rng.choice([((), ()), ((5,), ()), ((5,), ()), ((2,), (3,)), ((2,), (4, 4))])
        scores = rand(*batch, 4, *extent) * rng.choice([1, 50])
        options = {"reduction": rng.choice(REDUCTIONS), "weight": rng.choice([None, rand(4, low=0.5, high=2)])}
        function = rng.choice([F.cross_entropy, F.cross_entropy, F.nll_loss])
        if function is F.cross_entropy:
            options["label_smoothing"] = rng.choice([0, 0.2])
        if function is F.cross_entropy and rng.random() < 0.3:
            target = rand(*scores.shape, low=0)
        else:
            target = ints(4, *batch, *extent)
            options["ignore_index"] = rng.choice([-100, 2, 255])
            target = target.masked_fill(target == 2, options["ignore_index"])
        yield (
            f"{function.__name__} {list(scores.shape)} {list(target.shape)} {options['reduction']}",
            lambda: grads(lambda x, target: function(x, target, **options), scores, target),
        )


def case_edge_input():
    ignored = torch.full((3,), -100)
    yield "all ignored", lambda: grads(F.cross_entropy, rand(3, 4), ignored)
    yield "empty", lambda: [grads(nn.CrossEntropyLoss(reduction=name), rand(0, 4), ignored[:0]) for name in REDUCTIONS]
    masked = torch.tensor([[float("-inf"), 1.0, 2.0]] * 2)
    yield "masked class", lambda: grads(F.cross_entropy, masked, torch.tensor([1, -100]))
    yield "byte target", lambda: F.cross_entropy(rand(3, 4), ints(4, 3).to(torch.uint8))
    yield (
        "strided",
        lambda: grads(lambda x, target: F.cross_entropy(x.transpose(1, 2), target.T), rand(2, 3, 4), ints(4, 3, 2)),
    )
    labels = ints(4, 3)
    yield "second order", lambda: second_order(lambda x: F.cross_entropy(x, labels), rand(3, 4))
    soft = rand(3, 4, low=0)
    for function in (F.mse_loss, F.binary_cross_entropy_with_logits, F.binary_cross_entropy):
        yield (
            f"second order {function.__name__}",
            lambda: second_order(lambda x: function(x, soft), rand(3, 4, low=0.1, high=0.9)),
        )
    certain, answers = torch.tensor([0.0, 0, 1, 1]), torch.tensor([0.0, 1, 0, 1])
    yield "certain", lambda: grads(lambda x: F.binary_cross_entropy(x, answers, reduction="none"), certain)
    yield "zero target", lambda: grads(lambda x: F.kl_div(x, answers, reduction="batchmean"), rand(4))
    for function in (F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.binary_cross_entropy_with_logits):
        yield f"{function.__name__} mixed dtypes", lambda: function(rand(4), answers.double())
        yield f"{function.__name__} empty", lambda: function(rand(0, 4), rand(0, 4))
    for function in (F.mse_loss, F.l1_loss, F.huber_loss):
        yield (
            f"{function.__name__} weighted",
            lambda: grads(lambda x, y, w: function(x, y, weight=w), rand(4), rand(4), rand(4, low=1, high=2)),
        )
    yield (
        "linear",
        lambda: grads(
            lambda x, w, b: F.linear_cross_entropy(x, w, labels, linear_bias=b), rand(3, 5), rand(4, 5), rand(4)
        ),
    )
    yield "number as variance", lambda: F.gaussian_nll_loss(rand(3), rand(3), 0.5)
    yield (
        "top level",
        lambda: [torch.kl_div(soft, soft, 2), torch.binary_cross_entropy_with_logits(soft, soft, None, None, 0)],
    )


def case_legacy_reductions():
    x, y = rand(3, 4), rand(3, 4)
    for size_average in (None, True, False):
        for reduce in (None, True, False):
            yield (
                (size_average, reduce),
                lambda: [
                    F.mse_loss(x, y, size_average, reduce),
                    nn.L1Loss(size_average, reduce)(x, y),
                    nn.CrossEntropyLoss(None, size_average, reduce=reduce).reduction,
                ],
            )


def case_ctc():
    scores = rand(7, 4, 5, dtype=DOUBLE).log_softmax(2)
    targets = torch.tensor([[1, 1, 2], [3, 2, 0], [0, 0, 0], [2, 2, 2]])
    lengths, counts = torch.tensor([7, 5, 6, 4]), torch.tensor([3, 2, 0, 3])
    for reduction in REDUCTIONS:
        loss = nn.CTCLoss(reduction=reduction, zero_infinity=True)
        yield reduction, lambda: grads(loss, scores, targets, lengths, counts)
    yield "impossible", lambda: F.ctc_loss(scores, targets, lengths, counts, reduction="none")
    yield (
        "concatenated",
        lambda: grads(
            lambda x: F.ctc_loss(x, torch.tensor([0, 1, 1, 2, 3], dtype=torch.int32), (7, 7, 6, 5), (1, 2, 1, 1), 4),
            scores.float(),
        ),
    )
    yield (
        "unbatched",
        lambda: grads(lambda x: F.ctc_loss(x, targets[0], lengths[0], counts[0], reduction="none"), scores[:, 0]),
    )


def case_refusals():
    x = rand(3, 4)
    return [
        raises(lambda: F.cross_entropy(x, torch.tensor([0, 4, 1]))),
        raises(lambda: F.nll_loss(x, torch.tensor([0, -1, 1]))),
        raises(lambda: F.cross_entropy(x, torch.tensor([0, 1]))),
        raises(lambda: F.cross_entropy(x, torch.tensor([[0], [1], [2]]))),
        raises(lambda: F.cross_entropy(x, torch.tensor([0.0, 1, 2]))),
        raises(lambda: F.cross_entropy(x, ints(4, 3), rand(3))),
        raises(lambda: F.mse_loss(x, x, reduction="average")),
        raises(lambda: F.binary_cross_entropy(x * 9, x.sigmoid())),
        raises(lambda: F.binary_cross_entropy_with_logits(x, x[0])),
        raises(lambda: F.gaussian_nll_loss(x, x, -x.abs())),
        raises(lambda: F.multi_margin_loss(x, torch.tensor([0, 4, 1]))),
    ]


def case_adaptive_softmax():
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5, 7], div_value=2, head_bias=True)
    x = rand(5, 8)
    trained = module_grads(layer, x, torch.tensor([0, 8, 3, 1, 2]))
    return repr(layer), trained, layer.log_prob(x), layer.predict(x), layer(x[0], torch.tensor(4)).output
